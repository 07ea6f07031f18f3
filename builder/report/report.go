// Package report merges the records of a matrix's cells, checks them against its plan,
// and writes them for people and for CI engines. [Test] first adds the verdicts of tests to them.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// The statuses that only a report gives a cell.
const (
	Missing result.Status = "missing" // planned, but it left no record
	Stale   result.Status = "stale"   // its record is of other inputs than the plan's
)

// Report is how every cell of a matrix ended.
type Report struct {
	// OK is true if there are cells, all of them were built and failed no test, and no finding is an error.
	OK       bool         `json:"ok"`
	Cells    []Cell       `json:"cells"`
	Findings finding.List `json:"findings"` // those about no single cell
}

// Cell is a cell's record, and where it was found.
type Cell struct {
	result.Result
	Dir string `json:"directory"`
	// Why and Needs are those of a step of a route.
	Why   string   `json:"why,omitempty"`
	Needs []string `json:"needs,omitempty"`
}

// New returns the report of some results, in their order.
func New(results []result.Result) Report {
	cells := make([]Cell, len(results))
	for i, r := range results {
		cells[i].Result = r
	}
	return newReport(cells, nil)
}

func newReport(cells []Cell, findings finding.List) Report {
	ok := len(cells) > 0 && !findings.HasErrors() && !slices.ContainsFunc(cells, func(c Cell) bool { return !c.OK() })
	return Report{OK: ok, Cells: append([]Cell{}, cells...), Findings: findings}
}

func (r Report) isRoute() bool { return len(r.Cells) > 0 && r.Cells[0].Why != "" }

// Summary counts the cells: "5 cells: 3 built, 1 failed, 1 missing".
func (r Report) Summary() string {
	statuses, counts := []result.Status{result.Built}, map[result.Status]int{}
	for _, cell := range r.Cells {
		counts[cell.Status]++
		if !slices.Contains(statuses, cell.Status) {
			statuses = append(statuses, cell.Status)
		}
	}
	parts := make([]string, len(statuses))
	for i, status := range statuses {
		parts[i] = fmt.Sprintf("%d %s", counts[status], status)
	}
	if n := len(lists.Without(r.Cells, Cell.OK)) - (len(r.Cells) - counts[result.Built]); n > 0 {
		parts[0] += fmt.Sprintf(" (%d with failed tests)", n)
	}
	noun := "cell"
	if r.isRoute() {
		noun = "step"
	}
	return english.Plural(len(r.Cells), noun, "") + ": " + strings.Join(parts, ", ")
}
