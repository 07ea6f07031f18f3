package patches

import (
	"bytes"
	"slices"
)

// splicer applies the hunks of one diff, and builds the patched file from the top down.
type splicer struct {
	*applier
	file   *File // reversed, if the options say so
	result *FileResult

	out    [][]byte // the pieces of the patched file; none is empty
	copied int      // lines of text that are dealt with; no later hunk may change them
	offset int      // how far the last hunk was from its own line
	growth int      // lines added so far, less those removed
}

// add appends whole lines to the patched file, first ending a line that lacks its newline.
func (s *splicer) add(piece []byte) {
	if len(piece) == 0 {
		return
	}
	if len(s.out) > 0 && unterminated(s.out[len(s.out)-1]) {
		s.out = append(s.out, newline)
	}
	s.out = append(s.out, piece)
}

func (s *splicer) copyUpTo(line int) {
	if line > s.copied {
		s.add(s.text.span(s.copied, line))
		s.copied = line
	}
}

// replace puts lines in place of those from first up to end.
func (s *splicer) replace(first, end int, lines [][]byte) {
	s.copyUpTo(first)
	s.add(bytes.Join(lines, nil))
	s.copied = end
	s.growth += len(lines) - (end - first)
}

// applyHunks makes s.out of data and every hunk that fits, and records each outcome in the result.
func (s *splicer) applyHunks(data []byte) {
	if len(s.file.Hunks) == 0 {
		s.allPresent = false
		s.add(data)
		return
	}
	s.text.index(data)
	for i := range s.file.Hunks {
		s.hunk.load(&s.file.Hunks[i], s.file.CRLF && !s.Binary)
		h := &s.result.Hunks[i]
		at := s.place(h)
		h.Line = at + 1 + s.growth
		switch {
		case h.Status == Applied:
			s.allPresent = s.allPresent && s.looksPresent(h.Offset)
			for _, e := range s.hunk.edits {
				s.replace(at+e.Old, at+e.OldEnd, s.hunk.new[e.New:e.NewEnd])
			}
		case s.Merge != NoMerge && !s.refuseAll:
			s.mergeHunk(h)
		case !s.verdictOnly:
			if h.Status == Failed {
				s.explain(h)
			}
			s.reject()
		}
	}
	s.copyUpTo(s.text.count)
}

func (s *splicer) skipHunks() {
	for i := range s.file.Hunks {
		s.result.Hunks[i].Status = Skipped
		if s.result.Problem == WrongType {
			s.hunk.load(&s.file.Hunks[i], s.file.CRLF && !s.Binary)
			s.reject()
		}
	}
}

// reject adds the current hunk to the file's rejects, moved by what earlier hunks added.
func (s *splicer) reject() {
	r, asContext := s.result, s.file.Context && !s.UnifiedRejects
	if r.Rejects == nil {
		r.Rejects = rejectHead(s.file, s.Strip, asContext)
	}
	s.hunk.oldAt, s.hunk.newAt = s.hunk.oldAt+s.growth, s.hunk.newAt+s.growth
	if asContext {
		r.Rejects = s.hunk.appendContext(r.Rejects, true)
	} else {
		r.Rejects = s.hunk.appendUnified(r.Rejects)
	}
}

// looksPresent reports whether a hunk that fits at the given offset seems to have been applied before:
// its result stands at its own line, and is the better evidence for being nearer or longer.
func (s *splicer) looksPresent(offset int) bool {
	h := &s.hunk
	if len(h.new) == 0 || offset == 0 && len(h.new) <= len(h.old) || !s.matches(h.new, h.newAt) {
		return false
	}
	hasText := func(line []byte) bool { return len(bytes.TrimSpace(line)) > 0 }
	return slices.ContainsFunc(h.edits, func(e Edit) bool {
		return slices.ContainsFunc(h.new[e.New:e.NewEnd], hasText) || slices.ContainsFunc(h.old[e.Old:e.OldEnd], hasText)
	})
}
