package repair

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/memo"
)

// style is a belief about what was done to the added lines.
type style struct {
	tabs      tabRule // the zero rule: tabs were kept
	allTabs   bool    // every run of spaces that can have been tabs was; otherwise the file's habits decide
	collapsed bool
	ending    string // that every line had; if empty, the ending of the lines nearby, or else the one received
	endsLost  bool   // the endings received say nothing
}

// choice picks, for each part of an added line's white space, one of its spellings. Zero is the likeliest.
type choice [3]uint8

const (
	indentPart = iota
	gapPart
	tailPart
)

// habits is how a file, or a hunk of it, uses white space.
type habits struct {
	indents      []string
	innerTabs    bool
	innerSpaces  bool
	crlf, lf     bool
	removedLines []string
}

func habitsOf(lines []string) habits {
	var h habits
	for _, l := range lines {
		h.crlf = h.crlf || strings.HasSuffix(l, "\r\n")
		h.lf = h.lf || strings.HasSuffix(l, "\n") && !strings.HasSuffix(l, "\r\n")
		body := strings.Trim(l, blanks)
		if body == "" {
			continue
		}
		if indent := indentOf(l); len(h.indents) < 200 && !slices.Contains(h.indents, indent) {
			h.indents = append(h.indents, indent)
		}
		h.innerTabs = h.innerTabs || strings.Contains(body, "\t")
		h.innerSpaces = h.innerSpaces || strings.Contains(body, "  ")
	}
	return h
}

// unit is one level of indentation.
func (h habits) unit() string {
	if slices.Contains(h.indents, "\t") && !slices.Contains(h.indents, "    ") {
		return "\t"
	}
	if slices.Contains(h.indents, "  ") {
		return "  "
	}
	return "    "
}

// onlyTabs reports whether lines are indented with tabs, and never with as many spaces as a tab becomes.
func (h habits) onlyTabs() bool {
	return slices.Contains(h.indents, "\t") &&
		!slices.ContainsFunc(h.indents, func(indent string) bool { return strings.HasPrefix(indent, "    ") })
}

// speller undoes a style's damage in the added lines of one hunk.
type speller struct {
	style
	file, near habits
	previous   string // the last line of the new side that is not blank
	doubt      string // why some line's likeliest spelling is only a guess
}

// spell returns an added line as it was sent, by the given choices.
func (s *speller) spell(received string, c choice) string {
	text, ended := strings.CutSuffix(received, "\n")
	text, carriageReturn := strings.CutSuffix(text, "\r")
	indent := indentOf(text)
	body := strings.TrimRight(text[len(indent):], " \t")
	tail := text[len(indent)+len(body):]
	switch {
	case s.collapsed && body != "":
		indent, body = s.reindent(indent, body, c[indentPart]), widenGaps(body, c[gapPart])
		if (s.near.innerTabs || s.near.innerSpaces) && strings.Contains(body, " ") {
			s.doubt = cmp.Or(s.doubt, "the width of the gaps inside the added lines is lost")
		}
	case s.tabs.width > 0:
		indent, body = s.retabIndent(indent, c[indentPart]), s.retabGaps(1+len(indent), body, c[gapPart])
	}
	if c[tailPart] > 0 {
		tail = [tailChoices]string{"", " ", "  ", "\t", indentOf(s.previous), "    "}[c[tailPart]]
	}
	if !ended {
		return indent + body + tail
	}
	return indent + body + tail + s.lineEnding(carriageReturn)
}

func (s *speller) lineEnding(carriageReturn bool) string {
	if s.ending != "" {
		return s.ending
	}
	for _, h := range []habits{s.near, s.file} {
		if s.endsLost && (h.crlf || h.lf) {
			carriageReturn = h.crlf
			if h.crlf && h.lf {
				s.doubt = "the file mixes line endings"
			}
			break
		}
	}
	if carriageReturn {
		return "\r\n"
	}
	return "\n"
}

const (
	indentChoices = 17
	gapChoices    = 5
	tailChoices   = 6
)

// choices counts the spellings of each part of an added line.
func (s style) choices(received string) choice {
	counts := choice{1, 1, tailChoices}
	indent, body := indentOf(received), strings.Trim(received, blanks)
	switch {
	case s.collapsed:
		if indent != "" && body != "" {
			counts[indentPart] = indentChoices
		}
		if widenGaps(body, 1) != body {
			counts[gapPart] = gapChoices
		}
	case s.tabs.width > 0:
		if len(indent) >= s.tabs.span(1) {
			counts[indentPart] = 2
		}
		if s.tabs.contractGaps(1+len(indent), body, 1) != body {
			counts[gapPart] = 3
		}
	}
	return counts
}

// reindent guesses an indentation of which only one space is left, mostly from the line before.
func (s *speller) reindent(indent, body string, choice uint8) string {
	if indent == "" {
		return ""
	}
	s.doubt = "the indentation of the added lines is lost"
	unit, before := s.file.unit(), indentOf(s.previous)
	outer := strings.TrimSuffix(before, unit)
	last := strings.TrimRight(s.previous, blanks)
	likeliest := before
	switch opens, closes := strings.HasSuffix(last, "{") || strings.HasSuffix(last, ":"), body[0] == '}'; {
	case opens && !closes:
		likeliest += unit
	case closes && !opens:
		likeliest = outer
	case strings.HasPrefix(last[len(before):], "/*") && body[0] == '*':
		likeliest += " "
	case last[len(before):] == "*/":
		likeliest = strings.TrimSuffix(before, " ")
	}
	word, _, _ := strings.Cut(body, " ")
	startsAlike := func(l string) bool { return strings.HasPrefix(l[len(indentOf(l)):], word) }
	if at := slices.IndexFunc(s.near.removedLines, startsAlike); at >= 0 && len(word) > 1 {
		likeliest = indentOf(s.near.removedLines[at])
	}
	aligned := before + strings.Repeat(" ", max(0, strings.LastIndexByte(last, '(')+1-len(before)))
	return cmp.Or([indentChoices]string{likeliest, before, before + unit, outer, strings.TrimSuffix(outer, unit),
		before + unit + unit, aligned, " ", "  ", "   ", "    ", "      ", "        ",
		"            ", "\t", "\t\t", "\t\t\t"}[choice], unit)
}

// wideGap finds the places where people put more than one space: before a comment, and after a sentence.
var wideGap = memo.Regexp(`( )(?://|/\*|#|\\$)|\.( )`)

func widenGaps(body string, choice uint8) string {
	if choice == 0 {
		return body
	}
	gap := [gapChoices]string{" ", "  ", "\t", "   ", "    "}[choice]
	return wideGap().ReplaceAllStringFunc(body, func(found string) string { return strings.Replace(found, " ", gap, 1) })
}

// retabIndent finds the indentation in use nearby, or else in the file, that the damage turns into the one received.
func (s *speller) retabIndent(received string, choice uint8) string {
	tabbed := s.tabs.contract(1, len(received))
	if !strings.Contains(tabbed, "\t") {
		return received
	}
	likeliest := tabbed
	if !s.allTabs {
		likeliest = s.habitualIndent(received, tabbed)
	}
	switch {
	case choice == 0:
		return likeliest
	case likeliest == received:
		return tabbed
	}
	return received
}

func (s *speller) habitualIndent(received, tabbed string) string {
	const mixed = "the added lines may have been indented with tabs or with spaces"
	alike := slices.DeleteFunc(slices.Concat(s.near.indents, s.file.indents), func(indent string) bool {
		return s.tabs.expand("+"+indent) != "+"+received
	})
	if len(alike) > 0 {
		if len(slices.Compact(alike)) > 1 {
			s.doubt = mixed
		}
		return alike[0]
	}
	usesTabs := slices.ContainsFunc(s.file.indents, func(indent string) bool { return strings.Contains(indent, "\t") })
	usesSpaces := slices.ContainsFunc(s.file.indents, func(indent string) bool {
		return strings.Count(indent, " ") >= s.tabs.span(1)
	})
	if usesTabs == usesSpaces {
		s.doubt = mixed
	}
	if usesTabs {
		return tabbed
	}
	return received
}

// retabGaps decides whether the runs of spaces inside a line, which starts at the column, were tabs.
func (s *speller) retabGaps(column int, body string, choice uint8) string {
	tabbed := s.tabs.contractGaps(column, body, 2)
	if tabbed != body && (s.file.innerTabs && (s.near.innerSpaces || !s.near.innerTabs) || len(s.file.indents) == 0) {
		s.doubt = "the gaps inside the added lines may have been tabs or spaces"
	}
	if choice == 2 {
		return s.tabs.contractGaps(column, body, 1)
	}
	if (s.allTabs || s.near.innerTabs) == (choice == 0) {
		return tabbed
	}
	return body
}

// contractGaps puts tabs for each run of at least so many spaces that tabs alone can have made.
func (r tabRule) contractGaps(column int, body string, shortest int) string {
	var out strings.Builder
	for at := 0; at < len(body); {
		run := len(body[at:]) - len(strings.TrimLeft(body[at:], " "))
		if tabs := r.contract(column+at, run); run >= shortest && r.width > 1 && !strings.HasSuffix(tabs, " ") {
			out.WriteString(tabs)
		} else {
			out.WriteString(body[at : at+max(run, 1)])
		}
		at += max(run, 1)
	}
	return out.String()
}
