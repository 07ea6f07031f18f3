package repair

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/memo"
)

// Damage is one kind of harm to a diff's text.
type Damage string

// The kinds of damage that can be undone.
const (
	LeadingSpace  Damage = "leading white space lost"
	TrailingSpace Damage = "trailing white space lost"
	Tabs          Damage = "tabs turned to spaces"
	Collapsed     Damage = "runs of white space collapsed"
	Flattened     Damage = "lines joined"
	Wrapped       Damage = "lines wrapped"
	Indented      Damage = "lines indented"
	Padded        Damage = "lines padded with spaces"
	LineEndings   Damage = "other line endings"
	HTML          Damage = "HTML"
)

// Describe lists kinds of damage in one line.
func Describe(kinds []Damage) string {
	return strings.Join(lists.Map(kinds, func(kind Damage) string { return string(kind) }), "; ")
}

const blanks = " \t\r\n\f\v"

func isBlank(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

// tabRule is one way of turning tabs to spaces: to the next stop, or each to a fixed number.
type tabRule struct {
	width int
	stops bool
}

var tabRules = []tabRule{{8, true}, {4, true}, {8, false}, {4, false}, {2, true}, {2, false}, {1, false}}

// span is the number of spaces that a tab at the column becomes.
func (r tabRule) span(column int) int {
	if r.stops {
		return r.width - column%r.width
	}
	return r.width
}

func (r tabRule) expand(text string) string {
	var out []byte
	for _, c := range []byte(text) {
		if c != '\t' {
			out = append(out, c)
			continue
		}
		out = append(out, "        "[:r.span(len(out))]...)
	}
	return string(out)
}

// contract writes a run of spaces that starts at the column with as many tabs as fit.
func (r tabRule) contract(column, spaces int) string {
	tabs := 0
	for ; r.span(column) <= spaces; tabs++ {
		column, spaces = column+r.span(column), spaces-r.span(column)
	}
	return strings.Repeat("\t", tabs) + strings.Repeat(" ", spaces)
}

// evidence is what is known of the damage. What happened to one hunk is taken to have happened to all.
type evidence struct {
	seen     []Damage
	rules    []tabRule // that explain every line so far
	tabless  bool      // the text has no tab
	squeezed bool      // nor two spaces in a row
}

func (e *evidence) note(kinds ...Damage) { e.seen = lists.AppendNew(e.seen, kinds...) }

func (e *evidence) has(kind Damage) bool { return slices.Contains(e.seen, kind) }

// hidesMore reports whether added lines may be wrong even where a hunk applies.
func (e *evidence) hidesMore() bool {
	return e.has(Tabs) || e.has(Collapsed) || e.has(Flattened) || e.has(Wrapped)
}

func (e *evidence) survey(text string) {
	e.tabless = !strings.Contains(text, "\t")
	e.squeezed = e.tabless && !strings.Contains(text, "  ")
	if !e.squeezed {
		e.rules = slices.Clone(tabRules)
	}
}

// undoLayout undoes what was done to every line alike, which the first hunk's "@@" line shows.
func (e *evidence) undoLayout(text string) string {
	if !strings.Contains(strings.TrimRight(text, "\n"), "\n") && strings.Contains(text, "\r@@ -") {
		e.note(LineEndings)
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	text = strings.TrimSuffix(text, "\n") + "\n"
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		e.note(LineEndings)
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	if isPadded(text) {
		e.note(Padded)
		text = padding().ReplaceAllString(text, "$1")
	}
	if margin := indentOf(text); margin != "" && strings.Contains(text, "\n"+margin+"@@ -") {
		e.note(Indented)
		text = strings.ReplaceAll("\n"+text, "\n"+margin, "\n")[1:]
	}
	return text
}

var padding = memo.Regexp(` +(\r?\n)`)

// isPadded reports whether spaces follow each line, as in a copy from a terminal. No diff program ends
// its first line, its first "@@" line and the line after that so.
func isPadded(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	_, hunks, _ := strings.Cut(text, "@@ -")
	opening, body, _ := strings.Cut(hunks, "\n")
	line, _, _ := strings.Cut(body, "\n")
	return strings.HasSuffix(first, " ") && strings.HasSuffix(opening, " ") &&
		strings.HasSuffix(strings.TrimSuffix(line, "\r"), " ")
}

// explain notes the damage that turns the line as sent into the line as received. It reports false if none does:
// then the white space differs because the file does.
func (e *evidence) explain(sent, received string) bool {
	if sent == received {
		return true
	}
	if strings.HasSuffix(sent, "\r") != strings.HasSuffix(received, "\r") {
		e.note(LineEndings)
	}
	sent, received = strings.TrimSuffix(sent, "\r"), strings.TrimSuffix(received, "\r")
	if strings.Contains(received, "\n") {
		e.note(Wrapped)
		return true
	}
	if sent != strings.TrimRight(sent, blanks) && received == strings.TrimRight(received, blanks) {
		e.note(TrailingSpace)
	}
	sent, received = strings.TrimRight(sent, blanks), strings.TrimRight(received, blanks)
	if sent == received {
		return true
	}
	if sameButForMargin(sent, received) {
		e.note(LeadingSpace)
		return true
	}
	if e.squeezed && sameButForMargin(blankRun().ReplaceAllString(sent, " "), received) {
		e.note(Collapsed)
		return true
	}
	refuted := func(r tabRule) bool { return !sameButForMargin(r.expand(sent), received) }
	rules := lists.Without(e.rules, refuted)
	if len(rules) > 0 {
		e.rules = rules
		e.note(Tabs)
	}
	return len(rules) > 0
}

func sameButForMargin(sent, received string) bool {
	return sent == received || strings.TrimPrefix(sent, " ") == received || strings.TrimLeft(sent, blanks) == received
}

var blankRun = memo.Regexp(`[ \t-\r]+`)

func indentOf(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " \t"))] }

func allBlank(text string) bool { return strings.TrimLeft(text, blanks) == "" }
