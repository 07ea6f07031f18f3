package patches

import (
	"bytes"
	"iter"
	"math"
	"slices"

	"github.com/sourcegraph/go-diff/diff"
)

// Hunk is one run of changes with its context, in go-diff's model.
type Hunk struct {
	diff.Hunk
	Line int // of the hunk's range line in the patch
}

// Lines yields each line's mark (' ', '-' or '+') and its text, which ends in a newline unless the
// file does not.
func (h *Hunk) Lines() iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		for at := 0; at < len(h.Body); {
			line := firstLine(h.Body[at:])
			if at += len(line); at == int(h.OrigNoNewlineAt) {
				line = line[:len(line)-1]
			}
			mark := byte(' ')
			if len(line) > 0 && !lostItsSpace(line[0]) {
				mark, line = line[0], line[1:]
			}
			if !yield(mark, line) {
				return
			}
		}
	}
}

// lostItsSpace reports whether a hunk line that starts with c is context whose leading space an
// editor or mailer removed.
func lostItsSpace(c byte) bool { return c == '\n' || c == '\t' || c == '\r' }

// add appends a line to the body. A text without a newline must be the last of its side.
func (h *Hunk) add(mark byte, text []byte) {
	if unterminated(h.Body) {
		h.Body = append(h.Body, '\n')
		h.OrigNoNewlineAt = int32(len(h.Body))
	}
	h.Body = append(append(h.Body, mark), text...)
	if mark == '-' && unterminated(h.Body) {
		h.Body = append(h.Body, '\n')
		h.OrigNoNewlineAt = int32(len(h.Body))
	}
}

// ParseRange reads a line of the form "@@ -a,b +c,d @@ heading" into a hunk without a body.
func ParseRange(line []byte) (h diff.Hunk, ok bool) {
	rest, ok := cutPrefix(line, "@@ -")
	if !ok {
		return h, false
	}
	if h.OrigStartLine, h.OrigLines, rest, ok = readPair(rest, 1); !ok {
		return h, false
	}
	if rest, ok = cutPrefix(bytes.TrimLeft(rest, " "), "+"); !ok {
		return h, false
	}
	if h.NewStartLine, h.NewLines, rest, ok = readPair(rest, 1); !ok {
		return h, false
	}
	if rest, ok = cutPrefix(bytes.TrimLeft(rest, " "), "@"); !ok {
		return h, false
	}
	rest, _ = cutPrefix(rest, "@")
	rest, _ = cutPrefix(rest, " ")
	h.Section = string(trimEOL(rest))
	return h, true
}

// readPair reads "a,b", or "a" alone, for which b is the given default.
func readPair(text []byte, missing int32) (a, b int32, rest []byte, ok bool) {
	if a, rest, ok = readNumber(text); !ok {
		return 0, 0, nil, false
	}
	if after, comma := cutPrefix(rest, ","); comma {
		b, rest, ok = readNumber(after)
		return a, b, rest, ok
	}
	return a, missing, rest, true
}

func readNumber(text []byte) (n int32, rest []byte, ok bool) {
	value, i := int64(0), 0
	for ; i < len(text) && '0' <= text[i] && text[i] <= '9'; i++ {
		if value = value*10 + int64(text[i]-'0'); value > math.MaxInt32/2 {
			return 0, nil, false
		}
	}
	return int32(value), text[i:], i > 0
}

// Sides returns the lines that hunk i of f expects and those that it leaves, as [Apply] sees them with
// these options, and the line at which it expects them.
func (f *File) Sides(i int, o Options) (before, after [][]byte, line int) {
	var s sides
	s.load(&f.Hunks[i], o.Reverse, f.CRLF && !o.Binary)
	return s.old, s.new, s.oldAt + 1
}

// sides is a hunk taken apart for applying or printing. Line numbers count from 0.
type sides struct {
	old, new     [][]byte
	oldAt, newAt int
	edits        []Edit // within old and new; never empty for a parsed hunk
	heading      string
}

// load makes s describe h, reusing its memory.
func (s *sides) load(h *Hunk, reverse, stripCR bool) {
	s.old, s.new = slices.Grow(s.old[:0], int(h.OrigLines)), slices.Grow(s.new[:0], int(h.NewLines))
	s.edits, s.heading = s.edits[:0], h.Section
	s.oldAt, s.newAt = firstIndex(h.OrigStartLine, h.OrigLines), firstIndex(h.NewStartLine, h.NewLines)
	changing := false
	for mark, text := range h.Lines() {
		if stripCR {
			text = withoutCR(text)
		}
		if mark != ' ' && !changing {
			s.edits = append(s.edits, Edit{Old: len(s.old), New: len(s.new)})
		}
		if mark != '+' {
			s.old = append(s.old, text)
		}
		if mark != '-' {
			s.new = append(s.new, text)
		}
		if changing = mark != ' '; changing {
			e := &s.edits[len(s.edits)-1]
			e.OldEnd, e.NewEnd = len(s.old), len(s.new)
		}
	}
	if reverse {
		s.reverse()
	}
}

func (s *sides) reverse() {
	s.old, s.new, s.oldAt, s.newAt = s.new, s.old, s.newAt, s.oldAt
	for i, e := range s.edits {
		s.edits[i] = Edit{e.New, e.NewEnd, e.Old, e.OldEnd}
	}
}

// firstIndex converts a range's start: an empty range names the line before it.
func firstIndex(start, count int32) int {
	if count == 0 {
		return int(start)
	}
	return int(start) - 1
}

func withoutCR(text []byte) []byte {
	if endsInCRLF(text) {
		return append(slices.Clip(text[:len(text)-2]), '\n')
	}
	return bytes.TrimSuffix(text, []byte{'\r'})
}

// context returns how many unchanged lines stand before the first change and after the last.
func (s *sides) context() (leading, trailing int) {
	return s.edits[0].Old, len(s.old) - s.edits[len(s.edits)-1].OldEnd
}

func (s *sides) removes() bool {
	return slices.ContainsFunc(s.edits, func(e Edit) bool { return e.Old < e.OldEnd })
}
