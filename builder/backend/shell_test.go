package backend

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
)

// rescued returns the one file of a name among the rescued ones.
func (f *fixture) rescued(name string) string {
	f.Helper()
	found, _ := filepath.Glob(filepath.Join(os.Getenv("XDG_STATE_HOME"), "gpudeb/rescued/*", name))
	if len(found) != 1 {
		f.Fatalf("%d rescued files are named %s", len(found), name)
	}
	return f.run("/", "cat", found[0])
}

func (f *fixture) keptTrees() (kept int) {
	entries, err := cache.Open(f.cache.Dir).List()
	f.must(err)
	for _, e := range entries {
		if e.Kind == cache.FailedBuild && strings.HasSuffix(e.Name, "_sandbox") {
			kept++
		}
	}
	return kept
}

func TestFailingOnceIsEnoughAndEditsComeBack(t *testing.T) {
	f := newFixture(t)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	r := f.request("", "mkdir objects; echo made >objects/config; echo evidence-$$-$RANDOM | tee clue; exit 1")
	f.fails(Layered, r, finding.TagBuildFailed, "failed")
	_, evidence, _ := strings.Cut(f.log.String(), "evidence-")
	evidence, _, _ = strings.Cut(evidence, "\n")

	child := f.child(r)
	child.Stdin = strings.NewReader(`sed s/evidence/same/ clue; tty; whoami; echo [$GPU_SETTING]; command -v nano
sed -i s/two/three/ text; echo added >'new file.c'; echo '# edited' >>debian/rules; echo again >objects/config
printf '\0picture' >icon.png; cp /bin/true program; exit
`)
	out, err := child.CombinedOutput()
	f.must(err)
	f.contains(string(out), "not run again", "same-"+evidence, "/dev/pts/0", "builder", "[from-rules]", "/usr/bin/nano",
		"gpudeb import ", "result: dpkg-buildpackage failed")

	tree := filepath.Join(filepath.Dir(r.Dsc), "tree")
	f.must(writeFiles(tree, map[string]string{"patch": f.rescued("upstream.patch") + f.rescued("debian.patch")}))
	f.run(tree, "patch", "-p1", "--input=patch")
	f.contains(f.run(tree, "cat", "text", "new file.c", "debian/rules"), "one\nthree\nadded\n", "# edited")
	f.contains(f.rescued("generated.patch"), "+again")
	f.contains(f.rescued("files/changed/*"), "picture")

	if f.build(f.request("", "")); f.keptTrees() != 0 {
		t.Error("a good build left the failed tree")
	}
}

func TestEditsOutliveAKilledShell(t *testing.T) {
	f := newFixture(t)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	child := f.child(f.request("", "exit 1"))
	typed, err := child.StdinPipe()
	f.must(err)
	_, err = io.WriteString(typed, "echo precious >>text; echo edit-$((6*7))\n")
	f.must(err)
	f.start(child, "edit-42")
	f.must(child.Process.Kill())
	_ = child.Wait()
	time.Sleep(200 * time.Millisecond) // for its jail to end

	store := cache.Open(f.cache.Dir)
	store.RemoveAll = jail.RemoveAll
	wouldGo, err := store.Prune(t.Context(), cache.PruneOptions{All: true, DryRun: true})
	f.must(err)
	for _, e := range wouldGo {
		if e.Kind == cache.FailedBuild && strings.HasSuffix(e.Name, "_sandbox") {
			t.Errorf("pruning would remove %s", e.Name)
		}
	}
	if result := f.build(f.request("", "")); !notes(result, "shell-edits-saved") {
		t.Errorf("findings: %v", result.Findings)
	}
	f.contains(f.rescued("upstream.patch"), "+precious")
}

func TestAFailedTreeIsKeptOnlyWithinTheLimit(t *testing.T) {
	f := newFixture(t)
	f.build(f.request("", ""))
	entries, err := cache.Open(f.cache.Dir).List()
	f.must(err)
	r := f.request("", "head -c 20M /dev/urandom >large; exit 1")
	r.Cache.Limit = cache.TotalSize(entries) + 30<<20
	if f.fails(Layered, r, finding.TagBuildFailed, "failed"); f.keptTrees() != 1 {
		t.Error("the tree was not kept")
	}
	r.Cache.Limit = cache.TotalSize(slices.DeleteFunc(entries, func(e cache.Entry) bool { return e.Kind == cache.Download })) + 10<<20
	if f.fails(Layered, r, finding.TagBuildFailed, "failed"); f.keptTrees() != 0 {
		t.Error("the tree was kept past the limit")
	}
}
