package patches

import (
	"bytes"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
)

// maxChopped is how many blank context lines may be missing at the end of a patch, as in GNU patch.
const maxChopped = 3

// readUnified reads one hunk by its counts. The body shares the patch's memory unless it must differ.
func (p *parser) readUnified() (Hunk, error) {
	line := p.peek()
	ranges, ok := ParseRange(line)
	if !ok {
		return Hunk{}, p.malformed(line, "this is not a range of the form @@ -1,2 +1,3 @@")
	}
	h := Hunk{Hunk: ranges, Line: p.line}
	p.skip(line)
	start, oldLeft, newLeft := p.at, h.OrigLines, h.NewLines
	changes, marked := false, false
	for (oldLeft > 0 || newLeft > 0) && p.at < len(p.data) {
		line = p.peek()
		switch c := line[0]; {
		case c == '-' && oldLeft > 0:
			oldLeft, changes = oldLeft-1, true
		case c == '+' && newLeft > 0:
			newLeft, changes = newLeft-1, true
		case (c == ' ' || lostItsSpace(c)) && oldLeft > 0 && newLeft > 0:
			oldLeft, newLeft = oldLeft-1, newLeft-1
		default:
			return h, p.malformed(line, "the hunk at line %d needs %d more old and %d more new lines", h.Line, oldLeft, newLeft)
		}
		p.skip(line)
		endsSide := oldLeft == 0 && line[0] != '+' || newLeft == 0 && line[0] != '-'
		if endsSide && p.startsWith(`\`) {
			p.skip(p.peek())
			marked = true
		}
	}
	switch {
	case oldLeft != newLeft || oldLeft > maxChopped:
		return h, p.errorf(h.Line, "malformed-patch", "unexpected end of file in patch: this hunk needs %d more old and %d more new lines", oldLeft, newLeft).
			Remedyf("get the whole patch, or correct the hunk's counts")
	case !changes:
		return h, p.errorf(h.Line, "malformed-patch", "this hunk changes nothing").Remedyf("remove it")
	}
	h.Body = p.cut(start, p.at)
	if unterminated(h.Body) {
		p.warn(p.line-1, finding.Warnf(finding.TagPatchEndsMidLine, "the patch's last line has no newline, which GNU patch may misread").
			Remedyf("add the newline, or refresh the patch"))
		h.Body = append(h.Body, p.head.lineEnding()...)
	}
	if oldLeft > 0 {
		h.Body = append(h.Body, bytes.Repeat(newline, int(oldLeft))...)
	}
	if marked {
		h.dropNewlineMarkers()
	}
	return h, nil
}

func (h *head) lineEnding() string {
	if endsInCRLF(h.plus) {
		return "\r\n"
	}
	return "\n"
}

// dropNewlineMarkers rewrites a body that has "\ No newline at end of file" lines, in any language.
func (h *Hunk) dropNewlineMarkers() {
	lines := SplitLines(h.Body)
	h.Body = make([]byte, 0, len(h.Body))
	for i, line := range lines {
		if line[0] == '\\' {
			continue
		}
		if lostItsSpace(line[0]) {
			line = slices.Concat([]byte{' '}, line)
		}
		if i+1 < len(lines) && lines[i+1][0] == '\\' {
			line = line[:len(line)-1]
		}
		h.add(line[0], line[1:])
	}
}

// malformed reports the line at the cursor, in GNU patch's words and then with the reason.
func (p *parser) malformed(line []byte, reason string, args ...any) error {
	const longest = 200
	f := p.errorf(p.line, "malformed-patch", reason, args...)
	f.Message = "malformed patch: " + string(trimEOL(line[:min(len(line), longest)])) + "\n" + f.Message
	return f.Remedyf("correct the line or the hunk's counts; gpudeb pick repairs a patch that mail or a web page damaged")
}
