package patches

import (
	"bytes"
	"slices"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// contextSeparator opens each hunk of a context diff. GNU diff writes more stars, and GNU patch asks for these.
const contextSeparator = "********"

// markedLine is a line of one side of a context hunk.
type markedLine struct {
	mark byte // ' ', '-', '+' or '!'
	text []byte
}

// contextSide is one half of a context hunk. Its lines are left out when it has only context.
type contextSide struct {
	first, last int32 // last is -1 if the range is one number
	lines       []markedLine
}

func (p *parser) atContextHunk() bool {
	if !p.startsWith(contextSeparator) {
		return false
	}
	rest, ok := cutPrefix(p.data[p.at+len(p.peek()):], "*** ")
	_, _, isNumber := readNumber(rest)
	return ok && isNumber
}

// readContext reads one hunk of a context diff and converts it to unified form.
func (p *parser) readContext() (Hunk, error) {
	line := p.peek()
	h := Hunk{Line: p.line}
	h.Section = string(bytes.TrimPrefix(bytes.TrimLeft(trimEOL(line), "*"), []byte{' '}))
	p.skip(line)
	before, err := p.readContextSide("*** ", '-', true)
	if err != nil {
		return h, err
	}
	needed := before.lines == nil || slices.ContainsFunc(before.lines, func(l markedLine) bool { return l.mark == '!' })
	after, err := p.readContextSide("--- ", '+', needed || p.newSideAdds())
	if err != nil {
		return h, err
	}
	if before.lines == nil {
		before.lines = after.context()
	} else if after.lines == nil {
		after.lines = before.context()
	}
	h.OrigStartLine, h.OrigLines = before.first, int32(len(before.lines))
	h.NewStartLine, h.NewLines = after.first, int32(len(after.lines))
	p.text.begin(h)
	if !before.countsAgree() || !after.countsAgree() || !p.text.interleave(before.lines, after.lines) {
		const message = "the two halves of this context hunk do not agree with each other or with their ranges"
		return h, p.errorf(h.Line, tagMalformed, message).Remedyf("get an undamaged copy of the patch")
	}
	return p.text.parse(h)
}

// newSideAdds looks past the range line at the cursor for an added line, to tell an omitted new
// side from prose that follows the hunk.
func (p *parser) newSideAdds() bool {
	for line := range bytes.Lines(p.data[p.at+len(p.peek()):]) {
		if l, ok := readMarkedLine(line, '+'); !ok || l.mark != ' ' {
			return ok
		}
	}
	return false
}

func (p *parser) readContextSide(opening string, change byte, mayHaveLines bool) (side contextSide, err error) {
	line := p.peek()
	rest, ok := cutPrefix(line, opening)
	if ok {
		side.first, side.last, _, ok = readPair(rest, -1)
	}
	if !ok {
		return side, p.malformed("a range of the form %s1,3 was expected", opening)
	}
	p.skip(line)
	for left := max(1, side.last-side.first+1); mayHaveLines && left > 0; left-- {
		l, ok := readMarkedLine(p.peek(), change)
		if !ok {
			break
		}
		p.skip(p.peek())
		side.lines = append(side.lines, markedLine{l.mark, p.endSide(l.text, left-1)})
		p.skipNewlineMarker()
	}
	return side, nil
}

// readMarkedLine reads a mark, a space or tab, and the text. As in GNU patch, the blank after the mark may be missing.
func readMarkedLine(line []byte, change byte) (markedLine, bool) {
	if len(line) == 0 || plaintext.HasAnyPrefix(line, "--", "+++ ") {
		return markedLine{}, false
	}
	if unterminated(line) {
		line = slices.Concat(line, newline)
	}
	if lostItsSpace(line[0]) {
		return markedLine{' ', line}, true
	}
	mark, text := line[0], line[1:]
	if plaintext.HasAnyPrefix(text, " ", "\t") {
		text = text[1:]
	}
	return markedLine{mark, text}, mark == ' ' || mark == '!' || mark == change
}

func (s contextSide) context() []markedLine {
	return lists.Filter(s.lines, func(l markedLine) bool { return l.mark == ' ' })
}

func (s contextSide) countsAgree() bool {
	if s.last < 0 {
		return len(s.lines) <= 1
	}
	return len(s.lines) == int(s.last-s.first+1)
}

// interleave makes one text of both halves. It fails if they have unequal context, or nothing changes.
func (t *hunkText) interleave(before, after []markedLine) bool {
	for len(before)+len(after) > 0 {
		switch {
		case len(before) > 0 && before[0].mark != ' ':
			t.add("-", before[0].text)
			before = before[1:]
		case len(after) > 0 && after[0].mark != ' ':
			t.add("+", after[0].text)
			after = after[1:]
		case len(before) > 0 && len(after) > 0:
			t.addContext(before[0].text, after[0].text)
			before, after = before[1:], after[1:]
		default:
			return false
		}
	}
	return t.changes
}
