//go:build archive

package source

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// TestTreesOfTheArchiveAreWrittenAsTheyUnpack draws 200 of trixie's packages of up to 700 kB, and unpacks each with
// dpkg-source. What Write makes of that tree must unpack to the same again. GPUDEB_SEED draws other packages.
func TestTreesOfTheArchiveAreWrittenAsTheyUnpack(t *testing.T) {
	cache, err := os.UserCacheDir()
	treetest.Must(t, err)
	client, err := archive.New(t.Context(), archive.Options{CacheDir: filepath.Join(cache, "gpudeb")})
	treetest.Must(t, err)
	for _, source := range drawSources(t, client, 200) {
		t.Run(source.Name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			file, err := client.FetchSource(t.Context(), source, true, nil)
			treetest.Must(t, err)
			run(t, dir, "dpkg-source", "--no-check", "-x", file, "theirs")
			p, spec := load(t, dir+"/theirs")
			written, err := p.Write(t.Context(), spec, dir+"/out")
			treetest.Must(t, err)
			run(t, dir, "dpkg-source", "--no-check", "--no-copy", "-x", written.Dsc, "ours")
			treetest.Equal(t, unpacked(t, dir+"/ours"), unpacked(t, dir+"/theirs"))
		})
	}
}

func drawSources(t *testing.T, client *archive.Client, count int) (drawn []archive.Source) {
	suite, err := archive.LookupSuite("trixie")
	treetest.Must(t, err)
	index, err := client.SourcesIn(t.Context(), suite)
	treetest.Must(t, err)
	var seed uint64
	_, _ = fmt.Sscan(os.Getenv("GPUDEB_SEED"), &seed)
	names := slices.Sorted(slices.Values(index.Names()))
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(names)) {
		source, size := index.Lookup(names[i])[0], int64(0)
		for _, file := range source.Files {
			size += file.Size
		}
		if size <= 700_000 {
			drawn = append(drawn, source)
		}
		if len(drawn) == count {
			break
		}
	}
	return drawn
}

// unpacked reads a tree without the files that every cell has in a form of its own, and without those that
// dpkg-source -b leaves out of debian/ too. It trims the two files whose ending Write tidies.
func unpacked(t *testing.T, dir string) treetest.Files {
	tree := treetest.Read(t, dir, ".pc", "debian/control", "debian/rules", "debian/gpu.mk", "debian/.gitignore",
		"debian/source/lintian-overrides", "debian/source.lintian-overrides")
	for _, name := range []string{seriesFile, formatFile} {
		tree[name] = strings.TrimSpace(tree[name])
	}
	if tree[PatchesDir] == treetest.EmptyDir {
		delete(tree, PatchesDir)
	}
	return tree
}
