// Package manual writes what a [cli.Command] says of itself as terminal help, as a man page and as Markdown.
//
// A command's HelpName must be its full name, such as "gpudeb cache list". Its Description is paragraphs of plain
// text, in which indented lines are shown as they are. It ends in a line "Example:" and such indented lines.
package manual

import (
	"cmp"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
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
	return lists.Gather(split(example), func(b block) []string { return b.lines })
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

// table lists the subcommands of one category, or the options.
type table struct {
	title string
	rows  []row
}

// row explains a term. That of a subcommand also has the name of its man page.
type row struct{ term, meaning, page string }

// tables expects the subcommands of a category to stand together.
func tables(command *cli.Command) (all []table) {
	add := func(title string, r row) {
		if len(all) == 0 || all[len(all)-1].title != title {
			all = append(all, table{title: title})
		}
		all[len(all)-1].rows = append(all[len(all)-1].rows, r)
	}
	for _, sub := range command.VisibleCommands() {
		add(cmp.Or(sub.Category, "Commands"), row{sub.Name, sub.Usage, ManName(sub)})
	}
	for _, flag := range command.VisibleFlags() {
		add("Options", row{spelling(flag), Meaning(flag), ""})
	}
	return all
}

// block is a paragraph, or with an indent some lines that keep their layout. The lines are without that indent.
type block struct {
	lines  []string
	indent string
}

// blocks is the summary, and the description without its example.
func blocks(command *cli.Command) []block {
	description, _, _ := strings.Cut(command.Description, exampleHeading)
	return split(sentence(command) + "\n\n" + description)
}

func split(text string) (all []block) {
	previous := ""
	for line := range strings.SplitSeq(text, "\n") {
		indent := strings.TrimSuffix(line, strings.TrimLeft(line, " \t"))
		if line != "" && (previous == "" || (indent == "") != (all[len(all)-1].indent == "")) {
			all = append(all, block{indent: indent})
		}
		if line != "" {
			last := &all[len(all)-1]
			last.lines = append(last.lines, strings.TrimPrefix(line, last.indent))
		}
		previous = line
	}
	return all
}
