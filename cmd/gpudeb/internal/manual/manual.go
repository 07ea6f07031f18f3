// Package manual writes what a [cli.Command] says of itself as terminal help, as a man page and as Markdown.
//
// A command's HelpName must be its full name, such as "gpudeb cache list". Its Description is paragraphs of plain
// text, in which indented lines are shown as they are. It ends in a line "Example:" and such indented lines.
package manual

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

const exampleHeading = "Example:\n"

// All returns a command and the visible ones below it, each before its subcommands.
func All(command *cli.Command) []*cli.Command {
	all := []*cli.Command{command}
	for _, sub := range command.VisibleCommands() {
		all = append(all, All(sub)...)
	}
	return all
}

// Example returns the command lines at the end of a command's description.
func Example(command *cli.Command) []string {
	_, example, _ := strings.Cut(command.Description, exampleHeading)
	return dedent(strings.Split(strings.Trim(example, "\n"), "\n"))
}

// Usage is a command's name and what may follow it. A command that parses its own options lists them in ArgsUsage.
func Usage(command *cli.Command) string {
	usage := command.HelpName
	if len(command.VisibleFlags()) > 0 && len(command.Subcommands) == 0 && !command.SkipFlagParsing {
		usage += " [OPTION...]"
	}
	return strings.TrimSpace(usage + " " + strings.TrimSpace(command.ArgsUsage))
}

// sentence is the summary, to stand alone.
func sentence(command *cli.Command) string {
	return strings.ToUpper(command.Usage[:1]) + command.Usage[1:] + "."
}

// group is the subcommands of one category, which must stand together.
type group struct {
	title    string
	commands []*cli.Command
}

func groups(command *cli.Command) []group {
	var all []group
	for i, sub := range command.VisibleCommands() {
		title := cmp.Or(sub.Category, "Commands")
		if i == 0 || all[len(all)-1].title != title {
			all = append(all, group{title: title})
		}
		all[len(all)-1].commands = append(all[len(all)-1].commands, sub)
	}
	return all
}

// block is a paragraph, or some lines that keep their layout.
type block struct {
	lines    []string
	verbatim bool
}

// blocks is the summary, and the description without its example.
func blocks(command *cli.Command) []block {
	description, _, _ := strings.Cut(command.Description, exampleHeading)
	var all []block
	for paragraph := range strings.SplitSeq(sentence(command)+"\n\n"+description, "\n\n") {
		for lines := strings.FieldsFunc(paragraph, func(r rune) bool { return r == '\n' }); len(lines) > 0; {
			verbatim := indent(lines[0]) != ""
			end := slices.IndexFunc(lines, func(line string) bool { return (indent(line) != "") != verbatim })
			if end < 0 {
				end = len(lines)
			}
			all, lines = append(all, block{dedent(lines[:end]), verbatim}), lines[end:]
		}
	}
	return all
}

func indent(line string) string { return strings.TrimSuffix(line, strings.TrimLeft(line, " \t")) }

// dedent takes the first line's indent off all lines.
func dedent(lines []string) []string {
	first := indent(lines[0])
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], first)
	}
	return lines
}
