package manual

import (
	"fmt"
	"os"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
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
		if b.indent != "" {
			fmt.Fprintf(&text, "\n  %s\n", strings.Join(b.lines, "\n  "))
		} else {
			fmt.Fprintf(&text, "\n%s\n", wrap("", strings.Join(b.lines, " "), width))
		}
	}
	for _, t := range tables(command) {
		text.WriteString(t.text(width))
	}
	fmt.Fprintf(&text, "\n%s  %s\n", exampleHeading, strings.Join(Example(command), "\n  "))
	return text.String()
}

// Overview only names the subcommands, so that it fits a small screen.
func Overview(command *cli.Command) string {
	text := fmt.Sprintf("Usage: %s\n\n%s\n\n", Usage(command), sentence(command))
	for _, t := range tables(&cli.Command{Subcommands: command.Subcommands}) {
		names := lists.Map(t.rows, func(r row) string { return r.term })
		text += t.title + ":\n" + wrap("  ", strings.Join(names, ", "), 79) + "\n"
	}
	return text + fmt.Sprintf("\nTo see what each command does:  %[1]s --help\n"+
		"To see how to use one of them:  %[1]s COMMAND --help\n", command.HelpName)
}

// text sets the terms beside their meanings. A term that is too long for its column gets a line of its own.
func (t table) text(width int) string {
	const narrowest, widest = 10, 24
	column := narrowest
	for _, r := range t.rows {
		if len(r.term) <= widest {
			column = max(column, len(r.term))
		}
	}
	text := "\n" + t.title + ":\n"
	for _, r := range t.rows {
		if len(r.term) > column {
			text, r.term = text+"  "+r.term+"\n", ""
		}
		text += wrap(fmt.Sprintf("  %-*s  ", column, r.term), r.meaning, width) + "\n"
	}
	return text
}

func wrap(prefix, text string, width int) string {
	return strings.Join(plaintext.Wrap(prefix, text, width), "\n")
}
