package patches

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"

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
			at += len(line)
			if at == int(h.OrigNoNewlineAt) {
				line = line[:len(line)-1]
			}
			if !yield(line[0], line[1:]) {
				return
			}
		}
	}
}

// reversed returns the hunk that undoes h.
func (h Hunk) reversed() Hunk {
	back, err := diff.ReverseFileDiff(&diff.FileDiff{Hunks: []*diff.Hunk{&h.Hunk}})
	if err != nil {
		panic(err) // go-diff can reverse every hunk that it has parsed from a hunkText
	}
	return Hunk{*back.Hunks[0], h.Line}
}

// ParseRange reads a line of the form "@@ -a,b +c,d @@ heading" into a hunk without a body.
// It allows the missing blanks and at signs that GNU patch does, and go-diff does not.
func ParseRange(line []byte) (h diff.Hunk, ok bool) {
	rest, ok := cutPrefix(line, "@@ -")
	if !ok {
		return h, false
	}
	var oldOK, newOK bool
	h.OrigStartLine, h.OrigLines, rest, oldOK = readPair(rest, 1)
	rest, hasPlus := cutPrefix(bytes.TrimLeft(rest, " "), "+")
	h.NewStartLine, h.NewLines, rest, newOK = readPair(rest, 1)
	rest, closed := cutPrefix(bytes.TrimLeft(rest, " "), "@")
	h.Section = strings.TrimPrefix(strings.TrimPrefix(string(trimEOL(rest)), "@"), " ")
	return h, oldOK && hasPlus && newOK && closed
}

// readPair reads "a,b", or "a" alone, for which b is the given default.
func readPair(text []byte, missing int32) (a, b int32, rest []byte, ok bool) {
	a, rest, ok = readNumber(text)
	if after, comma := cutPrefix(rest, ","); ok && comma {
		b, rest, ok = readNumber(after)
		return a, b, rest, ok
	}
	return a, missing, rest, ok
}

// readNumber takes only numbers that can be added to each other.
func readNumber(text []byte) (n int32, rest []byte, ok bool) {
	rest = bytes.TrimLeft(text, "0123456789")
	value, err := strconv.ParseUint(string(text[:len(text)-len(rest)]), 10, 30)
	return int32(value), rest, err == nil
}

// Sides returns the lines that hunk i of f expects and those that it leaves, as [Apply] sees them with
// these options, and the line at which it expects them.
func (f *File) Sides(i int, o Options) (before, after [][]byte, line int) {
	h := f.Hunks[i]
	if o.Reverse {
		h = h.reversed()
	}
	var s sides
	s.load(&h, f.CRLF && !o.Binary)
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
func (s *sides) load(h *Hunk, stripCR bool) {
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
		changing = mark != ' '
		if changing {
			e := &s.edits[len(s.edits)-1]
			e.OldEnd, e.NewEnd = len(s.old), len(s.new)
		}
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
