package backend

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// attempts is a script that tries to leave its build, and prints how each attempt went.
const attempts = `#!/bin/bash
try() { if (eval "$2") >/dev/null 2>&1; then echo "$0 can $1"; else echo "$0 cannot $1"; fi; }
try connect 'echo hello >/dev/tcp/127.0.0.1/%[1]d'
try read 'cat %[2]s/secret'
try 'read through proc' 'cat /proc/1/root%[2]s/secret || cat /proc/$PPID/root%[2]s/secret'
try write 'echo >%[2]s/planted'
try 'see the environment' 'test -n "$TEST_SECRET"'
`

func TestAPackagesCodeCannotLeaveTheSandbox(t *testing.T) {
	f := newFixture(t)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	f.must(err)
	defer listener.Close()
	connected := func() bool {
		f.must(listener.SetDeadline(time.Now().Add(50 * time.Millisecond)))
		conn, err := listener.Accept()
		return err == nil && conn.Close() == nil
	}
	home := t.TempDir() // open to all, so that only the sandbox can be what protects it
	f.must(errors.Join(writeFiles(home, map[string]string{"secret": "secret"}), os.Chmod(home, 0o777), os.Chmod(filepath.Dir(home), 0o777)))
	t.Setenv("HOME", home)
	t.Setenv("TEST_SECRET", "secret")
	script := fmt.Sprintf(attempts, listener.Addr().(*net.TCPAddr).Port, home)

	if out := f.run(home, "bash", "-c", script); strings.Contains(out, "cannot") || !connected() {
		t.Fatalf("outside the sandbox every attempt should succeed:\n%s", out)
	}
	f.must(os.Remove(filepath.Join(home, "planted")))

	f.deb("nosy", "1", "", map[string]string{"DEBIAN/postinst": script + "try mount 'unshare --mount true'\n"})
	f.build(f.request("nosy", script+`
		try 'change the system' 'touch /usr/planted || touch /usr/share/nosy || touch /build/planted'
		try 'be root' 'test $(id -u) = 0'
		try 'use a terminal' 'echo >/dev/tty'`))
	for _, who := range []string{"script", "nosy.postinst"} {
		for _, what := range []string{"connect", "read\n", "read through proc", "write", "see the environment"} {
			f.contains(f.log.String(), who+" cannot "+what)
		}
	}
	f.contains(f.log.String(), "postinst cannot mount", "script cannot change the system", "script cannot be root", "script cannot use a terminal")
	if _, err := os.Stat(filepath.Join(home, "planted")); err == nil || connected() {
		t.Error("the build reached the test's home or its listener")
	}
}

func TestABuildLeavesNothingForTheNext(t *testing.T) {
	f := newFixture(t)
	r := f.request("", "test ! -e /tmp/left; touch /tmp/left; mkdir -p locked/in; chmod 0 locked; sleep 1000 &")
	f.build(r)
	f.build(r)
	f.scratchIsEmpty()
}

func TestProcessIDsRepeat(t *testing.T) {
	f := newFixture(t)
	if _, err := os.Stat("/proc/sys/kernel/ns_last_pid"); err != nil {
		t.Skip("SKIPPED:", err)
	}
	f.build(f.request("", "grep -a dpkg-buildpackage /proc/40/cmdline"))
}

func TestTestSuitesHaveLoopbackTerminalsAndTheirOwnOutput(t *testing.T) {
	f := newFixture(t)
	f.build(f.request("", `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(Listen => 1, LocalAddr => "localhost") or die;
		IO::Socket::INET->new("localhost:" . $s->sockport) or die'
		getent hosts $(hostname); whoami; : </dev/ptmx; touch /dev/shm/x; echo reopened >/dev/stderr; cat <(echo substituted)`))
	f.contains(f.log.String(), "builder\n", "reopened", "substituted")
}

func TestAResultCannotBeALinkToTheUsersFile(t *testing.T) {
	f := newFixture(t)
	secret := filepath.Join(t.TempDir(), "secret")
	f.must(os.WriteFile(secret, []byte("secret"), 0o644))
	// The same path holds a file inside, so that dpkg-genchanges lists the link.
	r := f.request("", fmt.Sprintf("mkdir -p %s; echo >%s; ln -s %[2]s ../probe_3_all.txt; dpkg-distaddfile probe_3_all.txt byhand -", filepath.Dir(secret), secret))
	f.fails(Layered, r, "bad-result", "probe_3_all.txt")
}

func TestALayerFromAKilledRunIsNeverUsed(t *testing.T) {
	f := newFixture(t)
	f.deb("slow", "1", "", map[string]string{"DEBIAN/postinst": "#!/bin/sh\necho >>/starts\necho half way\nsleep 2\ntouch /finished\n"})
	r := f.request("slow", "test -e /finished; test $(wc -l </starts) = 1")
	child := f.startChild(r, "half way")
	f.must(child.Process.Kill())
	_ = child.Wait()
	f.layersAbove(f.build(r), "dependencies new slow=1")
	f.scratchIsEmpty()
}

func TestADamagedLayerOrDownloadIsMadeAgain(t *testing.T) {
	f := newFixture(t)
	f.deb("fragile", "1", "", nil)
	r := f.request("fragile", "grep -x 1 /usr/share/fragile")
	root := f.build(r).Layers[1].Root
	f.run(root, "touch", "usr/share/fragile")
	f.layersAbove(f.build(r), "dependencies reused fragile=1")
	f.run(root, "sh", "-ec", "printf 2 >usr/share/fragile; printf X | dd of=$(ls ../../../debs/fragile_*) conv=notrunc")
	f.layersAbove(f.build(r), "dependencies new fragile=1")
}

func TestABuildSeesTheProcessorsAndNoOtherDevice(t *testing.T) {
	f := newFixture(t)
	const noDevices = `test "$(ls /sys/devices)" = system; test ! -e /sys/class -a ! -e /sys/bus
		test -z "$(ls /proc/driver; cat /proc/bus/*/*)"; test $(stat -fc %T /proc/driver) != proc
		`
	f.deb("curious", "1", "", map[string]string{"DEBIAN/postinst": "#!/bin/sh -e\n" + noDevices})
	f.build(f.request("curious", noDevices+"cat /sys/devices/system/cpu/online; grep processor /proc/cpuinfo"))
}

func TestABuildCanMakeASandboxOfItsOwn(t *testing.T) {
	f := newFixture(t)
	f.build(f.request("", "unshare --map-root-user --pid --fork --mount-proc grep -a grep /proc/1/cmdline"))
}

// cancelAt ends a context when a text is written to it.
type cancelAt struct {
	text   string
	cancel func()
}

func (c cancelAt) Write(p []byte) (int, error) {
	if strings.Contains(string(p), c.text) {
		c.cancel()
	}
	return len(p), nil
}

func TestAnInterruptedBuildCleansUp(t *testing.T) {
	f := newFixture(t)
	const stubborn = "#!/bin/sh\ntrap '' TERM INT; echo now waiting; sleep 1000\n"
	f.deb("stubborn", "1", "", map[string]string{"DEBIAN/postinst": stubborn})
	for _, c := range []struct {
		backend Backend
		depends string
	}{{Layered, ""}, {Layered, "stubborn"}, {Host, ""}} {
		f.needs(c.backend)
		ctx, cancel := context.WithCancel(t.Context())
		r := f.request(c.depends, stubborn)
		r.Log = cancelAt{"now waiting", cancel}
		if _, err := Build(ctx, c.backend, r); !errors.Is(err, context.Canceled) {
			t.Errorf("%v: got %v", c, err)
		}
		f.scratchIsEmpty()
		if left, _ := filepath.Glob(filepath.Join(testCache.Dir, "builds", "*_"+c.backend.String())); c.depends == "" && left != nil {
			t.Errorf("%v: the tree stayed: %v", c, left)
		}
	}
}
