package report

import (
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/builder/chain"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
)

// OfRoute returns the report of a route that has just been built into out.
func OfRoute(outcome *chain.Outcome, out string) Report {
	cells := make([]Cell, len(outcome.Steps))
	for i, step := range outcome.Steps {
		cells[i] = stepCell(step, outcome.Architecture)
		if step.Result != nil {
			cells[i].Result, cells[i].Dir = *step.Result, filepath.Join(out, step.Directory)
		}
	}
	return newReport(cells, outcome.Findings)
}

// CollectRoute is Collect for the steps of a route. Results of other sources are mentioned and left out.
func CollectRoute(dirs []string, outcome *chain.Outcome) (Report, error) {
	found, err := find(dirs, true)
	if err != nil {
		return Report{}, err
	}
	cells, others := found.along(outcome)
	for _, cell := range others {
		found.note(finding.Infof("not-planned", "%s is not on the route, and is left out", cell.Source).At(cell.Dir, 0))
	}
	return newReport(cells, slices.Concat(outcome.Findings, found.findings)), nil
}

// stepCell is a step as far as the route itself knows it.
func stepCell(step *chain.Step, arch string) Cell {
	cell := Cell{Result: result.New(step.ID), Why: step.Why, Needs: step.Needs}
	cell.Source, cell.Version, cell.Architecture = step.Source, step.Version, arch
	cell.Status, cell.Findings = step.Status, step.Findings
	return cell
}

// along returns a cell for each step, and the records that belong to none.
func (r *records) along(outcome *chain.Outcome) (steps, others []Cell) {
	others = slices.Clone(r.cells)
	unbuilt := map[string]bool{}
	for _, step := range outcome.Steps {
		cell := stepCell(step, outcome.Architecture)
		isOfStep := func(c Cell) bool { return c.ID == step.ID && c.Source == step.Source }
		at := slices.IndexFunc(others, isOfStep)
		switch {
		// A step may get a higher counter than a dry run foresaw.
		case at >= 0 && relation.CompareVersions(others[at].Version, step.Version) >= 0 && !overrules(step, others[at]):
			cell.Result, cell.Dir = others[at].Result, others[at].Dir
		case step.Status != chain.Planned && step.Status != result.Built:
		case slices.ContainsFunc(step.Needs, func(source string) bool { return unbuilt[source] }):
			cell.Status = result.Blocked
		case at >= 0:
			stale := finding.Errorf("result-stale", "the result is of the earlier version %s", others[at].Version)
			cell.Status, cell.Findings = Stale, finding.List{stale.At(others[at].Dir, 0)}
		default:
			missing := finding.Errorf("result-missing", "the step is on the route, but has no result")
			cell.Status, cell.Findings = Missing, finding.List{missing.Remedyf("run its job, or gpudeb backport, again")}
		}
		if at >= 0 {
			others = slices.Delete(others, at, at+1)
		}
		steps, unbuilt[step.Source] = append(steps, cell), !cell.OK()
	}
	return steps, others
}

// overrules reports whether the route knows of a failure that came after a good record.
func overrules(step *chain.Step, record Cell) bool {
	return record.OK() && step.Status != chain.Planned && step.Status != result.Built
}
