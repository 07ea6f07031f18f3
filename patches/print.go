package patches

import (
	"cmp"
	"fmt"
	"strconv"
)

func (s *sides) appendUnified(out []byte) []byte {
	out = s.appendHeading(appendRanges(out, s.oldAt, len(s.old), s.newAt, len(s.new)))
	done := 0
	for _, e := range s.edits {
		out = appendMarked(out, " ", s.old[done:e.Old]...)
		out = appendMarked(out, "-", s.old[e.Old:e.OldEnd]...)
		out = appendMarked(out, "+", s.new[e.New:e.NewEnd]...)
		done = e.OldEnd
	}
	return appendMarked(out, " ", s.old[done:]...)
}

func appendRanges(out []byte, oldAt, oldCount, newAt, newCount int) []byte {
	return fmt.Appendf(out, "@@ -%s +%s @@", unifiedRange(oldAt, oldCount), unifiedRange(newAt, newCount))
}

func unifiedRange(at, count int) string {
	if count == 1 {
		return strconv.Itoa(at + 1)
	}
	return fmt.Sprintf("%d,%d", at+min(count, 1), count)
}

func (s *sides) appendHeading(out []byte) []byte {
	if s.heading != "" {
		out = append(append(out, ' '), s.heading...)
	}
	return append(out, '\n')
}

func appendMarked(out []byte, mark string, lines ...[]byte) []byte {
	for _, line := range lines {
		out = append(append(out, mark...), line...)
		if unterminated(out) {
			out = append(out, "\n\\ No newline at end of file\n"...)
		}
	}
	return out
}

// appendContext prints the hunk as diff -c does, which leaves out a side that has only context.
// A reject shows both sides.
func (s *sides) appendContext(out []byte, bothSides bool) []byte {
	out = s.appendHeading(append(out, "***************"...))
	out = fmt.Appendf(out, "*** %s ****\n", contextRange(s.oldAt, len(s.old)))
	if bothSides || s.removes() {
		out = appendContextSide(out, "- ", s.old, s.edits)
	}
	out = fmt.Appendf(out, "--- %s ----\n", contextRange(s.newAt, len(s.new)))
	var back sides
	for _, e := range s.edits {
		back.edits = append(back.edits, Edit{e.New, e.NewEnd, e.Old, e.OldEnd})
	}
	if bothSides || back.removes() {
		out = appendContextSide(out, "+ ", s.new, back.edits)
	}
	return out
}

func contextRange(at, count int) string {
	if count <= 1 {
		return strconv.Itoa(at + count)
	}
	return fmt.Sprintf("%d,%d", at+1, at+count)
}

// appendContextSide prints the old side of edits, with the given mark on lines that nothing replaces.
func appendContextSide(out []byte, alone string, lines [][]byte, edits []Edit) []byte {
	done := 0
	for _, e := range edits {
		mark := "! "
		if e.New == e.NewEnd {
			mark = alone
		}
		out = appendMarked(appendMarked(out, "  ", lines[done:e.Old]...), mark, lines[e.Old:e.OldEnd]...)
		done = e.OldEnd
	}
	return appendMarked(out, "  ", lines[done:]...)
}

func rejectHead(f *File, strip int, asContext bool) (out []byte) {
	if name := stripName(f.IndexName, strip); name != "" && f.OldName == "" && f.NewName == "" {
		out = fmt.Appendf(out, "Index: %s\n", name)
	}
	oldMark, newMark := "---", "+++"
	if asContext {
		oldMark, newMark = "***", "---"
	}
	oldName, newName := f.Names(strip)
	out = fmt.Appendf(out, "%s %s%s\n", oldMark, cmp.Or(oldName, devNull), f.oldStamp)
	return fmt.Appendf(out, "%s %s%s\n", newMark, cmp.Or(newName, devNull), f.newStamp)
}
