package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// The bounds on the search for one diff's repair. A sound diff needs none, and may be larger.
const (
	maxSize      = 4 << 20 // bytes
	maxHunkLines = 50_000
	maxSteps     = 8_000_000 // of the search for readings
	maxReadings  = 200       // of one hunk
	maxHashed    = 200 << 20 // bytes, in the search for proofs
)

// checkSize refuses a diff that is too large to repair.
func (j *job) checkSize() error {
	isLong := func(h *hunk) bool { return max(h.OrigLines, h.NewLines) > maxHunkLines }
	hasLongHunk := func(f *file) bool { return slices.ContainsFunc(f.hunks, isLong) }
	if len(j.text) > maxSize || slices.ContainsFunc(j.files, hasLongHunk) {
		return misfit{damaged(j.name, "too large to repair")}
	}
	return nil
}

// budget is what remains of those bounds.
type budget struct{ steps, hashed int }

// readFile finds the readings of each hunk, and notes the damage that they show.
func (j *job) readFile(f *file, way direction) error {
	f.old = slices.Collect(strings.Lines(string(f.data)))
	if f.Creates && way == forward {
		f.old = nil
	}
	offset := 0
	for i, h := range f.hunks {
		stated, count := int(h.OrigStartLine), h.OrigLines
		if way == backward {
			stated, count = int(h.NewStartLine), h.NewLines
		}
		if count > 0 {
			stated--
		}
		j.readHunk(h, f.old, stated+offset, way)
		if j.budget.steps < 0 {
			return ambiguous(j.name, "hunk %d of %s can be read in too many ways", i+1, f.path)
		}
		if len(h.readings) == 0 {
			return misfit{damaged(j.name, "hunk %d does not match %s whatever the white space", i+1, f.path)}
		}
		offset = h.readings[0].start - stated
	}
	return nil
}

// readHunk reads a hunk where it is expected or, failing that, everywhere that it fits.
// patches.Apply cannot place it, since where its lines end is not known until it has been placed.
func (j *job) readHunk(h *hunk, old []string, expected int, way direction) {
	r := reader{direction: way, text: h.text, budget: &j.budget, dead: map[[3]int]bool{}}
	r.oldCount, r.newCount = int(h.OrigLines), int(h.NewLines)
	if way == backward {
		r.oldCount, r.newCount = r.newCount, r.oldCount
	}
	layouts := []layout{byNewline}
	if h.flat {
		r.marksAfter, layouts = countMarks(h.text, way.fresh), []layout{bySpace, byWords}
		if j.evidence.squeezed {
			layouts = layouts[1:]
		}
	}
	h.readings, h.partial = nil, false
	for _, r.layout = range layouts {
		r.blanksGone = r.layout == byWords || r.layout == byNewline && !hasBlankLine(h)
		j.readAt(&r, h, old, expected)
		for start, search := 0, len(h.readings) == 0 && r.oldCount > 0; search && start < len(old); start++ {
			j.readAt(&r, h, old, start)
		}
		if len(h.readings) > 0 {
			h.readings = distinct(preferBalanced(h.readings, len(old)), way)
			j.evidence.explainAll(h.readings[0].lines, r.layout, way)
			return
		}
	}
}

// hasBlankLine reports whether a hunk's own lines include a blank one.
func hasBlankLine(h *hunk) bool {
	left := int(max(h.OrigLines, h.NewLines))
	body, _, _ := strings.Cut(h.text, "\n--\n")
	body, _, _ = strings.Cut(body, "\n-- \n")
	for l := range strings.Lines(body) {
		if allBlank(l) {
			return true
		}
		left--
	}
	return left < -int(min(h.OrigLines, h.NewLines))
}

func (j *job) readAt(r *reader, h *hunk, old []string, start int) {
	if start < 0 || start+r.oldCount > len(old) {
		return
	}
	r.old = old[start:]
	if len(r.dead) > 0 {
		r.dead = map[[3]int]bool{}
	}
	heading := h.Section
	r.found = func(lines []line, rest string) bool {
		trial := j.evidence
		trial.seen = slices.Clone(trial.seen)
		if trial.explainAll(lines, r.layout, r.direction) {
			h.readings = append(h.readings, reading{start, start + r.oldCount, heading, lines, rest})
		}
		h.partial = len(h.readings) >= maxReadings
		return !h.partial
	}
	r.walk(0, 0, 0)
	const longestHeading = 81
	for end := 1; h.flat && h.OrigStartLine > 1 && end < min(len(h.text), longestHeading); end++ {
		if h.text[end] == ' ' {
			heading = h.text[:end]
			r.walk(end+1, 0, 0)
		}
	}
}

// explainAll reports whether damage accounts for every difference between a reading's text and the tree.
func (e *evidence) explainAll(lines []line, parted layout, way direction) bool {
	if parted == byWords {
		e.note(Collapsed)
	}
	for _, l := range lines {
		received := strings.TrimSuffix(l.received, "\n")
		switch {
		case parted != byNewline:
		case l.mark == way.fresh && strings.Contains(received, "\n"):
			e.note(Wrapped)
		case l.mark != way.fresh && !e.explain(string(l.mark)+strings.TrimSuffix(l.text, "\n"), received):
			return false
		}
	}
	return true
}

// preferBalanced keeps the readings that have as much context before the change as after it, as diff writes hunks,
// if there are any. This places most of the blank lines that have vanished.
func preferBalanced(readings []reading, fileLength int) []reading {
	balanced := lists.Without(readings, func(r reading) bool {
		before := slices.IndexFunc(r.lines, func(l line) bool { return l.mark != ' ' })
		after := 0
		for before >= 0 && r.lines[len(r.lines)-1-after].mark == ' ' {
			after++
		}
		return before < after && r.start > 0 || after < before && r.end < fileLength
	})
	if len(balanced) > 0 {
		return balanced
	}
	return readings
}

// distinct drops the readings that have the same effect as an earlier one.
func distinct(readings []reading, way direction) []reading {
	seen := map[string]bool{}
	return slices.DeleteFunc(readings, func(r reading) bool {
		key := fmt.Sprintln(r.start, side(r.lines, way.inTree))
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// side joins the lines that lack a mark.
func side(lines []line, without byte) string {
	var text strings.Builder
	for _, l := range lines {
		if l.mark != without {
			text.WriteString(l.text)
		}
	}
	return text.String()
}
