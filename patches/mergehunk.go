package patches

// mergeNote is one part of a merged hunk, in the words of GNU patch.
type mergeNote struct {
	what string
	span Span // in the patched file
}

// mergeHunk merges the current hunk into the text that is most like its old side.
// A hunk that fits several places with fuzz, or whose lines occur nowhere, is one conflict at its own line.
func (s *splicer) mergeHunk(h *HunkResult) {
	base, theirs := s.hunk.old, s.hunk.new
	span := s.closest(min(s.copied, s.text.count))
	first := span.Line - 1
	var regions []region
	ours := SplitLines(s.text.span(max(first, 0), max(first, 0)+span.Count))
	if span.Count == 0 || !s.Guess && s.fitsSeveralPlaces() {
		first, ours = max(s.copied, min(s.hunk.oldAt+s.offset, s.text.count)), nil
		regions = []region{{kind: conflict, base: lineRange{0, len(base)}, theirs: lineRange{0, len(theirs)}}}
	} else {
		regions = mergeRegions(Edits(base, ours), s.hunk.edits, ours, theirs)
		s.offset = first - s.hunk.oldAt
	}
	h.Status = Merged
	m := merger{base: base, ours: ours, theirs: theirs, MergeOptions: MergeOptions{Diff3: s.Merge == MergeDiff3}}
	for _, r := range regions {
		what, lines := "merged", r.theirs.of(theirs)
		switch r.kind {
		case oursChanged:
			continue
		case bothAgree:
			what = "already applied"
		case conflict:
			r = m.trimmed(r)
			what, lines, h.Status = "NOT MERGED", SplitLines(m.appendConflict(nil, r)), Conflicted
		}
		h.merges = append(h.merges, mergeNote{what, Span{first + r.ours.first + s.growth + 1, len(lines)}})
		s.replace(first+r.ours.first, first+r.ours.end, lines)
	}
}

// fitsSeveralPlaces reports whether the least fuzz that places the current hunk leaves a choice.
func (s *splicer) fitsSeveralPlaces() bool {
	leading, trailing := s.hunk.context()
	for fuzz := 1; fuzz < max(leading, trailing); fuzz++ {
		if places := s.find(pattern{s.hunk.old, s.hunk.oldAt, leading, trailing}, fuzz, 2); len(places) > 0 {
			return len(places) > 1
		}
	}
	return false
}
