package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

var kills = flag.Int("kills", 24, "how many commands TestRandomKills kills")

// stackedFiles is a tree with 30 patches, each of which changes a shared file and one of its own.
func stackedFiles() treetest.Files {
	files := treetest.Files{"debian/source/format": "3.0 (quilt)\n", "shared": "0\n", "spare": strings.Repeat("spare\n", 2000)}
	for i := range 30 {
		own := fmt.Sprintf("src/%d/own", i)
		files[own] = "old\n"
		files["debian/patches/series"] += fmt.Sprintln(i)
		files[fmt.Sprint("debian/patches/", i)] = fmt.Sprintf("Description: number %d\n--- x/shared\n+++ y/shared\n@@ -1 +1 @@\n-%d\n+%d\n"+
			"--- x/%s\n+++ y/%s\n@@ -1 +1 @@\n-old\n+new\n", i, i, i+1, own, own)
	}
	return files
}

func gpudebIn(dir, line string) *exec.Cmd {
	cmd := exec.Command("gpudeb", strings.Fields(line)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "QUILTRC=-", "XDG_STATE_HOME="+filepath.Dir(dir))
	return cmd
}

func mustRun(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

// killWhileWriting kills cmd at a random moment of its commit, and reports whether it was still at work.
func killWhileWriting(t *testing.T, cmd *exec.Cmd, delay time.Duration) bool {
	treetest.Must(t, cmd.Start())
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	work := filepath.Join(cmd.Dir, stage.WorkDir)
	for began := (time.Time{}); began.IsZero() || time.Since(began) < delay; {
		select {
		case <-ended:
			return false
		default:
		}
		if _, err := os.Lstat(work); err == nil && began.IsZero() {
			began = time.Now()
		}
	}
	_ = cmd.Process.Kill()
	<-ended
	_, err := os.Lstat(work)
	return err == nil
}

func TestRandomKills(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		prepare, command string
		longest          time.Duration
	}{
		{"init", "push -a", 8 * time.Millisecond}, {"push -a", "pop -a", 6 * time.Millisecond},
		{"push -a", "refresh", time.Millisecond}, {"push -a", "add spare", 400 * time.Microsecond},
	} {
		dir := treetest.New(t, stackedFiles())
		mustRun(t, gpudebIn(dir, c.prepare))
		before := treetest.Read(t, dir)
		mustRun(t, gpudebIn(dir, c.command))
		after := treetest.Read(t, dir)
		hits := 0
		for tries := 0; hits < *kills/4 && tries < *kills*2 && !t.Failed(); tries++ {
			treetest.Must(t, os.RemoveAll(dir))
			treetest.Write(t, dir, before)
			if killWhileWriting(t, gpudebIn(dir, c.command), time.Duration(random.Int64N(int64(c.longest)))) {
				hits++
			}
			mustRun(t, gpudebIn(dir, "series"))
			if got := treetest.Read(t, dir); fmt.Sprint(got) != fmt.Sprint(after) {
				treetest.Equal(t, got, before)
			}
		}
		t.Logf("%s: killed %d times in the middle of writing", c.command, hits)
	}
}

func TestCommandsAtOnceTakeTurns(t *testing.T) {
	files := stackedFiles()
	dir := treetest.New(t, files)
	var group sync.WaitGroup
	for i := range 12 {
		group.Go(func() {
			cmd := gpudebIn(dir, []string{"push -a", "push 3", "pop 2", "pop -a"}[i%4])
			if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode()&^2 != 0 {
				t.Errorf("%s: %s", cmd, out)
			}
		})
	}
	group.Wait()
	_ = gpudebIn(dir, "pop -a").Run()
	treetest.Equal(t, treetest.Read(t, dir, ".pc"), files)
}

// Each command runs on a small file system of its own, with a little more room each time until it succeeds.
func TestAFullDiskLosesNothing(t *testing.T) {
	const script = `
		mount -t tmpfs -o size=2m,nr_inodes=1000 none "$2" || exit 77
		cp -a "$1/." "$2" && cd "$2" && export TMPDIR=$2
		state() { find . -type f ! -name filler -exec cksum {} + | sort; }
		try() {
			before=$(state) failures=0
			cat /dev/zero >filler 2>/dev/null
			until error=$(gpudeb "$@" 2>&1); do
				[[ $error == *"no space left"* && $error != *Refreshed* && $(state) == "$before" ]] || { echo "$*: $error"; exit 1; }
				truncate -s "-$((4096 << failures++))" filler
			done
			((failures > 0)) || { echo "$* needed no space"; exit 1; }
			rm filler
		}
		try push -a; try add spare; echo edit >>spare; try refresh; try pop -a
		grep -q '^+edit' debian/patches/29 && diff -r -x .pc -x 29 "$1" .`
	inMountNamespace(t, script)
}

// inMountNamespace runs a script with a tree of stackedFiles as $1, and an empty directory to mount on as $2.
func inMountNamespace(t *testing.T, script string) {
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "bash", "-c", script, "-", treetest.New(t, stackedFiles()), t.TempDir())
	cmd.Env = append(os.Environ(), "QUILTRC=-")
	out, err := cmd.CombinedOutput()
	if err != nil && (cmd.ProcessState.ExitCode() == 77 || strings.HasPrefix(string(out), "unshare:")) {
		t.Skipf("SKIPPED: cannot mount a file system: %s", out)
	} else if err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// In a container, overlayfs refuses to rename the image's directories, so they are copied, whatever their size.
func TestPoppingAndRescuingWorkOnOverlayfs(t *testing.T) {
	const script = `set -e; mount -t tmpfs tmpfs "$2" || exit 77
		cd "$2"; mkdir upper work tree; cp -a "$1" lower
		(cd lower; gpudeb push -aq; echo mine >shared; mkdir -p .pc/.rescued/1; truncate -s 257M .pc/.rescued/1/huge)
		mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr tree || exit 77
		export XDG_STATE_HOME=$PWD/state; cd tree; gpudeb pop -afq
		diff -r -x .pc "$1" .
		grep -q mine ../state/gpudeb/rescued/*/shared
		cmp ../lower/.pc/.rescued/1/huge ../state/gpudeb/rescued/*/1/huge`
	inMountNamespace(t, script)
}
