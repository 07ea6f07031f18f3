package carry

import "slices"

const (
	contextLines = 3  // on each side of an edit, as in a patch
	anchorReach  = 20 // how far from an edit a line may be to vouch for its place
	anchorSlack  = 2  // how far that line may have moved in relation to the edit
)

// view is one side of a patch's file, seen against the file that it is carried onto.
type view struct {
	*text
	onto *text
}

// aligned returns the line of the other file that a line has become, or -1.
// Aligning two releases of a file is the dearest step of all, so it waits until a question needs it.
func (v *view) aligned(line int) int {
	if v.alignedTo != v.onto {
		v.alignedTo, v.alignment = v.onto, align(v.text, v.onto)
	}
	return v.alignment[line]
}

// spot is where some lines of a view stand in the other file.
type spot struct {
	found        bool
	at           int
	above, below int // context lines that match too, outwards from the edit
}

// strength is 0 if nothing was found, and grows with the matching context.
func (s spot) strength() int {
	if !s.found {
		return 0
	}
	return 1 + s.above + s.below
}

func (s spot) hasNeighbours() bool { return s.above > 0 && s.below > 0 }

func (s spot) hasAllContext() bool { return s.above == contextLines && s.below == contextLines }

// locate finds the lines from first up to end, which may be none: where the alignment of the files puts
// them, or else where they have moved with all their context.
func (v *view) locate(first, end int) (best spot) {
	moved := locateMoved(v.text, v.onto, first, end)
	if moved.hasAllContext() || first < end && v.onto.find(v.keys[first:end]) == nil {
		return moved // no alignment could say otherwise
	}
	tried := make([]int, 0, 8)
	for line := max(0, first-contextLines); line < min(len(v.keys), end+contextLines); line++ {
		at := v.aligned(line) + first - line
		if v.aligned(line) < 0 || slices.Contains(tried, at) {
			continue
		}
		tried = append(tried, at)
		if s := v.measure(first, end, at); s.strength() > best.strength() && v.vouchedFor(first, end, s) {
			best = s
		}
	}
	if moved.found && !best.hasAllContext() {
		return moved
	}
	return best
}

// measure compares the lines, and their context, with the other file's at one place.
// The start or end of both files counts as matching context.
func (v *view) measure(first, end, at int) spot {
	if !v.onto.matches(v.keys[first:end], at) {
		return spot{}
	}
	run := func(line, other, step int) int {
		for n := range contextLines {
			i, j := line+n*step, other+n*step
			ended, otherEnded := i < 0 || i >= len(v.keys), j < 0 || j >= len(v.onto.keys)
			if ended && otherEnded {
				break
			}
			if ended || !v.onto.matches(v.keys[i:i+1], j) {
				return n
			}
		}
		return contextLines
	}
	return spot{true, at, run(first-1, at-1, -1), run(end, at+end-first, 1)}
}

// vouchedFor reports whether s is more than a likeness: a line nearby that each file has just once has
// kept its distance, or the lines and all their context occur as often as before.
func (v *view) vouchedFor(first, end int, s spot) bool {
	for line := max(0, first-anchorReach); line < min(len(v.keys), end+anchorReach); line++ {
		key := v.keys[line]
		if isAnchor(key, v.text, v.onto) {
			if drift := v.onto.first(key) - line - (s.at - first); -anchorSlack <= drift && drift <= anchorSlack {
				return true
			}
		}
	}
	window := v.around(first, end, contextLines)
	return s.hasAllContext() && len(v.find(window)) == len(v.onto.find(window))
}

// isAnchor reports whether a line says something, and each text has it just once.
func isAnchor(key []byte, a, b *text) bool {
	return hasWord(key) && a.count(key) == 1 && b.count(key) == 1
}

// locateMoved finds lines that, with all their context, occur once in side and once in onto.
// One of them must be a line that does so by itself, or else common code could pass for them.
func locateMoved(side, onto *text, first, end int) spot {
	window := side.around(first, end, contextLines)
	places := onto.find(window)
	distinctive := func(key []byte) bool { return isAnchor(key, side, onto) }
	if len(places) != 1 || !slices.ContainsFunc(window, distinctive) {
		return spot{}
	}
	return (&view{side, onto}).measure(first, end, places[0]+min(first, contextLines))
}

// resembles reports whether the other file has, at line there, something like this side's line.
func (v *view) resembles(line, there int) bool {
	if line < 0 || line >= len(v.keys) || there < 0 || there >= len(v.onto.keys) {
		return false
	}
	return similar(v.keys[line], v.onto.keys[there])
}
