//go:build archive

package rebase

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// TestRealSeries carries bookworm's patches to trixie's release. A patch that trixie's series still
// names is taken as one that its maintainer kept.
func TestRealSeries(t *testing.T) {
	all, decided := 0, 0
	for name := range strings.FieldsSeq("curl haproxy less libarchive nginx openssh procps pycuda rsync screen sudo tar tiff wget") {
		t.Run(name, func(t *testing.T) {
			old, release := unpackSource(t, name, "bookworm"), unpackSource(t, name, "trixie")
			series, _ := os.ReadFile(release + "/debian/patches/series")
			o := Options{Upstream: release, Version: "999"}
			report := run(t, Start, old, o)
			for report.Waiting != "" {
				report = run(t, Skip, old, o)
			}
			for _, p := range report.Patches {
				kept := slices.Contains(strings.Fields(string(series)), p.Name)
				if kept && p.Verdict == Upstream {
					t.Errorf("%s was dropped, but trixie has it", p.Name)
				}
				if all++; !p.Verdict.NeedsPerson() || p.Verdict == LikelyUpstream && !kept {
					decided++
				}
			}
			treetest.Equal(t, treetest.Read(t, old, "debian", ".pc"), treetest.Read(t, release, "debian", ".pc"))
			const strictly = `for p in $(sed 's/#.*//' debian/patches/series); do patch -sfp1 -F0 <"debian/patches/$p"; done`
			command(t, old, "sh", "-ec", strictly)
		})
	}
	t.Logf("%d of %d patches were decided", decided, all)
	if decided*100 < all*70 {
		t.Error("that is under 70%")
	}
}

func unpackSource(t *testing.T, name, suiteName string) string {
	cache, err := os.UserCacheDir()
	treetest.Must(t, err)
	client, err := archive.New(t.Context(), archive.Options{CacheDir: filepath.Join(cache, "gpudeb")})
	treetest.Must(t, err)
	suite, err := archive.LookupSuite(suiteName)
	treetest.Must(t, err)
	source, err := client.FindSource(t.Context(), name, suite)
	treetest.Must(t, err)
	dsc, err := client.FetchSource(t.Context(), source, true, nil)
	treetest.Must(t, err)
	dir := t.TempDir()
	command(t, dir, "dpkg-source", "--no-check", "--no-copy", "--skip-patches", "-x", dsc, name)
	return filepath.Join(dir, name)
}
