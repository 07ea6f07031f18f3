package source

import (
	"archive/tar"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// withGuessedPatch returns the tiny package with one more patch, given by the user's file.
func withGuessedPatch(t *testing.T, text string) (*Package, Spec) {
	p, spec := tinyTree(t, tar.Header{Name: "foo-1/src/b.c", Mode: 0o644}, tar.Header{Name: "foo-1/a.c", Mode: 0o644})
	dir := treetest.New(t, treetest.Files{"file": "Package: foo\nPatches: series\n", "series": "mine\n", "mine": text})
	file, err := adapt.ReadFile(filepath.Join(dir, "file"))
	treetest.Must(t, err)
	index, err := archive.NewIndex("amd64", "")
	treetest.Must(t, err)
	adapted, _, err := p.Adapted(t.Context(), AdaptOptions{Suite: spec.Suite, Index: index, Guesses: file.For("foo", "")})
	treetest.Must(t, err)
	spec.Flavour, _ = adapted.Packaging.Resolve(adapted.Packaging.Variants[0], index, nil)
	spec.Version = "1-1~bpo12+1"
	return adapted, spec
}

func TestAGuessedPatchIsInTheSourcePackage(t *testing.T) {
	p, spec := withGuessedPatch(t, "--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-old\n+mine\n--- /dev/null\n+++ b/debian/extra\n@@ -0,0 +1 @@\n+extra\n")
	dir := t.TempDir()
	written, err := p.Write(t.Context(), spec, dir)
	treetest.Must(t, err)
	run(t, dir, "dpkg-source", "-x", written.Dsc, "unpacked")
	got := treetest.Read(t, dir+"/unpacked")
	if got["a.c"] != "mine\n" || got["src/b.c"] != "new\n" || got["debian/extra"] != "extra\n" ||
		!strings.Contains(got[changelogFile], "* Apply the patch mine.") {
		t.Errorf("got %v", got)
	}
}

func TestAGuessedPatchThatNoLongerAppliesSaysWhatToDo(t *testing.T) {
	p, spec := withGuessedPatch(t, "--- a/src/b.c\n+++ b/src/b.c\n@@ -1 +1 @@\n-old\n+new\n")
	findings, err := p.Check(t.Context(), spec)
	if err != nil || !findings.HasErrors() || !strings.Contains(findings[len(findings)-1].Remedy, "Patches field") {
		t.Errorf("got %v, %v", findings, err)
	}
}
