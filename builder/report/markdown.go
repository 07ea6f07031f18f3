package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/gpudeb/gpudeb/internal/terminal"
)

// Markdown is the report for a merge request or a job's summary. All that comes from a package is set as code,
// where neither markup nor a forge's @mentions and references apply.
func (r Report) Markdown() []byte {
	var text bytes.Buffer
	fmt.Fprintf(&text, "## gpudeb: %s\n\n%s\n", r.verdict(), codeSpan(r.Summary()))
	if len(r.Cells) > 0 {
		rows := r.table()
		fmt.Fprintf(&text, "\n| %s |\n|%s\n", strings.Join(rows[0], " | "), strings.Repeat("---|", len(rows[0])))
		for _, row := range rows[1:] {
			for _, value := range row {
				fmt.Fprintf(&text, "| %s ", strings.ReplaceAll(codeSpan(value), "|", `\|`))
			}
			text.WriteString("|\n")
		}
	}
	if len(r.Findings) > 0 {
		text.WriteString("\n" + codeBlock(labelled(r.Findings)))
	}
	for _, cell := range r.Cells {
		if lines := cell.details(); len(lines) > 0 {
			fmt.Fprintf(&text, "\n### %s\n\n%s", codeSpan(cell.Name()), codeBlock(lines))
		}
	}
	return text.Bytes()
}

func (r Report) verdict() string {
	if r.OK {
		return "passed"
	}
	return "failed"
}

func codeSpan(text string) string {
	text = terminal.Line(text)
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	ticks := fence(text, 1)
	return ticks + text + ticks
}

func codeBlock(lines []string) string {
	text := strings.Join(lines, "\n")
	ticks := fence(text, 3)
	return ticks + "text\n" + text + "\n" + ticks + "\n"
}

// fence is a run of backticks that is longer than any in text.
func fence(text string, least int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
