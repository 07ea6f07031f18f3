//go:build archive

package lint_test

import (
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive/archivetest"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/source/lint"
)

// TestLintianFindsNothingMore also requires that no package, all of which dpkg-source has built, gets an error of lint's own.
func TestLintianFindsNothingMore(t *testing.T) {
	hint := regexp.MustCompile(`(?m)^\w: \S+ source: (\S+).*\[(debian/[^]:]+)`)
	for _, name := range archivetest.Small() {
		t.Run(name, func(t *testing.T) {
			dsc, dir := archivetest.Unpack(t, name)
			report, err := lint.Tree(t.Context(), dir, lint.Options{})
			treetest.Must(t, err)
			out, err := exec.Command("lintian", "-C", "debian/patches,debian/patches/dep3,debian/patches/quilt", "-L", ">=pedantic",
				"--no-override", "--tag-display-limit=0", "--fail-on=none", dsc).Output()
			treetest.Must(t, err)
			hints := hint.FindAllStringSubmatch(string(out), -1)
			for _, h := range hints {
				if h[1] != "spelling-error-in-patch-description" &&
					!slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Tag == h[1] && f.File == h[2] }) {
					t.Errorf("missed %s", h[0])
				}
			}
			for _, f := range report.Findings {
				if f.Severity == finding.Error && !slices.ContainsFunc(hints, func(h []string) bool { return h[1] == f.Tag }) {
					t.Errorf("a false error: %v", f)
				}
			}
		})
	}
}
