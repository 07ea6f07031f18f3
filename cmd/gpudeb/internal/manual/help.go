package manual

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"
)

// Help is a command's page, as wide as suits standard output.
func Help(command *cli.Command) string {
	width := 100
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns > 0 {
		width = min(width, max(60, columns))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n", wrap("Usage: ", Usage(command), width))
	for _, b := range blocks(command) {
		if b.verbatim {
			fmt.Fprintf(&text, "\n  %s\n", strings.Join(b.lines, "\n  "))
		} else {
			fmt.Fprintf(&text, "\n%s\n", wrap("", strings.Join(b.lines, " "), width))
		}
	}
	for _, group := range groups(command) {
		var rows [][2]string
		for _, sub := range group.commands {
			rows = append(rows, [2]string{sub.Name, sub.Usage})
		}
		text.WriteString(list(group.title, rows, width))
	}
	var rows [][2]string
	for _, flag := range command.VisibleFlags() {
		rows = append(rows, [2]string{spelling(flag), Meaning(flag)})
	}
	text.WriteString(list("Options", rows, width))
	fmt.Fprintf(&text, "\n%s  %s\n", exampleHeading, strings.Join(Example(command), "\n  "))
	return text.String()
}

// Overview only names the subcommands, so that it fits a small screen.
func Overview(command *cli.Command) string {
	text := fmt.Sprintf("Usage: %s\n\n%s\n\n", Usage(command), sentence(command))
	for _, group := range groups(command) {
		var names []string
		for _, sub := range group.commands {
			names = append(names, sub.Name)
		}
		text += group.title + ":\n" + wrap("  ", strings.Join(names, ", "), 79) + "\n"
	}
	return text + fmt.Sprintf("\nTo see what each command does:  %[1]s --help\n"+
		"To see how to use one of them:  %[1]s COMMAND --help\n", command.HelpName)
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
