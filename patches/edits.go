package patches

import (
	"bytes"

	"github.com/gpudeb/gpudeb/internal/lineindex"
)

// Edit replaces the old lines from Old up to OldEnd with the new lines from New up to NewEnd.
// Lines count from 0.
type Edit struct{ Old, OldEnd, New, NewEnd int }

// Edits returns the changes that turn before into after, in order and never touching each other.
// They are the fewest possible, unless there are about a hundred or more. Then lines that occur just once lead the way.
func Edits(before, after [][]byte) []Edit {
	const margin = 100
	return editsWithin(before, after, margin, false)
}

// editsWithin is Edits where a change may slide at most margin lines into the common start and end.
// With tidy, a rewritten block is one change even if that is not the shortest way.
func editsWithin(before, after [][]byte, margin int, tidy bool) (edits []Edit) {
	head, tail := commonEnds(before, after)
	head, tail = max(0, head-margin), max(0, tail-margin)
	a, b := numberLines(before[head:len(before)-tail], after[head:len(after)-tail])
	markChanges(a, b, tidy)
	a.slide(b)
	b.slide(a)
	for i, j := 0, 0; i < len(a.ids) || j < len(b.ids); i, j = i+1, j+1 {
		if iEnd, jEnd := a.runEnd(i), b.runEnd(j); iEnd > i || jEnd > j {
			edits = append(edits, Edit{head + i, head + iEnd, head + j, head + jEnd})
			i, j = iEnd, jEnd
		}
	}
	return edits
}

// commonEnds counts the equal lines at the start, and then those at the end.
func commonEnds(a, b [][]byte) (head, tail int) {
	most := min(len(a), len(b))
	for head < most && bytes.Equal(a[head], b[head]) {
		head++
	}
	for head+tail < most && bytes.Equal(a[len(a)-1-tail], b[len(b)-1-tail]) {
		tail++
	}
	return head, tail
}

// sequence is one side of a comparison, with equal lines given equal numbers.
type sequence struct {
	ids     []int32
	changed []bool
	occurs  []int32 // how often each number does
}

// numberLines gives one number to all the lines that only after has, as none of them can be common.
func numberLines(before, after [][]byte) (a, b *sequence) {
	index := lineindex.New(before)
	a, b = &sequence{ids: index.Firsts}, &sequence{ids: make([]int32, len(after))}
	for i, line := range after {
		b.ids[i] = int32(index.First(line))
		if b.ids[i] < 0 {
			b.ids[i] = int32(len(before))
		}
	}
	for _, s := range []*sequence{a, b} {
		s.changed, s.occurs = make([]bool, len(s.ids)), make([]int32, len(before)+1)
		for _, id := range s.ids {
			s.occurs[id]++
		}
	}
	return a, b
}

// runEnd returns the first unchanged line from i on, or the length.
func (s *sequence) runEnd(i int) int {
	for i < len(s.changed) && s.changed[i] {
		i++
	}
	return i
}

// slide picks among equally short diffs. A run of changes whose first line equals the line after it can
// move down, and likewise up. Each run absorbs those that it can reach, and then rests at the lowest
// place where the other side changes too, or else as low as it can go.
func (s *sequence) slide(other *sequence) {
	// facing[k] says whether the other side changes after its first k unchanged lines.
	facing := make([]bool, 1, len(other.ids)+1)
	for _, changed := range other.changed {
		if changed {
			facing[len(facing)-1] = true
		} else {
			facing = append(facing, false)
		}
	}
	for r := (run{sequence: s}); r.start < len(s.ids); r.start, r.kept = r.end+1, r.kept+1 {
		r.end = s.runEnd(r.start)
		if r.end == r.start {
			continue
		}
		rest := -1
		for size := 0; size != r.end-r.start; {
			size, rest = r.end-r.start, -1
			for moved := true; moved; {
				moved = r.up()
			}
			for moved := true; moved; moved = r.down() {
				if facing[r.kept] {
					rest = r.end
				}
			}
		}
		for moved := rest >= 0; moved && r.end > rest; {
			moved = r.up()
		}
	}
}

// run is consecutive changed lines, after kept unchanged ones.
type run struct {
	*sequence
	start, end, kept int
}

func (r *run) up() bool {
	if r.start == 0 || r.ids[r.start-1] != r.ids[r.end-1] {
		return false
	}
	r.start, r.end, r.kept = r.start-1, r.end-1, r.kept-1
	r.changed[r.start], r.changed[r.end] = true, false
	for r.start > 0 && r.changed[r.start-1] {
		r.start--
	}
	return true
}

func (r *run) down() bool {
	if r.end == len(r.ids) || r.ids[r.start] != r.ids[r.end] {
		return false
	}
	r.changed[r.start], r.changed[r.end] = false, true
	r.start, r.end, r.kept = r.start+1, r.runEnd(r.end), r.kept+1
	return true
}
