package manual

import (
	"fmt"
	"strings"
	"time"
)

// ManName is the name of the page's man page: gpudeb-cache-list.
func (p Page) ManName() string { return strings.ReplaceAll(p.Name, " ", "-") }

// Man is the page in roff, for section 1.
func (p Page) Man(version string, date time.Time) string {
	program, _, isCommand := strings.Cut(p.Name, " ")
	var text strings.Builder
	fmt.Fprintf(&text, ".TH %s 1 %s \"%s %s\"\n.nh\n.ad l\n", strings.ToUpper(p.ManName()), date.Format(time.DateOnly), program, roff(version))
	fmt.Fprintf(&text, ".SH NAME\n%s \\- %s\n", p.ManName(), roff(p.Summary))
	fmt.Fprintf(&text, ".SH SYNOPSIS\n\\fB%s\\fR %s\n.SH DESCRIPTION\n%s\n", p.Name, roff(p.Arguments), roff(p.sentence()))
	for _, b := range p.blocks() {
		if b.verbatim {
			fmt.Fprintf(&text, ".PP\n.RS 2\n.EX\n%s\n.EE\n.RE\n", roff(b.lines...))
		} else {
			fmt.Fprintf(&text, ".PP\n%s\n", roff(b.lines...))
		}
	}
	for _, group := range p.Groups {
		fmt.Fprintf(&text, ".SH %s\n", roff(strings.ToUpper(group.Title)))
		for _, sub := range group.Pages {
			fmt.Fprintf(&text, ".TP\n.BR %s (1)\n%s\n", roff(sub.ManName()), roff(sub.Summary))
		}
	}
	if len(p.Options) > 0 {
		text.WriteString(".SH OPTIONS\n")
	}
	for _, option := range p.Options {
		fmt.Fprintf(&text, ".TP\n\\fB%s\\fR\n%s\n", roff(option.Spelling), roff(option.Help))
	}
	fmt.Fprintf(&text, ".SH EXAMPLE\n.EX\n%s\n.EE\n.SH SEE ALSO\n", roff(p.Example()...))
	if isCommand {
		fmt.Fprintf(&text, ".BR %s (1),\nand\n", program)
	}
	fmt.Fprintf(&text, "the manual in\n.IR /usr/share/doc/%s/docs .\n", program)
	return text.String()
}

// roff escapes lines, so that none is a request and what is copied from the page works in a shell.
func roff(lines ...string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, `"`, `\(dq`, "\n.", "\n\\&.")
	return escape.Replace("\n" + strings.Join(lines, "\n"))[1:]
}
