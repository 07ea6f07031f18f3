package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/chain"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// MaxDepth is how far below a directory Collect looks for cells. CI engines put a level or two above SUITE/VARIANT.
const MaxDepth = 6

// Collect merges the records in and below dirs, which may also name records.
// A record that cannot be read is an error among the findings.
//
// With a plan, which may be nil, the report has the planned cells and no others. One that has no record is Missing,
// and one that was built from other inputs or as another version is Stale.
// Without one, a directory that gpudeb backport wrote to is reported along its route.
func Collect(dirs []string, planned *plan.Plan) (Report, error) {
	found, err := find(dirs, planned != nil)
	if err != nil {
		return Report{}, err
	}
	if planned != nil {
		return found.against(planned), nil
	}
	if len(dirs) == 1 && files.Exists(filepath.Join(dirs[0], chain.FileName)) {
		outcome, err := chain.Read(filepath.Join(dirs[0], chain.FileName))
		if err != nil {
			return Report{}, err
		}
		steps, others := found.along(outcome)
		return newReport(append(steps, others...), slices.Concat(outcome.Findings, found.findings)), nil
	}
	if len(found.cells) == 0 && len(found.findings) == 0 {
		found.note(finding.Errorf("no-results", "there is no %s in or below %s", result.FileName, strings.Join(dirs, ", ")).
			Remedyf("name the directory that gpudeb build wrote to"))
	}
	return newReport(found.cells, found.findings), nil
}

// find reads the records. Where it is known which are expected, a directory may be missing, as when every job died.
func find(dirs []string, expected bool) (*records, error) {
	found := &records{byID: map[string][]Cell{}}
	for _, dir := range dirs {
		_, err := os.Stat(dir)
		switch {
		case expected && errors.Is(err, fs.ErrNotExist):
			found.note(finding.Warnf("no-such-directory", "there is no such directory").At(dir, 0))
		case err != nil:
			return nil, err
		case filepath.Base(dir) == result.FileName:
			found.read(filepath.Dir(dir))
		default:
			if err := found.search(dir, MaxDepth); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// records is what a search found.
type records struct {
	cells    []Cell
	byID     map[string][]Cell
	findings finding.List
}

func (r *records) note(f finding.Finding) { r.findings = append(r.findings, f) }

func (r *records) search(dir string, depth int) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == result.FileName }) {
		r.read(dir)
	}
	for _, entry := range entries {
		if depth > 0 && entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != result.DraftsDir {
			if err := r.search(filepath.Join(dir, entry.Name()), depth-1); err != nil {
				return err
			}
		}
	}
	return nil
}

// read adds a record, or only the tests of a copy of one that is there. Two different builds of a cell both count.
func (r *records) read(dir string) {
	record, err := result.Read(dir)
	if err != nil {
		r.note(finding.Errorf("unreadable-result", "%v", err))
		return
	}
	cell, known := Cell{Result: record, Dir: dir}, r.byID[record.ID]
	at := slices.IndexFunc(known, cell.isSameBuild)
	if at < 0 {
		r.cells, r.byID[record.ID] = append(r.cells, cell), append(known, cell)
	} else if len(record.Tests) > 0 {
		known[at].addTests(cell)
		r.cells[slices.IndexFunc(r.cells, cell.isSameBuild)] = known[at]
	}
}

func (c Cell) isSameBuild(other Cell) bool {
	c.Tests, c.Format = other.Tests, other.Format
	return c.ID == other.ID && reflect.DeepEqual(c.Result, other.Result)
}

func (r *records) against(planned *plan.Plan) Report {
	var cells []Cell
	sources := map[string]string{}
	for _, want := range planned.Cells {
		cells = append(cells, outcomes(want, planned.Architecture, r.byID[want.ID])...)
		sources[want.ID] = want.Source
	}
	for _, cell := range r.cells {
		if sources[cell.ID] != cell.Source {
			r.note(finding.Infof("not-planned", "%s of %s is not in the plan, and is left out",
				cell.ID, cell.Source).At(cell.Dir, 0))
		}
	}
	return newReport(cells, slices.Concat(planned.Findings, r.findings))
}

// outcomes returns the records that fit a planned cell, or else one cell that says why none does.
func outcomes(want *plan.Cell, arch string, found []Cell) []Cell {
	fitting := lists.Without(found, func(c Cell) bool { return difference(want, arch, c) != "" })
	if len(fitting) > 0 {
		return fitting
	}
	cell := Cell{Result: want.Result(arch)}
	again := "run its job again, or: gpudeb build --plan FILE --cell " + want.ID
	switch {
	case !want.Buildable:
		cell.Status, cell.Findings = result.Unbuildable, want.Findings
	case len(found) == 0:
		missing := finding.Errorf("result-missing", "the cell was planned, but has no result")
		cell.Status, cell.Findings = Missing, finding.List{missing.Remedyf("%s", again)}
	default:
		other := found[0]
		stale := finding.Errorf("result-stale", "the result %s", difference(want, arch, other)).At(other.Dir, 0)
		cell.Status, cell.Findings = Stale, finding.List{stale.Remedyf("%s", again)}
		if !other.OK() { // its findings may say what changed
			cell.Findings = append(cell.Findings, other.Findings...)
		}
	}
	return []Cell{cell}
}

// difference says how a record is not of the planned cell, or returns "".
func difference(want *plan.Cell, arch string, got Cell) string {
	switch {
	case got.Source != want.Source || got.Version != want.Version:
		return fmt.Sprintf("is of %s %s, not of the planned %s %s", got.Source, got.Version, want.Source, want.Version)
	case got.Architecture != arch:
		return fmt.Sprintf("is for %s, not for the planned %s", got.Architecture, arch)
	case got.InputHash != want.InputHash:
		return "comes from other inputs than were planned"
	}
	return ""
}
