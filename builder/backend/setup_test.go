package backend

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// testCache is shared by the tests, so that they make one base system: this machine's suite, from its mirror.
var testCache layers.Cache

// childCache, in the environment, makes the test binary a program that builds: see fixture.child.
const childCache = "GPUDEB_TEST_CHILD_CACHE"

func TestMain(m *testing.M) {
	if testCache.Dir = os.Getenv(childCache); testCache.Dir != "" {
		buildAsChild(os.Args[1], os.Args[2], os.Args[3])
		return
	}
	dir, err := os.MkdirTemp("/var/tmp", "gpudeb-test")
	if err != nil {
		panic(err)
	}
	// dpkg cannot copy an ACL that names a group which a user's sandbox lacks, so nothing may inherit this one.
	_ = exec.Command("setfacl", "--default", "--modify", "group:64999:rwx", dir).Run()
	if err := os.Chmod(dir, 0o700|os.ModeSetgid); err != nil {
		panic(err)
	}
	testCache.Dir = filepath.Join(dir, "a cache, with: odd $names")
	m.Run()
	if err := jail.RemoveAll(dir); err != nil {
		panic(err)
	}
}

// fixture is a directory of extra packages, and a source package to build with them.
type fixture struct {
	*testing.T
	debs    string
	log     strings.Builder
	cache   layers.Cache
	version string // the upstream part of the package's version
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{T: t, debs: t.TempDir(), cache: testCache, version: "3"}
	f.needs(Layered)
	return f
}

// needs skips a test whose backend cannot run, or would have to install packages on this machine.
func (f *fixture) needs(backend Backend) {
	err := backend.Check(f.Context())
	if err == nil && backend == Host {
		_, err = tool.Output(exec.Command("dpkg-checkbuilddeps", "-d", "build-essential, fakeroot", os.DevNull))
	}
	if err != nil {
		f.Skipf("SKIPPED, the %s backend cannot run here: %v", backend, err)
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatalf("%v\n%s", err, &f.log)
	}
}

func (f *fixture) run(dir string, args ...string) string {
	f.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

// deb adds a binary package that holds /usr/share/NAME, with its version in it, and the given files.
func (f *fixture) deb(name, version, fields string, files map[string]string) {
	f.Helper()
	root := f.TempDir()
	f.must(writeFiles(root, files))
	f.must(writeFiles(root, map[string]string{
		"usr/share/" + name: version,
		"DEBIAN/control": fmt.Sprintf("Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: Test Maintainer <test@example.org>\n%sDescription: test\n",
			name, version, fields),
	}))
	f.run(root, "chmod", "-R", "go+rX", ".")
	f.run(f.debs, "dpkg-deb", "--root-owner-group", "--build", root, name+".deb")
}

// request makes a source package whose build runs script.
func (f *fixture) request(depends, script string) Request {
	f.Helper()
	const entry = "probe (%s) unstable; urgency=low\n\n  * Change %[1]s.\n\n -- Test Maintainer <test@example.org>  Mon, 01 Jan 2024 00:00:00 +0000\n\n"
	dir := f.TempDir()
	f.must(writeFiles(dir, map[string]string{
		"tree/text":                 "one\ntwo\n",
		"tree/script":               script,
		"tree/debian/source/format": "3.0 (native)\n",
		"tree/debian/changelog":     fmt.Sprintf(entry, "1:"+f.version) + fmt.Sprintf(entry, "1:2") + fmt.Sprintf(entry, "1:1"),
		"tree/debian/control": "Source: probe\nSection: misc\nPriority: optional\nMaintainer: Test Maintainer <test@example.org>\nRules-Requires-Root: no\n" +
			"Build-Depends: " + depends + "\n\nPackage: probe\nArchitecture: any\nDescription: test\n",
		"tree/debian/rules": "#!/usr/bin/make -f\nexport GPU_SETTING = from-rules\nclean build:\nbinary:\n\tbash -e script\n\tmkdir -p debian/tmp/DEBIAN\n" +
			"\tdpkg-gencontrol\n\tdpkg-deb --root-owner-group --build debian/tmp ..\n",
	}))
	f.run(dir, "dpkg-source", "--build", "tree")
	r, err := newRequest(f.Context(), f.cache, filepath.Join(dir, "probe_"+f.version+".dsc"), depends, f.debs)
	f.must(err)
	return r
}

func newRequest(ctx context.Context, cache layers.Cache, dsc, depends, debs string) (Request, error) {
	r := Request{Dsc: dsc, Cache: cache, Out: filepath.Join(filepath.Dir(dsc), "out")}
	extra, _ := filepath.Glob(debs + "/*.deb")
	client, err := archive.New(ctx, archive.Options{CacheDir: cache.Dir, ExtraPackages: extra})
	if err != nil {
		return r, err
	}
	suite, err := archive.HostSuite()
	if err != nil {
		return r, err
	}
	if r.Depends, err = relation.Parse(depends); err != nil {
		return r, err
	}
	if r.Target, err = client.Target(suite); err != nil {
		return r, err
	}
	return solved(ctx, r)
}

// solved fills in the request's solution, as a plan would.
func solved(ctx context.Context, r Request) (_ Request, err error) {
	if r.Base, err = r.Target.Base(ctx); err == nil {
		r.Solution, err = r.Target.Solve(ctx, archive.Request{Depends: r.Depends, Conflicts: r.Conflicts, Base: r.Base})
	}
	return r, err
}

var writeFiles = files.WriteTexts

func (f *fixture) try(backend Backend, r Request) (Result, error) {
	f.log.Reset()
	r.Log = &f.log
	f.must(os.RemoveAll(r.Out))
	return Build(f.Context(), backend, r)
}

func (f *fixture) build(r Request) Result {
	f.Helper()
	result, err := f.try(Layered, r)
	f.must(err)
	return result
}

// fails requires a finding with the tag, which says the text.
func (f *fixture) fails(backend Backend, r Request, tag, text string) {
	f.Helper()
	_, err := f.try(backend, r)
	if found := finding.From(err); len(found) == 0 || found[0].Tag != tag || !strings.Contains(err.Error(), text) {
		f.Fatalf("got %v, want a finding %s with %q\n%s", err, tag, text, &f.log)
	}
}

func (f *fixture) contains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// layersAbove requires the layers above the base, written as "KIND new|reused PACKAGE=VERSION...".
func (f *fixture) layersAbove(result Result, want ...string) {
	f.Helper()
	var got []string
	for _, l := range result.Layers[1:] {
		got = append(got, fmt.Sprint(l.Kind, map[bool]string{false: " new ", true: " reused "}[l.Reused], strings.Join(l.Packages, " ")))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		f.Errorf("layers are %q, want %q", got, want)
	}
}

func (f *fixture) scratchIsEmpty() {
	f.Helper()
	if left, err := os.ReadDir(filepath.Join(testCache.Dir, "scratch")); err != nil || len(left) > 0 {
		f.Errorf("scratch space holds %v (%v)", left, err)
	}
}

// child prepares a process that builds the request, with a shell on failure, and logs to its standard output.
func (f *fixture) child(r Request) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), os.Args[0], r.Dsc, r.Depends.String(), f.debs)
	cmd.Env = append(os.Environ(), childCache+"="+testCache.Dir)
	return cmd
}

// startChild returns once the child has logged the text.
func (f *fixture) startChild(r Request, text string) *exec.Cmd {
	f.Helper()
	return f.start(f.child(r), text)
}

func (f *fixture) start(cmd *exec.Cmd, text string) *exec.Cmd {
	f.Helper()
	out, err := cmd.StdoutPipe()
	f.must(err)
	f.must(cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if fmt.Fprintln(&f.log, lines.Text()); strings.Contains(lines.Text(), text) {
			return cmd
		}
	}
	f.Fatalf("the build never logged %q:\n%s", text, &f.log)
	return nil
}

func buildAsChild(dsc, depends, debs string) {
	r, err := newRequest(context.Background(), testCache, dsc, depends, debs)
	if err == nil {
		r.Log, r.Shell = os.Stdout, func() { fmt.Println("opening a shell") }
		var result Result
		result, err = Build(context.Background(), Layered, r)
		for _, found := range result.Findings {
			fmt.Println(found.Labelled())
		}
	}
	fmt.Println("result:", err)
}

// forgetObjects leaves the compile caches as on a fresh machine.
func (f *fixture) forgetObjects() { f.must(jail.RemoveAll(filepath.Join(f.cache.Dir, "ccache"))) }

func notes(result Result, tag string) bool {
	return slices.ContainsFunc(result.Findings, func(found finding.Finding) bool { return found.Tag == tag })
}
