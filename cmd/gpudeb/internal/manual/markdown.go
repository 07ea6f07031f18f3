package manual

import (
	"fmt"
	"strings"
)

// Reference is the program's page and all its commands' as one Markdown document.
func (p Page) Reference() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Reference\n\n<!-- Written from the commands' help by \"make reference\". Change the help, not this file. -->\n")
	p.writeMarkdown(&text)
	for _, sub := range p.All()[1:] {
		fmt.Fprintf(&text, "\n%s %s\n", strings.Repeat("#", 1+strings.Count(sub.Name, " ")), sub.Name)
		sub.writeMarkdown(&text)
	}
	return text.String()
}

func (p Page) writeMarkdown(text *strings.Builder) {
	fmt.Fprintf(text, "\n```text\n%s\n```\n\n%s\n", wrap("", p.usage(), 110), markdown(p.sentence()))
	for _, b := range p.blocks() {
		if lines := strings.Join(b.lines, "\n"); b.verbatim {
			fmt.Fprintf(text, "\n```text\n%s\n```\n", lines)
		} else {
			fmt.Fprintf(text, "\n%s\n", markdown(lines))
		}
	}
	for _, group := range p.Groups {
		fmt.Fprintf(text, "\n| %s | |\n|---|---|\n", group.Title)
		for _, sub := range group.Pages {
			fmt.Fprintf(text, "| [%s](#%s) | %s |\n", sub.Word(), sub.ManName(), markdown(sub.Summary))
		}
	}
	if len(p.Options) > 0 {
		text.WriteString("\n| Option | Meaning |\n|---|---|\n")
	}
	for _, option := range p.Options {
		fmt.Fprintf(text, "| `%s` | %s |\n", strings.ReplaceAll(option.Spelling, "|", `\|`), markdown(option.Help))
	}
	fmt.Fprintf(text, "\n```sh\n%s\n```\n", strings.Join(p.Example(), "\n"))
}

func markdown(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "|", `\|`, "`", "\\`", "$", `\$`, "~", `\~`, "__", `\_\_`).Replace(text)
}
