package archive

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/testrepo"
)

func TestAptsSolutionComesWithStepsAndSizes(t *testing.T) {
	f := newFixture(t, "a 1:2; Pre-Depends: b; Recommends: c; Size: 100; Installed-Size: 2", "b 1; Size: 10", "c 1")
	if base := must(f.target("bookworm").Base(t.Context())); len(base.Install) != 4 {
		t.Errorf("the base system is %s", listed(base.Install))
	}
	for _, run := range []string{"first", "cached"} {
		s := must(f.solve("bookworm", "a:native, fakeroot", ""))
		wantText(t, fmt.Sprint(run, ": ", listed(s.Install), s.Steps, s.Install[0].File.Size+s.Install[1].File.Size, s.InstalledSize()),
			run+": b 1, a 1:2[{Inst b} {Conf b} {Inst a} {Conf a}] 110 2048")
	}
}

func TestSolveFromADpkgStatus(t *testing.T) {
	f := newFixture(t, "a 2; Conflicts: old", "b 2")
	status := paragraphs("a 1; Status: install ok installed", "b 1; Status: install ok installed",
		"old 1; Status: install ok installed", "base-files 1; Status: install ok installed")
	s := must(f.target("bookworm").Solve(t.Context(), Request{Depends: relations("a (>= 2), b"), Status: []byte(status)}))
	wantText(t, fmt.Sprint(listed(s.Install), s.Remove), "a 2[old]")
}

func TestARunningSystemKeepsItsUpdates(t *testing.T) {
	f := newFixture(t, "libc 1", "libc-dev 1; Depends: libc (= 1)", "old 1; Depends: libc (= 1)", "libz 1", "libz-dev 1; Depends: libz (= 1)")
	check(testrepo.Write(f.dir+"-security", "bookworm-security",
		paragraphs("libc 3", "libc-dev 3; Depends: libc (= 3)", "locales 3; Depends: libc (= 3)")))
	f.write("bookworm-backports", paragraphs("libz 2", "libz-dev 2; Depends: libz (= 2)"))
	const installed = "; Status: install ok installed"
	status := paragraphs("base-files 1"+installed, "libc 2"+installed, "locales 2; Depends: libc (= 2)"+installed, "libz 2"+installed, "own 1"+installed)
	solve := func(depends string) (Solution, error) {
		return f.target("bookworm").Solve(t.Context(), Request{Depends: relations(depends), Status: []byte(status)})
	}
	for depends, want := range map[string]string{
		"libc, own":               "[]",
		"libc-dev":                "[libc 3 libc-dev 3 locales 3]",
		"libc-dev, libz-dev, own": "[libc 3 libc-dev 3 libz-dev 2 locales 3]",
	} {
		s := must(solve(depends))
		slices.SortFunc(s.Install, func(a, b *Package) int { return strings.Compare(a.Name, b.Name) })
		wantText(t, fmt.Sprint(s.Install, s.Remove), want+" []")
	}
	_, err := solve("old")
	wantError(t, err, "old 1 needs libc (= 1), which is not available; there is only libc 2, libc 3")
	wantText(t, listed(must(f.solve("bookworm", "libc-dev", "")).Install), "libc 1, libc-dev 1")
}

func TestAVersionThatAptWouldNotTryIsFound(t *testing.T) {
	f := newFixture(t, "libnccl-dev 2+cuda11.8; Depends: libnccl2 (= 2+cuda11.8)", "libnccl2 2+cuda11.8",
		"libnccl-dev 2+cuda12.4; Depends: libnccl2 (= 2+cuda12.4)", "libnccl2 2+cuda12.4")
	wantText(t, listed(must(f.solve("bookworm", "libnccl-dev (= 2+cuda11.8)", "")).Install), "libnccl2 2+cuda11.8, libnccl-dev 2+cuda11.8")
}

func TestBackportsSupplyOnlyWhatTheSuiteCannot(t *testing.T) {
	f := newFixture(t, "a 1", "b 1")
	f.write("bookworm-backports", paragraphs("a 2; Depends: b", "b 2", "fakeroot 2", "apt 2"))
	wantText(t, listed(must(f.solve("bookworm-backports", "a", "")).Install), "a 1")
	wantText(t, listed(must(f.solve("bookworm-backports", "a (>= 2)", "")).Install), "b 1, a 2")
	wantText(t, listed(must(f.solve("bookworm-backports", "fakeroot (>= 2)", "")).Install), "fakeroot 2")
	_, err := f.solve("bookworm", "a (>= 2)", "")
	wantError(t, err, "there is only a 1")
}

func TestTheBaseSystemIsNotGivenUpForADependency(t *testing.T) {
	f := newFixture(t, "a 1; Conflicts: build-essential", "b 1; Conflicts: fakeroot")
	_, err := f.solve("bookworm", "a", "")
	wantError(t, err, "a 1 conflicts with build-essential 1")
	_, err = f.solve("bookworm", "", "base-files")
	wantError(t, err, "Build-Conflicts rules out base-files 1")
	wantText(t, fmt.Sprint(must(f.solve("bookworm", "b", "")).Remove), "[fakeroot]")
}

func TestExtraPackagesAndTheLocalRepositoryAreOffered(t *testing.T) {
	f := newFixture(t, "a 1", "b 1")
	debs, repo, downloads := t.TempDir(), filepath.Join(t.TempDir(), "my repo"), t.TempDir()
	f.ExtraPackages, f.Repo = []string{debs}, repo
	wantText(t, listed(must(f.solve("bookworm", "a", "")).Install), "a 1")

	must(testrepo.Deb(filepath.Join(debs, "a 100%.deb"), "Package: a\nVersion: 2\nArchitecture: all\nDepends: b (>= 2)"))
	check(testrepo.Write(repo, "bookworm", paragraphs("b 2~bpo+1; Deb: yes", "b 2+x; Deb: yes")))
	s := must(f.solve("bookworm", "a", ""))
	wantText(t, listed(s.Install), "b 2+x, a 2")
	check(f.target("bookworm").Download(t.Context(), []File{s.Install[0].File, s.Install[1].File}, downloads, nil))
	if entries := must(os.ReadDir(downloads)); len(entries) != 2 || !entries[0].Type().IsRegular() {
		t.Errorf("downloaded %v", entries)
	}
}
