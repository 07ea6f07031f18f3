package patches

import (
	"bytes"
	"slices"
)

// splicer builds a patched file from the top down.
type splicer struct {
	text   *indexedText
	out    []byte
	copied int // lines of text that are dealt with; no later hunk may change them
	offset int // how far the last hunk was from its own line
	growth int // lines added so far, less those removed
}

func (s *splicer) copyUpTo(line int) {
	if line > s.copied {
		s.out = appendText(s.out, s.text.span(s.copied, line))
		s.copied = line
	}
}

// replace puts lines in place of those from first up to end.
func (s *splicer) replace(first, end int, lines [][]byte) {
	s.copyUpTo(first)
	s.out = appendText(s.out, lines...)
	s.copied = end
	s.growth += len(lines) - (end - first)
}

// applyHunks returns data with every hunk that fits, and records each outcome in r.
func (a *applier) applyHunks(f *File, data []byte, r *FileResult) []byte {
	if len(f.Hunks) == 0 {
		a.allPresent = false
		return data
	}
	a.text.index(data)
	s := splicer{text: &a.text, out: make([]byte, 0, len(data)+len(f.Text))}
	for i := range f.Hunks {
		a.hunk.load(&f.Hunks[i], f.CRLF && !a.Binary)
		a.hunks++
		h := &r.Hunks[i]
		at := a.place(&s, h, r.surprise == createsExisting)
		h.Line = at + 1 + s.growth
		switch {
		case h.Status == Applied:
			a.allPresent = a.allPresent && a.looksPresent(h.Offset)
			for _, e := range a.hunk.edits {
				s.replace(at+e.Old, at+e.OldEnd, a.hunk.new[e.New:e.NewEnd])
			}
		case a.Merge != NoMerge && !a.refuseAll:
			a.mergeHunk(&s, h, len(f.Hunks))
		default:
			if h.Status == Failed && !a.verdictOnly {
				a.explain(&s, h, len(f.Hunks))
			}
			a.reject(f, r, s.growth)
		}
	}
	s.copyUpTo(a.text.count())
	return s.out
}

// looksPresent reports whether a hunk that fits at the given offset seems to have been applied before:
// its result stands at its own line, and is the better evidence for being nearer or longer.
func (a *applier) looksPresent(offset int) bool {
	h := &a.hunk
	if len(h.new) == 0 || offset == 0 && len(h.new) <= len(h.old) || !a.matches(h.new, h.newAt) {
		return false
	}
	hasText := func(line []byte) bool { return len(bytes.TrimSpace(line)) > 0 }
	return slices.ContainsFunc(h.edits, func(e Edit) bool {
		return slices.ContainsFunc(h.new[e.New:e.NewEnd], hasText) || slices.ContainsFunc(h.old[e.Old:e.OldEnd], hasText)
	})
}
