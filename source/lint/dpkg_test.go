package lint_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/source/lint"
)

const (
	names = "--- a/f\n+++ b/f\n"
	hunk  = "@@ -1,3 +1,3 @@\n 1\n-2\n+two\n 3\n"
	later = "@@ -6,3 +6,3 @@\n 6\n-7\n+seven\n 8\n"
)

// TestErrorsAreWhatDpkgSourceRefuses builds each case with dpkg-source, which must fail exactly when lint has an error.
func TestErrorsAreWhatDpkgSourceRefuses(t *testing.T) {
	if _, err := exec.LookPath("dpkg-source"); err != nil {
		t.Skip("SKIPPED: dpkg-source is not installed (apt install dpkg-dev)")
	}
	for _, c := range []struct{ claim, series, patch, tag string }{
		{"a sound patch", "p\n", names + hunk, ""},
		{"an offset", "p\n", names + strings.ReplaceAll(hunk, "1,3", "4,3"), ""},
		{"CRLF in the series", "p\r\n", names + hunk, ""},
		{"an empty patch", "p\n", "", ""},
		{"a blank context line without its space", "p\n", names + "@@ -8,3 +8,3 @@\n-8\n+eight\n\n 10\n", ""},
		{"a file twice", "p\n", names + hunk + names + later, "patch-repeats-file"},
		{"fuzz", "p\n", names + strings.Replace(hunk, " 1\n", " one\n", 1), "dpkg-refuses-patch"},
		{"-p0", "p -p0\n", "--- f\n+++ f\n" + hunk, "dpkg-refuses-patch"},
		{"a missing patch", "q\n", "", "quilt-series-references-non-existent-patch"},
		{"a byte order mark", "\ufeffp\n", names + hunk, "series-byte-order-mark"},
		{"an entry twice", "p\np\n", names + hunk, "duplicate-entry"},
		{"an entry outside", "../patches/p\n", names + hunk, "any"},
		{"only a header", "p\n", "Description: nothing\n", "any"},
		{"names in the header", "p\n", "+++ note\n" + names + hunk, "dpkg-refuses-text"},
		{"a hunk after a stray line", "p\n", names + hunk + "stray\n" + later, "any"},
		{"a hunk cut short", "p\n", names + "@@ -1,3 +1,3 @@\n 1\n-2\n", "any"},
		{"a last hunk without its blank context", "p\n", names + "@@ -7,3 +7,3 @@\n 7\n-8\n+eight\n", "any"},
		{"no final newline", "p\n", names + strings.TrimSuffix(hunk, "\n"), "any"},
		{"no final newline after an added line", "p\n", names + "@@ -9,2 +9,3 @@\n \n 10\n+11", "patch-ends-mid-line"},
		{"a context diff", "p\n", "*** a/f\n--- b/f\n***************\n*** 1,3 ****\n  1\n! 2\n  3\n--- 1,3 ----\n  1\n! two\n  3\n", "dpkg-refuses-context-diff"},
		{"a quoted name", "p\n", "--- \"a/f\"\n+++ \"b/f\"\n" + hunk, "dpkg-refuses-quoted-name"},
		{"a path outside", "p\n", "--- a/../f\n+++ b/../f\n" + hunk, "any"},
		{"a path through a link", "p\n", "--- a/here/f\n+++ b/here/f\n" + hunk, "any"},
		{"a .dpkg-orig name", "p\n", "--- a/f.dpkg-orig\n+++ b/f\n" + hunk, "dpkg-refuses-name"},
		{"context that lost its space before a tab", "p\n", "--- a/tabs\n+++ b/tabs\n@@ -1,2 +1,2 @@\n\tone\n-two\n+2\n", "dpkg-refuses-hunk"},
		{"text that touches the closing @@", "p\n", names + strings.Replace(hunk, "@@\n", "@@main\n", 1), "any"},
		{"a line between the names and the hunk", "p\n", names + "note\n" + hunk, "any"},
		{"a quoted diff that does not apply", "p\n", " --- a/g\n +++ b/g\n @@ -1 +1 @@\n -a\n +b\n" + names + hunk, "dpkg-refuses-text"},
		{"a quoted hunk without names", "p\n", " @@ -1 +1 @@\n -a\n +b\n" + names + hunk, ""},
		{"a change to a link", "p\n", "diff --git a/here b/here\nindex 1..2 120000\n--- a/here\n+++ b/here\n@@ -1 +1 @@\n-.\n\\ No newline at end of file\n+f\n\\ No newline at end of file\n", "dpkg-refuses-link"},
		{"a missing file", "p\n", "--- a/g\n+++ b/g\n" + hunk, "any"},
		{"a binary patch", "p\n", "diff --git a/g b/g\nnew file mode 100644\nindex 0000000..f76dd23\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n\nliteral 0\nHcmV?d00001\n\n", "any"},
	} {
		t.Run(c.claim, func(t *testing.T) {
			t.Parallel()
			dir := newPackage(t, c.series, c.patch)
			report, err := lint.Tree(t.Context(), dir, lint.Options{})
			treetest.Must(t, err)
			tagged := slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Tag == c.tag || c.tag == "any" })
			if c.tag != "" && !tagged {
				t.Errorf("want %s, got %v", c.tag, report.Findings)
			}
			build := exec.Command("dpkg-source", "-Zgzip", "-b", filepath.Base(dir))
			build.Dir = filepath.Dir(dir)
			if out, err := build.CombinedOutput(); (err != nil) != report.Findings.HasErrors() {
				t.Errorf("lint found %v\nbut dpkg-source ended with %v:\n%s", report.Findings, err, out)
			}
		})
	}
}

func newPackage(t *testing.T, series, patch string) string {
	parent := treetest.New(t, treetest.Files{"demo/f": "1\n2\n3\n4\n5\n6\n7\n8\n\n10\n", "demo/tabs": "\tone\ntwo\n"})
	dir := filepath.Join(parent, "demo")
	treetest.Must(t, os.Symlink(".", filepath.Join(dir, "here")))
	treetest.Must(t, exec.Command("tar", "-C", parent, "-czf", filepath.Join(parent, "demo_1.orig.tar.gz"), "demo").Run())
	treetest.Write(t, dir, treetest.Files{
		"debian/source/format":  "3.0 (quilt)\n",
		"debian/control":        "Source: demo\nMaintainer: Test Maintainer <test@example.org>\n\nPackage: demo\nArchitecture: all\n",
		"debian/changelog":      "demo (1-1) unstable; urgency=medium\n\n  * New.\n\n -- Test Maintainer <test@example.org>  Wed, 29 Aug 2018 00:00:00 +0000\n",
		"debian/patches/series": series,
		"debian/patches/p":      patch,
	})
	return dir
}

func Example() {
	report, err := lint.Tree(context.Background(), "../../examples/saxpy", lint.Options{})
	fmt.Println(len(report.Findings), err)
	// Output: 0 <nil>
}
