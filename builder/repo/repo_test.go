package repo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/testrepo"
)

func upload(dir, name, arch, section string) Upload {
	path := filepath.Join(dir, name+"_1_"+arch+".deb")
	if _, err := testrepo.Deb(path, fmt.Sprintf("Package: %s\nVersion: 1\nArchitecture: %s\nSection: %s\n", name, arch, section)); err != nil {
		panic(err)
	}
	return Upload{Codename: "trixie", Architecture: strings.Replace(arch, "all", "amd64", 1), Source: name, Files: []string{path}}
}

func TestEachArchitectureListsItsOwnAndTheIndependentPackages(t *testing.T) {
	dir, r := t.TempDir(), Repository{Dir: filepath.Join(t.TempDir(), "with space")}
	for _, u := range []Upload{upload(dir, "one", "arm64", "misc"), upload(dir, "two", "amd64", "misc"), upload(dir, "data", "all", "misc")} {
		if findings, err := r.Add(t.Context(), u); err != nil || len(findings) > 0 {
			t.Fatal(findings, err)
		}
	}
	for arch, own := range map[string]string{"arm64": "one", "amd64": "two"} {
		index, _ := os.ReadFile(filepath.Join(r.Dir, "dists/trixie/main/binary-"+arch+"/Packages"))
		if text := string(index); strings.Count(text, "Package: ") != 2 || !strings.Contains(text, "Package: "+own) || !strings.Contains(text, "Package: data") {
			t.Errorf("%s has:\n%s", arch, text)
		}
	}
}

func ExampleRepository_Add() {
	dir, _ := os.MkdirTemp("", "repo")
	defer os.RemoveAll(dir)
	r := Repository{Dir: dir}
	for _, section := range []string{"misc", "science"} {
		findings, err := r.Add(context.Background(), upload(dir, "hello", "amd64", section))
		for _, f := range findings {
			fmt.Println(f.Message)
		}
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// this build came out differently; the published file stays
	// <nil>
}

// build returns the upload of a native source package and one binary package, whose contents differ with content.
func build(t *testing.T, source, binary, version, content string) Upload {
	dir, stem := t.TempDir(), source+"_"+version
	dsc := fmt.Sprintf("Format: 3.0 (native)\nSource: %s\nVersion: %s\n", source, version) +
		fmt.Sprintf("Checksums-Sha256:\n %x %d %s.tar.xz\n", sha256.Sum256([]byte(content)), len(content), stem)
	paths := []string{dir + "/" + stem + ".tar.xz", dir + "/" + stem + ".dsc", dir + "/" + binary + "_" + version + "_amd64.deb"}
	_, err := testrepo.Deb(paths[2], fmt.Sprintf("Package: %s\nSource: %s\nVersion: %s\nArchitecture: amd64\nSection: %s\n",
		binary, source, version, content))
	must(t, errors.Join(err, os.WriteFile(paths[0], []byte(content), 0o644), os.WriteFile(paths[1], []byte(dsc), 0o644)))
	return Upload{Codename: "trixie", Architecture: "amd64", Source: source, Files: paths}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func publish(t *testing.T, r Repository, upload Upload) {
	t.Helper()
	_, err := r.Add(t.Context(), upload)
	must(t, err)
}

// fetched has apt read the repository and download every binary package. It returns their names.
func fetched(t *testing.T, r Repository) string {
	t.Helper()
	dir := t.TempDir()
	shell := exec.Command("sh", "-ec", `mkdir -p lists/partial etc debs; repo=$1
		for type in deb deb-src; do echo "$type [trusted=yes arch=amd64] copy:$repo trixie main"; done >etc/sources.list
		set -- -q -o Dir::Etc="$PWD/etc" -o Dir::State="$PWD" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD" \
			-o APT::Sandbox::User="$(id -un)" -o APT::Architecture=amd64
		echo "Dir::Etc \"$PWD/etc\";" >config; export APT_CONFIG=$PWD/config
		apt-get "$@" --error-on=any update
		cd debs
		awk '/^Package:/ { name = $2 } /^Version:/ { print name "=" $2 }' "$repo"/dists/trixie/main/binary-amd64/Packages |
			xargs -r apt-get "$@" download`, "sh", r.Dir)
	shell.Dir = dir
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("apt cannot use the repository: %v\n%s", err, output)
	}
	return namesIn(dir + "/debs/*")
}

func namesIn(pattern string) string {
	paths, _ := filepath.Glob(pattern)
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return strings.Join(paths, " ")
}

// interruption fails at one of the moments at which a change looks at its context: before each copy, each program and
// the commit. It first copies the repository, which gives what a kill at that moment would leave.
type interruption struct {
	context.Context
	left        atomic.Int32
	dir, killed string
}

func (i *interruption) Done() <-chan struct{} {
	if i.Err() == nil {
		return nil
	}
	done := make(chan struct{})
	close(done)
	return done
}

func (i *interruption) Err() error {
	left := i.left.Add(-1)
	if left >= 0 {
		return nil
	}
	if left == -1 {
		_ = os.CopyFS(i.killed, os.DirFS(i.dir))
	}
	return context.Canceled
}

func TestAFaultOrKillAtAnyStepLeavesAUsableRepository(t *testing.T) {
	first := Repository{Dir: t.TempDir()}
	publish(t, first, build(t, "old", "old", "1", "a"))
	interrupted, later := build(t, "new", "new", "1", "b"), build(t, "new", "new", "1", "c")
	steps := int32(0)
	for ; ; steps++ {
		r := Repository{Dir: t.TempDir()}
		must(t, os.CopyFS(r.Dir, os.DirFS(first.Dir)))
		ctx := &interruption{Context: context.Background(), dir: r.Dir, killed: t.TempDir()}
		ctx.left.Store(steps)
		if _, err := r.Add(ctx, interrupted); err == nil {
			break
		}
		if got := namesIn(r.Dir + "/pool/*/*/*"); strings.Contains(got, "new") {
			t.Errorf("a fault at step %d leaves %s", steps, got)
		}
		for _, r := range []Repository{r, {Dir: ctx.killed}} {
			if got := fetched(t, r); got != "old_1_amd64.deb" {
				t.Errorf("step %d: apt sees %s", steps, got)
			}
			publish(t, r, later)
		}
		if got := fetched(t, Repository{Dir: ctx.killed}); got != "new_1_amd64.deb old_1_amd64.deb" {
			t.Errorf("step %d: after the next build apt sees %s", steps, got)
		}
	}
	if steps < 7 {
		t.Errorf("only %d steps were interrupted", steps)
	}
}

func TestAKillDuringOrAfterTheCommitIsSettledByTheNextChange(t *testing.T) {
	r := Repository{Dir: t.TempDir()}
	publish(t, r, build(t, "old", "old", "1", "a"))
	s := suite{Repository: r, codename: "trixie"}
	must(t, s.journal([]string{"pool/trixie/old/old_1_amd64.deb"}))
	must(t, os.Rename(s.dist(), s.pending(formerName)))
	publish(t, r, build(t, "new", "new", "1", "a"))
	if got := fetched(t, r); got != "new_1_amd64.deb old_1_amd64.deb" || namesIn(r.Dir+"/.pending*") != "" {
		t.Errorf("apt sees %s", got)
	}
}

func TestAVersionHasOneContent(t *testing.T) {
	r := Repository{Dir: t.TempDir()}
	publish(t, r, build(t, "one", "same", "1", "a"))
	for _, upload := range []Upload{build(t, "one", "same", "1", "b"), build(t, "two", "same", "1", "b")} {
		if _, err := r.Add(t.Context(), upload); !finding.Is(err, "version-already-published") {
			t.Errorf("%s: %v", upload.Source, err)
		}
	}
	if got := namesIn(r.Dir + "/pool/*/*/*"); got != "one_1.dsc one_1.tar.xz same_1_amd64.deb" || fetched(t, r) == "" {
		t.Errorf("the pool has %s", got)
	}
}

func TestFilesThatWereDeletedByHandAreForgotten(t *testing.T) {
	r := Repository{Dir: t.TempDir()}
	publish(t, r, build(t, "gone", "gone", "1", "a"))
	publish(t, r, build(t, "one", "one", "1", "a"))
	must(t, os.RemoveAll(r.Dir+"/pool"))
	publish(t, r, build(t, "one", "one", "1", "b"))
	if got := fetched(t, r); got != "one_1_amd64.deb" {
		t.Errorf("apt sees %s", got)
	}
}

func TestWithdrawTakesOneVersionAndRemembersIt(t *testing.T) {
	r := Repository{Dir: t.TempDir()}
	publish(t, r, build(t, "one", "libone", "1", "a"))
	publish(t, r, build(t, "one", "libone", "2", "b"))
	taken, err := r.Withdraw(t.Context(), "one", "2")
	must(t, err)
	versions, err := r.Withdrawn("trixie", "one")
	got := fmt.Sprint(taken, versions, " ", fetched(t, r), " ", namesIn(r.Dir+"/pool/*/*/*_2*"))
	if want := "[{trixie one 2 source} {trixie libone 2 amd64}] [2] libone_1_amd64.deb "; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}
