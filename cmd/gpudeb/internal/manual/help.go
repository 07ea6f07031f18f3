package manual

import (
	"fmt"
	"strings"
)

// Help is the page for a terminal of the given width.
func (p Page) Help(width int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%s\n", wrap("Usage: ", p.usage(), width), wrap("", p.sentence(), width))
	for _, b := range p.blocks() {
		if b.verbatim {
			fmt.Fprintf(&text, "\n  %s\n", strings.Join(b.lines, "\n  "))
		} else {
			fmt.Fprintf(&text, "\n%s\n", wrap("", strings.Join(b.lines, " "), width))
		}
	}
	for _, group := range p.Groups {
		var rows [][2]string
		for _, sub := range group.Pages {
			rows = append(rows, [2]string{sub.Word(), sub.Summary})
		}
		text.WriteString(list(group.Title, rows, width))
	}
	var rows [][2]string
	for _, option := range p.Options {
		rows = append(rows, [2]string{option.Spelling, option.Help})
	}
	fmt.Fprintf(&text, "%s\n%s  %s\n", list("Options", rows, width), exampleHeading, strings.Join(p.Example(), "\n  "))
	return text.String()
}

// list sets terms beside their meanings. A term that is too long for its column gets a line of its own.
func list(title string, rows [][2]string, width int) string {
	const narrowest, widest = 10, 24
	if len(rows) == 0 {
		return ""
	}
	column := narrowest
	for _, row := range rows {
		if len(row[0]) <= widest {
			column = max(column, len(row[0]))
		}
	}
	text := "\n" + title + ":\n"
	for _, row := range rows {
		term := row[0]
		if len(term) > column {
			text, term = text+"  "+term+"\n", ""
		}
		text += wrap(fmt.Sprintf("  %-*s  ", column, term), row[1], width) + "\n"
	}
	return text
}

// wrap fills lines with text after a prefix, and indents the later lines as far.
func wrap(prefix, text string, width int) string {
	lines := []string{prefix}
	for i, word := range strings.Fields(text) {
		switch last := &lines[len(lines)-1]; {
		case i == 0:
			*last += word
		case len(*last)+1+len(word) <= width:
			*last += " " + word
		default:
			lines = append(lines, strings.Repeat(" ", len(prefix))+word)
		}
	}
	return strings.Join(lines, "\n")
}
