package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// The user stories are in testdata/script/source. These tests cover what a script cannot set up.

// tinyTree returns a package whose one patch changes b.c, with an orig of the given members. Each file holds "old".
func tinyTree(t *testing.T, members ...tar.Header) (*Package, Spec) {
	t.Helper()
	var orig bytes.Buffer
	zipper := gzip.NewWriter(&orig)
	w := tar.NewWriter(zipper)
	for _, header := range members {
		if header.Typeflag == 0 && header.Size == 0 {
			header.Size = 4
		}
		treetest.Must(t, w.WriteHeader(&header))
		_, _ = w.Write([]byte("old\n"))
	}
	_ = w.Close()
	treetest.Must(t, zipper.Close())
	dir := treetest.New(t, tinyPackaging())
	treetest.Write(t, dir, treetest.Files{
		"foo_1.orig.tar.gz":          orig.String(),
		"foo/debian/patches/series":  "b.patch\n",
		"foo/debian/patches/b.patch": "--- a/src/b.c\n+++ b/src/b.c\n@@ -1 +1 @@\n-old\n+new\n",
	})
	return load(t, filepath.Join(dir, "foo"))
}

func tinyPackaging() treetest.Files {
	return treetest.Files{
		"foo/debian/source/format": FormatQuilt,
		"foo/debian/changelog":     "foo (1-1) sid; urgency=low\n\n  * New.\n\n -- Test Maintainer <test@example.org>  Sun, 01 Jun 2025 10:00:00 +0000\n",
		"foo/debian/control":       "Source: foo\nMaintainer: Test Maintainer <test@example.org>\n\nPackage: foo\nArchitecture: any\n",
		"foo/debian/rules":         "#!/usr/bin/make -f\n",
	}
}

// load returns the package in a tree, and its base variant for sid. The cache is beside the tree.
func load(t *testing.T, tree string) (*Package, Spec) {
	t.Helper()
	p, err := Load(t.Context(), tree, Options{CacheDir: filepath.Join(tree, "../cache")})
	treetest.Must(t, err)
	index, err := archive.NewIndex("amd64", "")
	treetest.Must(t, err)
	flavour, _ := p.Packaging.Resolve(p.Packaging.Variants[0], index, nil)
	return p, Spec{Flavour: flavour, Suite: archive.Suite{Vendor: archive.Debian, Codename: "sid"}}
}

func TestUpstreamIsSeenAsDpkgSourceUnpacksIt(t *testing.T) {
	for name, members := range map[string][]tar.Header{
		"one top directory": {{Name: "foo-1/a.c"}, {Name: "foo-1/src/b.c"}, {Name: "foo-1/debian/rules"}},
		"none":              {{Name: "./a.c"}, {Name: "./src/b.c"}},
	} {
		p, spec := tinyTree(t, members...)
		seen := treetest.Files{}
		walked, err := p.WalkUpstream(t.Context(), spec, func(string) bool { return true }, func(name string, data []byte) { seen[name] = string(data) })
		if !walked || err != nil {
			t.Fatalf("%s: %v, %v", name, walked, err)
		}
		treetest.Equal(t, seen, treetest.Files{"a.c": "old\n", "src/b.c": "new\n"})
	}
}

func TestCheckReadsLinksAndLimitsInTheOrig(t *testing.T) {
	for want, members := range map[string][]tar.Header{
		"":                  {{Name: "foo-1/a.c"}, {Name: "foo-1/src/b.c", Typeflag: tar.TypeLink, Linkname: "foo-1/a.c"}},
		"dpkg-refuses-link": {{Name: "foo-1/real/b.c"}, {Name: "foo-1/src", Typeflag: tar.TypeSymlink, Linkname: "real"}},
		"too-large":         {{Name: "foo-1/src/b.c", Size: limits.File}},
	} {
		p, spec := tinyTree(t, members...)
		findings, err := p.Check(t.Context(), spec)
		if got := append(findings, finding.Finding{})[0].Tag; err != nil || got != want {
			t.Errorf("got %v, %v; want the tag %q", findings, err, want)
		}
	}
}

func TestADamagedCacheEntryIsMadeAgain(t *testing.T) {
	p, spec := tinyTree(t, tar.Header{Name: "foo-1/src/b.c"})
	_, err := p.Check(t.Context(), spec)
	treetest.Must(t, err)
	entries, _ := filepath.Glob(filepath.Join(p.options.CacheDir, "upstream", "*"))
	if len(entries) != 1 {
		t.Fatalf("the cache holds %q", entries)
	}
	treetest.Must(t, os.Truncate(entries[0], 10))
	p, err = Load(t.Context(), p.Tree, p.options)
	treetest.Must(t, err)
	if findings, err := p.Check(t.Context(), spec); err != nil || len(findings) > 0 {
		t.Errorf("got %v, %v", findings, err)
	}
}

func FuzzOptions(f *testing.F) {
	f.Add("tar-ignore = \"*.[!o]\"")
	f.Add("--extend-diff-ignore=^a$")
	f.Fuzz(func(t *testing.T, line string) {
		rules := treeRules{format: FormatQuilt, switches: map[string]bool{}}
		if rules.readOption(line) == nil && !rules.leavesOut("debian/files", false) {
			t.Errorf("%q lets debian/files be packed", line)
		}
		if len(rules.diffPatterns) > 0 && rules.diffPatterns[0] != nil {
			rules.ignoresEdits("src/a.c", false)
		}
	})
}

func TestAPatternThatNeverEndsIsRefused(t *testing.T) {
	p, _ := tinyTree(t, tar.Header{Name: "foo-1/src/b.c"})
	treetest.Write(t, p.Tree, treetest.Files{"debian/source/options": "extend-diff-ignore=^(a+)+b", strings.Repeat("a", 60): "x"})
	p, spec := load(t, p.Tree)
	if findings, err := p.Check(t.Context(), spec); err != nil || len(findings) != 1 || findings[0].Tag != "source-options" {
		t.Errorf("got %v, %v", findings, err)
	}
}
