package report

import (
	"bytes"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/gpudeb/gpudeb/internal/terminal"
)

// Text is the report for a terminal: what each cell has to say, and then a table, where the eye ends up.
func (r Report) Text() []byte {
	var text bytes.Buffer
	if len(r.Findings) > 0 {
		fmt.Fprintf(&text, "%s\n\n", strings.Join(labelled(r.Findings), "\n"))
	}
	for _, cell := range r.Cells {
		if lines := cell.details(); len(lines) > 0 {
			fmt.Fprintf(&text, "%s:\n  %s\n\n", terminal.Line(cell.Name()), strings.Join(lines, "\n  "))
		}
	}
	if len(r.Cells) == 0 {
		return text.Bytes()
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for i, row := range r.table() {
		line := strings.Join(row, "\t")
		if i == 0 {
			line = strings.ToUpper(line)
		}
		fmt.Fprintln(table, line)
	}
	_ = table.Flush()
	if len(r.Cells) > 1 {
		fmt.Fprintln(&text, terminal.Line(r.Summary()))
	}
	return text.Bytes()
}
