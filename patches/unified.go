package patches

// go-diff parses hunks, but does not go by their counts, and so would take a mail's signature for a removed line.
// This file finds where each hunk ends, and mends what GNU patch tolerates, before go-diff sees it.

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/sourcegraph/go-diff/diff"
)

// maxChopped is how many blank context lines may be missing at the end of a patch, as in GNU patch.
const maxChopped = 3

// hunkText is a unified hunk in the form that diff writes. One serves for many hunks in turn.
type hunkText struct {
	lines   []byte
	last    []byte // an added line without a newline, which go-diff takes only at the end
	changes bool
	reader  bufio.Reader
}

var hunkTexts = sync.Pool{New: func() any { return new(hunkText) }}

// begin starts the text of h, which has its ranges.
func (t *hunkText) begin(h Hunk) {
	t.lines = fmt.Appendf(t.lines[:0], "@@ -%d,%d +%d,%d @@\n", h.OrigStartLine, h.OrigLines, h.NewStartLine, h.NewLines)
	t.last, t.changes = nil, false
}

// add appends a line. Only the last of a side may lack its newline.
func (t *hunkText) add(mark string, line []byte) {
	t.changes = t.changes || mark != " "
	if mark == "+" && !bytes.HasSuffix(line, newline) {
		t.last = appendMarked(nil, mark, line)
	} else {
		t.lines = appendMarked(t.lines, mark, line)
	}
}

// addContext appends a line that both sides have. If it lacks its newline on one of them, it is a change.
func (t *hunkText) addContext(before, after []byte) {
	if bytes.HasSuffix(before, newline) == bytes.HasSuffix(after, newline) {
		t.add(" ", before)
	} else {
		t.add("-", before)
		t.add("+", after)
	}
}

// parse returns h with the text as its body.
func (t *hunkText) parse(h Hunk) (Hunk, error) {
	t.reader.Reset(bytes.NewReader(append(t.lines, t.last...)))
	parsed, err := diff.NewHunksReaderOptions(&t.reader, diff.ParseOptions{KeepCR: true}).ReadHunk()
	if err != nil {
		return h, err
	}
	parsed.Section = h.Section // with the blanks that go-diff trims
	return Hunk{*parsed, h.Line}, nil
}

// readUnified reads one hunk by its counts.
func (p *parser) readUnified() (Hunk, error) {
	ranges, ok := ParseRange(p.peek())
	if !ok {
		return Hunk{}, p.malformed("this is not a range of the form @@ -1,2 +1,3 @@")
	}
	h := Hunk{Hunk: ranges, Line: p.line}
	p.skip(p.peek())
	text := p.text
	text.begin(h)
	oldLeft, newLeft := h.OrigLines, h.NewLines
	for (oldLeft > 0 || newLeft > 0) && p.at < len(p.data) {
		mark := p.data[p.at]
		switch {
		case mark == '-' && oldLeft > 0:
			oldLeft--
			text.add("-", p.endSide(p.take()[1:], oldLeft))
		case mark == '+' && newLeft > 0:
			newLeft--
			text.add("+", p.endSide(p.take()[1:], newLeft))
		case (mark == ' ' || lostItsSpace(mark)) && oldLeft > 0 && newLeft > 0:
			oldLeft, newLeft = oldLeft-1, newLeft-1
			line, _ := cutPrefix(p.take(), " ")
			text.addContext(p.endSide(line, oldLeft), p.endSide(line, newLeft))
		default:
			return h, p.malformed("the hunk at line %d needs %d more old and %d more new lines", h.Line, oldLeft, newLeft)
		}
		if oldLeft == 0 && mark != '+' || newLeft == 0 && mark != '-' {
			p.skipNewlineMarker()
		}
	}
	switch {
	case oldLeft != newLeft || oldLeft > maxChopped:
		const message = "unexpected end of file in patch: this hunk needs %d more old and %d more new lines"
		return h, p.errorf(h.Line, tagMalformed, message, oldLeft, newLeft).
			Remedyf("get the whole patch, or correct the hunk's counts")
	case !text.changes:
		return h, p.errorf(h.Line, tagMalformed, "this hunk changes nothing").Remedyf("remove it")
	case unterminated(p.data[:p.at]):
		const message = "the patch's last line has no newline, which GNU patch may misread"
		p.warn(p.line-1, finding.Warnf(finding.TagPatchEndsMidLine, message).Remedyf("add the newline, or refresh the patch"))
	}
	for range oldLeft {
		text.add(" ", newline)
	}
	return text.parse(h)
}

// lostItsSpace reports whether a line that starts with c is context whose leading space an editor or mailer removed.
func lostItsSpace(c byte) bool { return c == '\n' || c == '\t' || c == '\r' }

// take passes the line at the cursor. It returns it with a line ending, even if the patch stops short of one.
func (p *parser) take() []byte {
	line := p.peek()
	p.skip(line)
	if unterminated(line) {
		return slices.Concat(line, []byte(choice(endsInCRLF(p.head.plus), "\r\n", "\n")))
	}
	return line
}

// endSide takes the newline off a side's last line, if "\ No newline at end of file" follows in any language.
func (p *parser) endSide(line []byte, left int32) []byte {
	if left == 0 && p.startsWith(`\`) {
		return line[:len(line)-1]
	}
	return line
}

func (p *parser) skipNewlineMarker() {
	if p.startsWith(`\`) {
		p.skip(p.peek())
	}
}

// malformed reports the line at the cursor, in GNU patch's words and then with the reason.
func (p *parser) malformed(reason string, args ...any) error {
	return p.errorf(p.line, tagMalformed, "malformed patch: %.200s\n%s", trimEOL(p.peek()), fmt.Sprintf(reason, args...)).
		Remedyf("correct the line or the hunk's counts; gpudeb pick repairs a patch that mail or a web page damaged")
}
