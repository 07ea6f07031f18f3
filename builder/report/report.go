// Package report merges the records of a matrix's cells, checks them against its plan,
// and writes them for people and for CI engines. [Test] first adds the verdicts of tests to them.
package report

import (
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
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
	return newReport(lists.Map(results, func(r result.Result) Cell { return Cell{Result: r} }), nil)
}

func newReport(cells []Cell, findings finding.List) Report {
	ok := len(cells) > 0 && !findings.HasErrors() && lists.All(cells, Cell.OK)
	return Report{OK: ok, Cells: append([]Cell{}, cells...), Findings: findings}
}

func (r Report) isRoute() bool { return len(r.Cells) > 0 && r.Cells[0].Why != "" }

// Summary counts the cells: "5 cells: 3 built, 1 failed, 1 missing".
func (r Report) Summary() string {
	statuses := lists.Map(r.Cells, func(c Cell) result.Status { return c.Status })
	others := lists.Without(statuses, func(status result.Status) bool { return status == result.Built })
	text := fmt.Sprint(len(statuses)-len(others), " ", result.Built)
	if n := len(lists.Without(r.Cells, Cell.OK)) - len(others); n > 0 {
		text += fmt.Sprintf(" (%d with failed tests)", n)
	}
	if len(others) > 0 {
		text += ", " + plaintext.Tally(others)
	}
	noun := "cell"
	if r.isRoute() {
		noun = "step"
	}
	return english.Plural(len(r.Cells), noun, "") + ": " + text
}
