package report

import (
	"fmt"
	"maps"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// The measures of a drawing, in pixels. page.css gives each step's row the same height.
const rowHeight, marginWidth = 60, 96

// drawing is a route: a row for each step, in build order, and arrows between them in the margin.
type drawing struct {
	Width, Height int
	Steps         []pageCell
	Arrows        []string // as SVG paths
}

// draw returns nil unless some of the cells are steps of a route. It leaves out the arrows that others imply.
func draw(cells []pageCell) *drawing {
	steps := lists.Without(cells, func(c pageCell) bool { return c.Why == "" })
	if len(steps) == 0 {
		return nil
	}
	d := &drawing{Width: marginWidth, Height: len(steps) * rowHeight, Steps: steps}
	rows, before := map[string]int{}, map[string]map[string]bool{}
	for row, step := range steps {
		implied := map[string]bool{}
		for _, source := range step.Needs {
			maps.Copy(implied, before[source])
		}
		for _, source := range step.Needs {
			if !implied[source] {
				d.Arrows = append(d.Arrows, arrow(rows[source], row))
			}
			implied[source] = true
		}
		rows[step.Source], before[step.Source] = row, implied
	}
	return d
}

// arrow leaves the lower half of one row and enters the upper half of another. A longer one bends further out.
func arrow(from, to int) string {
	bend := marginWidth - min(marginWidth+24, 18+18*(to-from))
	return fmt.Sprintf("M%d %d C%d %[2]d %[3]d %[4]d %[1]d %[4]d",
		marginWidth, from*rowHeight+rowHeight*2/3, bend, to*rowHeight+rowHeight/4)
}
