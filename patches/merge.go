package patches

import (
	"bytes"
	"slices"
)

// MergeOptions shape a three-way merge.
type MergeOptions struct {
	Ours, Base, Theirs string // labels after the conflict markers
	Diff3              bool   // a conflict shows the base's lines too
}

// Merge3 applies to ours the changes that lead from base to theirs, as git merge-file --diff3 does.
// It returns the result, with markers around each conflict, and the number of conflicts.
func Merge3(base, ours, theirs []byte, o MergeOptions) (merged []byte, conflicts int) {
	switch {
	case bytes.Equal(base, ours):
		return theirs, 0
	case bytes.Equal(base, theirs) || bytes.Equal(ours, theirs):
		return ours, 0
	}
	m := merger{o, SplitLines(base), SplitLines(ours), SplitLines(theirs)}
	merged = make([]byte, 0, len(ours)+max(0, len(theirs)-len(base)))
	copied := 0
	for _, r := range mergeRegions(Edits(m.base, m.ours), Edits(m.base, m.theirs), m.ours, m.theirs) {
		if r.kind != theirsChanged && r.kind != conflict {
			continue
		}
		r = m.trimmed(r)
		merged, copied = AppendLines(merged, m.ours[copied:r.ours.first]...), r.ours.end
		if r.kind == conflict {
			merged, conflicts = m.appendConflict(merged, r), conflicts+1
		} else {
			merged = AppendLines(merged, r.theirs.of(m.theirs)...)
		}
	}
	return AppendLines(merged, m.ours[copied:]...), conflicts
}

type merger struct {
	MergeOptions
	base, ours, theirs [][]byte
}

type lineRange struct{ first, end int }

func (r lineRange) of(lines [][]byte) [][]byte { return lines[r.first:r.end] }

type regionKind int

const (
	oursChanged regionKind = 1 << iota
	theirsChanged
	bothAgree
	conflict = oursChanged | theirsChanged
)

// region is a run of the base that either side changed, with what each side has there.
type region struct {
	kind               regionKind
	base, ours, theirs lineRange
}

// mergeRegions groups the edits of both sides that overlap or touch.
func mergeRegions(ourEdits, theirEdits []Edit, ours, theirs [][]byte) (regions []region) {
	pending := [2][]Edit{ourEdits, theirEdits}
	var shift [2]int // from a line of the base to the same line on each side
	// next is the side whose edit comes first.
	next := func() int {
		a, b := pending[0], pending[1]
		if len(b) == 0 || len(a) > 0 && a[0].Old <= b[0].Old {
			return 0
		}
		return 1
	}
	for len(pending[0])+len(pending[1]) > 0 {
		start := pending[next()][0].Old
		r := region{base: lineRange{start, start}}
		r.ours.first, r.theirs.first = start+shift[0], start+shift[1]
		for side := next(); len(pending[side]) > 0; side = next() {
			e := pending[side][0]
			if e.Old > r.base.end {
				break
			}
			r.kind |= oursChanged << side
			r.base.end = max(r.base.end, e.OldEnd)
			shift[side], pending[side] = e.NewEnd-e.OldEnd, pending[side][1:]
		}
		r.ours.end, r.theirs.end = r.base.end+shift[0], r.base.end+shift[1]
		if r.kind == conflict && slices.EqualFunc(r.ours.of(ours), r.theirs.of(theirs), bytes.Equal) {
			r.kind = bothAgree
		}
		regions = append(regions, r)
	}
	return regions
}

// trimmed takes from a conflict the lines that both sides have at its start and end, unless the base is shown too.
func (m *merger) trimmed(r region) region {
	if r.kind != conflict || m.Diff3 {
		return r
	}
	head, tail := commonEnds(r.ours.of(m.ours), r.theirs.of(m.theirs))
	r.ours = lineRange{r.ours.first + head, r.ours.end - tail}
	r.theirs = lineRange{r.theirs.first + head, r.theirs.end - tail}
	return r
}

func (m *merger) appendConflict(out []byte, r region) []byte {
	ending := "\n"
	if len(m.ours) > 0 && endsInCRLF(m.ours[0]) {
		ending = "\r\n"
	}
	section := func(marker, label string, lines [][]byte) {
		if label != "" {
			marker += " " + label
		}
		out = AppendLines(AppendLines(out, []byte(marker+ending)), lines...)
	}
	section("<<<<<<<", m.Ours, r.ours.of(m.ours))
	if m.Diff3 {
		section("|||||||", m.Base, r.base.of(m.base))
	}
	section("=======", "", r.theirs.of(m.theirs))
	section(">>>>>>>", m.Theirs, nil)
	return out
}
