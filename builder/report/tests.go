package report

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/trial"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/terminal"
)

// Tested is how the tests of stored cells ended.
type Tested struct {
	OK       bool            `json:"ok"`
	Cells    []trial.Outcome `json:"cells"`
	Findings finding.List    `json:"findings"` // those about no single cell
}

// Test tests each cell that Collect finds, adds the verdicts to its record, and then calls done.
func Test(ctx context.Context, dirs []string, options trial.Options, done func()) (Tested, error) {
	found, err := Collect(dirs, nil)
	if err != nil {
		return Tested{}, err
	}
	all := Tested{OK: !found.Findings.HasErrors(), Cells: []trial.Outcome{}, Findings: found.Findings}
	for _, cell := range found.Cells {
		outcome, err := trial.Stored(ctx, cell.Dir, options)
		if err != nil {
			return Tested{}, err
		}
		all.OK, all.Cells = all.OK && outcome.OK(), append(all.Cells, outcome)
		done()
	}
	return all, nil
}

// Text is the outcome for a terminal.
func (t Tested) Text() []byte {
	lines := labelled(t.Findings.Redacted())
	for i, cell := range t.Cells {
		if i > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, terminal.Line(fmt.Sprintf("%s: %s %s", cell.ID, cell.Source, cell.Version)))
		for _, line := range testLines(cell.Dir, cell.Tests, cell.Findings) {
			lines = append(lines, "  "+line)
		}
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

// testLines describes the tests of the cell in dir as plain text: what they have to say, and then a line for each.
// Those of the findings that belong to no test come first.
func testLines(dir string, tests []result.Test, findings finding.List) []string {
	lines := labelled(lists.Without(findings, func(f finding.Finding) bool {
		return slices.ContainsFunc(tests, func(t result.Test) bool { return slices.Contains(t.Findings, f) })
	}))
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, test := range tests {
		if details := testDetails(dir, test); len(details) > 0 {
			lines = append(lines, terminal.Line(test.Title())+":")
			for _, line := range details {
				lines = append(lines, "  "+line)
			}
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\n",
			terminal.Line(string(test.Status)), terminal.Line(test.Title()), terminal.Line(test.Note))
	}
	_ = columns.Flush()
	for line := range strings.Lines(table.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

func testDetails(dir string, test result.Test) []string {
	lines := labelled(test.Findings)
	for _, change := range test.Changes {
		for _, line := range change.Lines() {
			lines = append(lines, terminal.Line(line))
		}
	}
	if test.Findings.HasErrors() && test.Log != "" {
		lines = append(lines, "the whole log: "+terminal.Line(filepath.Join(dir, test.Log)))
	}
	return lines
}

// TestCounts sums up the cell's tests: "4 passed, 1 skipped". It is empty if the cell has not been tested.
func (c Cell) TestCounts() string {
	verdicts := lists.Map(c.Tests, func(test result.Test) result.Verdict { return test.Status })
	return plaintext.Tally(verdicts, result.TestFailed, result.TestPassed, result.TestSkipped)
}

// ranOn is what became of the cell's tests on a kind of GPU, or "" if they were never given one.
func (c Cell) ranOn(target string) (verdict result.Verdict) {
	for _, test := range c.Tests {
		if test.Name == result.OnGPU && test.Target == target && verdict != result.TestFailed {
			verdict = test.Status
		}
	}
	return verdict
}

// junitTests has a test case for each of the cell's tests.
func (c Cell) junitTests() (cases []junitCase) {
	for _, test := range c.Tests {
		one := junitCase{Class: c.Source, Name: c.ID + " " + test.Title(), Seconds: test.Seconds}
		details := strings.Join(testDetails(cmp.Or(c.Dir, c.ID), test), "\n")
		problem := &junitProblem{Type: test.Kind(), Message: cmp.Or(firstError(test.Findings), test.Note), Text: details}
		switch {
		case test.Status == result.TestFailed:
			one.Failure = problem
		case !test.OK():
			one.Error = problem
		case test.Status == result.TestPassed:
			one.Output = details
		default:
			one.Skipped = problem
		}
		cases = append(cases, one)
	}
	return cases
}

// addTests takes over the tests of another copy of the same build, such as one that a GPU's machine has tested.
// Where both have a verdict, the worse stands.
func (c *Cell) addTests(other Cell) {
	if len(c.Tests) == 0 {
		c.Dir = other.Dir // where the tests' logs are
	}
	for _, test := range other.Tests {
		at := slices.IndexFunc(c.Tests, func(t result.Test) bool { return t.Title() == test.Title() })
		if at < 0 {
			c.Tests = append(c.Tests, test)
		} else if !test.OK() {
			c.Tests[at] = test
		}
	}
	c.Format = max(c.Format, other.Format)
}
