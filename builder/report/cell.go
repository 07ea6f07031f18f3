package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/terminal"
)

// Name tells the cell from the others in its report: a step of a route goes by its source.
func (c Cell) Name() string {
	if c.Why != "" {
		return c.Source
	}
	return c.ID
}

// Suite is the first half of the cell's name.
func (c Cell) Suite() string {
	suite, _, _ := strings.Cut(c.ID, "/")
	return suite
}

// Variant is the second half of the cell's name.
func (c Cell) Variant() string {
	_, variant, _ := strings.Cut(c.ID, "/")
	return variant
}

// Outcome is the cell's status, and whatever qualifies it: "built, 2 warnings".
func (c Cell) Outcome() string {
	outcome := string(c.Status)
	if c.Reused {
		outcome = "reused"
	}
	if c.Status == result.Built && !c.OK() {
		outcome += ", tests failed"
	}
	if n := c.Warnings(); n > 0 && c.OK() {
		outcome += ", " + english.Plural(n, "warning", "")
	}
	return outcome
}

// Warnings counts the cell's warnings.
func (c Cell) Warnings() int { return len(c.Findings.Of(finding.Warning)) }

// Time is how long the build took, or "" if none ran.
func (c Cell) Time() string {
	switch {
	case c.Seconds == 0 || c.Reused:
		return ""
	case c.Seconds < 59.95:
		return fmt.Sprintf("%.1fs", c.Seconds)
	}
	return time.Duration(c.Seconds * float64(time.Second)).Round(time.Second).String()
}

// Code lists what the cell's packages have device code for: "sm_70 sm_90, PTX sm_90".
func (c Cell) Code() string {
	var code, ptx, parts []string
	for _, file := range c.DeviceCode {
		code, ptx = append(code, file.Code...), append(ptx, file.PTX...)
	}
	if len(code) > 0 {
		parts = append(parts, strings.Join(gpu.SortTargets(code), " "))
	}
	if len(ptx) > 0 {
		parts = append(parts, "PTX "+strings.Join(gpu.SortTargets(ptx), " "))
	}
	return strings.Join(parts, ", ")
}

// LogPath is where the cell's log is, as far as is known, or "" if it has none.
func (c Cell) LogPath() string {
	if c.Log == "" {
		return ""
	}
	return filepath.Join(cmp.Or(c.Dir, c.ID), c.Log)
}

// details is all that the cell has to say, as lines of plain text.
func (c Cell) details() []string {
	return append(c.buildDetails(), testLines(cmp.Or(c.Dir, c.ID), c.Tests, nil)...)
}

// buildDetails is the cell's findings and the lines of its log that matter.
func (c Cell) buildDetails() []string {
	lines := labelled(c.Findings)
	for _, line := range c.Excerpt {
		lines = append(lines, "| "+terminal.Line(line))
	}
	if c.Status != result.Built && c.Log != "" {
		lines = append(lines, "the whole log: "+terminal.Line(c.LogPath()))
	}
	return lines
}

func labelled(findings finding.List) []string {
	var lines []string
	for _, f := range findings {
		for line := range strings.SplitSeq(f.Labelled(), "\n") {
			lines = append(lines, terminal.Line(line))
		}
	}
	return lines
}

// table is a heading and a row for each cell, without the columns that no cell fills.
func (r Report) table() [][]string {
	columns := []struct {
		title string
		value func(Cell) string
	}{
		{"Cell", func(c Cell) string { return c.ID }},
		{"Source", func(c Cell) string { return c.Source }},
		{"Version", func(c Cell) string { return c.Version }},
		{"Result", Cell.Outcome},
		{"Tests", Cell.TestCounts},
		{"Time", Cell.Time},
		{"Device code", Cell.Code},
	}
	rows := make([][]string, 1+len(r.Cells))
	for _, column := range columns {
		if !slices.ContainsFunc(r.Cells, func(c Cell) bool { return column.value(c) != "" }) {
			continue
		}
		rows[0] = append(rows[0], column.title)
		for i, cell := range r.Cells {
			rows[1+i] = append(rows[1+i], cmp.Or(terminal.Line(column.value(cell)), "-"))
		}
	}
	return rows
}
