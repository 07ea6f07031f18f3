package manual

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

// ManName is the name of a command's man page: gpudeb-cache-list.
func ManName(command *cli.Command) string { return strings.ReplaceAll(command.HelpName, " ", "-") }

// Man is a command's page in roff, for section 1.
func Man(command *cli.Command, version string, date time.Time) string {
	program, _, isCommand := strings.Cut(command.HelpName, " ")
	var text strings.Builder
	fmt.Fprintf(&text, ".TH %s 1 %s \"%s %s\"\n.nh\n.ad l\n",
		strings.ToUpper(ManName(command)), date.Format(time.DateOnly), program, roff(version))
	fmt.Fprintf(&text, ".SH NAME\n%s \\- %s\n", ManName(command), roff(command.Usage))
	fmt.Fprintf(&text, ".SH SYNOPSIS\n\\fB%s\\fR%s\n.SH DESCRIPTION\n",
		command.HelpName, roff(strings.TrimPrefix(Usage(command), command.HelpName)))
	for _, b := range blocks(command) {
		if b.indent != "" {
			fmt.Fprintf(&text, ".PP\n.RS 2\n.EX\n%s\n.EE\n.RE\n", roff(b.lines...))
		} else {
			fmt.Fprintf(&text, ".PP\n%s\n", roff(b.lines...))
		}
	}
	for _, t := range tables(command) {
		fmt.Fprintf(&text, ".SH %s\n", roff(strings.ToUpper(t.title)))
		for _, r := range t.rows {
			term := `\fB` + roff(r.term) + `\fR`
			if r.page != "" {
				term = ".BR " + roff(r.page) + " (1)"
			}
			fmt.Fprintf(&text, ".TP\n%s\n%s\n", term, roff(r.meaning))
		}
	}
	fmt.Fprintf(&text, ".SH EXAMPLE\n.EX\n%s\n.EE\n.SH SEE ALSO\n", roff(Example(command)...))
	if isCommand {
		fmt.Fprintf(&text, ".BR %s (1),\nand\n", program)
	}
	fmt.Fprintf(&text, "the manual in\n.IR /usr/share/doc/%s/docs .\n", program)
	return text.String()
}

// roff escapes lines, so that none is a request and what is copied from the page works in a shell.
func roff(lines ...string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, `"`, `\(dq`,
		"\n.", "\n\\&.")
	return escape.Replace("\n" + strings.Join(lines, "\n"))[1:]
}
