package manual

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// Reference is the pages of a program and of all its commands as one Markdown document.
func Reference(program *cli.Command) string {
	var text strings.Builder
	text.WriteString("# Reference\n\n")
	text.WriteString("<!-- Written from the commands' help by \"make reference\". Change the help, not this file. -->\n")
	writeMarkdown(&text, program)
	for _, sub := range All(program)[1:] {
		fmt.Fprintf(&text, "\n%s %s\n", strings.Repeat("#", 1+strings.Count(sub.HelpName, " ")), sub.HelpName)
		writeMarkdown(&text, sub)
	}
	return text.String()
}

func writeMarkdown(text *strings.Builder, command *cli.Command) {
	fmt.Fprintf(text, "\n```text\n%s\n```\n", wrap("", Usage(command), 110))
	for _, b := range blocks(command) {
		if lines := strings.Join(b.lines, "\n"); b.indent != "" {
			fmt.Fprintf(text, "\n```text\n%s\n```\n", lines)
		} else {
			fmt.Fprintf(text, "\n%s\n", markdown(lines))
		}
	}
	for _, t := range tables(command) {
		fmt.Fprintf(text, "\n| %s | |\n|---|---|\n", t.title)
		for _, r := range t.rows {
			term := "`" + strings.ReplaceAll(r.term, "|", `\|`) + "`"
			if r.page != "" {
				term = "[" + r.term + "](#" + r.page + ")"
			}
			fmt.Fprintf(text, "| %s | %s |\n", term, markdown(r.meaning))
		}
	}
	fmt.Fprintf(text, "\n```sh\n%s\n```\n", strings.Join(Example(command), "\n"))
}

func markdown(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "|", `\|`, "`", "\\`", "$", `\$`, "~", `\~`,
		"__", `\_\_`).Replace(text)
}
