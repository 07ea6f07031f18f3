package report

import (
	"fmt"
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

// drawing is a route as boxes and arrows, in pixels. A step stands in the column after the last one that it needs.
type drawing struct {
	Width, Height, BoxWidth, BoxHeight int
	Boxes                              []box
	Arrows                             []string // as SVG paths
}

type box struct {
	pageCell
	X, Y int
}

// draw returns nil unless some of the cells are steps of a route.
func draw(cells []pageCell) *drawing {
	const character, padding, boxHeight, across, down = 8, 24, 68, 48, 14
	steps := slices.DeleteFunc(slices.Clone(cells), func(c pageCell) bool { return c.Why == "" })
	if len(steps) == 0 {
		return nil
	}
	d := &drawing{BoxHeight: boxHeight}
	for _, step := range steps {
		longest := max(len(step.Source), len(step.Version), len(step.Outcome()+step.Time())+4)
		d.BoxWidth = max(d.BoxWidth, longest*character+padding)
	}
	placed, filled := map[string]box{}, map[int]int{}
	for _, step := range steps {
		b := box{pageCell: step}
		for _, source := range step.Needs {
			b.X = max(b.X, placed[source].X+d.BoxWidth+across)
		}
		b.Y = filled[b.X]
		filled[b.X] += boxHeight + down
		for _, source := range step.Needs {
			from := placed[source]
			d.Arrows = append(d.Arrows, fmt.Sprintf("M%d %d C%d %[2]d %[4]d %[5]d %[6]d %[5]d",
				from.X+d.BoxWidth, from.Y+boxHeight/2, from.X+d.BoxWidth+across/2, b.X-across/2, b.Y+boxHeight/2, b.X))
		}
		d.Boxes, placed[step.Source] = append(d.Boxes, b), b
		d.Width, d.Height = max(d.Width, b.X+d.BoxWidth), max(d.Height, b.Y+boxHeight)
	}
	return d
}
