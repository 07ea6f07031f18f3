package verify

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// checkOverlap looks for a file in two packages that apt would install together, which dpkg then refuses. It compares
// the cell's packages with each other, and with those of the package's other cells.
func checkOverlap(ctx context.Context, b build) (finding.List, error) {
	siblings, err := b.job.Siblings(ctx)
	if err != nil || len(b.debs) == 0 {
		return nil, err
	}
	debs, controls := slices.Clone(b.debs), slices.Clone(b.controls)
	for _, sibling := range siblings {
		for _, deb := range debsOf(sibling, filepath.Base(filepath.Dir(b.debs[0]))) {
			// One that cannot be read is still being written, and its own check will find this cell's.
			if control, err := readControl(ctx, deb); err == nil {
				debs, controls = append(debs, deb), append(controls, control)
			}
		}
	}
	suite, err := b.job.Target.Index(ctx)
	if err != nil {
		return nil, err
	}
	_, packages := suite.Replacing(controls)
	var findings finding.List
	var listed memo.Map[map[string]bool]
	for i, one := range packages[:len(b.debs)] {
		for k := i + 1; k < len(packages); k++ {
			other := packages[k]
			if one.Name == other.Name || one.Displaces(other) || other.Displaces(one) {
				continue
			}
			ones, err := listed.Get(debs[i], func() (map[string]bool, error) { return ListFiles(ctx, debs[i]) })
			if err != nil {
				return nil, err
			}
			others, _ := listed.Get(debs[k], func() (map[string]bool, error) { return ListFiles(ctx, debs[k]) })
			if shared := Undiverted(ctx, common(ones, others), debs[i], debs[k]); len(shared) > 0 {
				findings = append(findings, overlap(one, other, shared))
			}
		}
	}
	return findings, nil
}

func overlap(one, other *archive.Package, shared []string) finding.Finding {
	return finding.Errorf("file-in-two-packages", "%s and %s both ship %s, so dpkg cannot install them together",
		one.Name, other.Name, plaintext.Few(shared)).
		Remedyf("ship each file in one of them, or give one Conflicts with the other")
}

// debsOf returns the packages that a sibling has made from the same sources: in its directory, or in the one below that
// where they wait for their checks. Since each cell looks once its own are there, one of two always sees the other's.
func debsOf(sibling *plan.Job, waiting string) []string {
	for _, dir := range []string{filepath.Join(sibling.Dir, waiting), sibling.Dir} {
		source, err := dsc.Read(filepath.Join(dir, dsc.Stem(sibling.Source, sibling.Version)+".dsc"))
		if err != nil || source.Get(dsc.InputField) != sibling.InputHash {
			continue
		}
		entries, _ := os.ReadDir(dir)
		var debs []string
		for _, entry := range entries {
			if isChecked(entry.Name()) {
				debs = append(debs, filepath.Join(dir, entry.Name()))
			}
		}
		if len(debs) > 0 {
			return debs
		}
	}
	return nil
}

// ListFiles returns the path of everything in a package but its directories.
func ListFiles(ctx context.Context, deb string) (map[string]bool, error) {
	listing, err := tool.Output(tool.DpkgDeb.Command(ctx, "--contents", "--", deb))
	paths := map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		_, name, found := strings.Cut(strings.TrimSuffix(line, "\n"), " ./")
		switch {
		case !found || line[0] == 'd':
			continue
		case line[0] == 'l':
			name, _, _ = strings.Cut(name, " -> ")
		case line[0] == 'h':
			name, _, _ = strings.Cut(name, " link to ")
		}
		paths["/"+name] = true
	}
	return paths, err
}

func common(ones, others map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(ones)), func(name string) bool { return !others[name] })
}

// Undiverted returns the shared paths, unless one of the packages diverts files before it is unpacked.
// Which ones it diverts, only running its script would tell.
func Undiverted(ctx context.Context, shared []string, debs ...string) []string {
	diverts := func(deb string) bool {
		script, _ := tool.Output(tool.DpkgDeb.Command(ctx, "--info", "--", deb, "preinst"))
		return strings.Contains(string(script), "dpkg-divert")
	}
	if len(shared) == 0 || slices.ContainsFunc(debs, diverts) {
		return nil
	}
	return shared
}
