package patches

import (
	"bytes"
	"slices"
)

// MaxComparisons is how many lines [Apply] compares in search of one patch's hunks before it gives up.
const MaxComparisons = 400_000_000

// After manyComparisons, it pays to index each file, so that most hunks that fit nowhere need no search.
const manyComparisons = 5_000_000

// maxPlaces is how many of an ambiguous hunk's places are listed.
const maxPlaces = 4

// pattern is one side of a hunk, to be found in the file.
type pattern struct {
	lines             [][]byte
	at                int // where the patch says it is
	leading, trailing int // lines of context
}

// place finds where the current hunk goes and fills in h. On failure it returns the hunk's own line.
func (s *splicer) place(h *HunkResult) int {
	leading, trailing := s.hunk.context()
	before := pattern{s.hunk.old, s.hunk.oldAt, leading, trailing}
	h.Status = Failed
	if s.refuseAll {
		h.Status, h.Places = AlreadyThere, []int{s.hunk.newAt + 1}
		return before.at
	}
	most := min(s.Fuzz, max(leading, trailing))
	if s.Merge != NoMerge {
		most = 0
	}
	for fuzz := 0; fuzz <= most; fuzz++ {
		places := s.find(before, fuzz, 1+min(fuzz, 1)*(maxPlaces-1))
		if len(places) == 0 {
			continue
		}
		if fuzz > 0 && !s.Guess && s.refuseGuess(h, places, fuzz) {
			break
		}
		at := places[0]
		s.offset = at - before.at
		h.misordered = at+leading < s.copied
		if !h.misordered && (s.result.surprise != createsExisting || at > 0) {
			h.Status, h.Offset, h.Fuzz = Applied, s.offset, fuzz
		}
		return at
	}
	return before.at
}

// refuseGuess reports whether the places found with fuzz are not to be trusted, and says why in h.
func (s *splicer) refuseGuess(h *HunkResult, places []int, fuzz int) bool {
	leading, trailing := s.hunk.context()
	after := pattern{s.hunk.new, s.hunk.oldAt, leading, trailing}
	// With equal fuzz, the result is the better fit only if it is the starting point and more.
	if s.hunk.removes() {
		fuzz--
	}
	if present := s.find(after, fuzz, 1); len(present) > 0 {
		h.Status, places = AlreadyThere, present
	} else if len(places) > 1 {
		h.Status = Ambiguous
	} else {
		return false
	}
	for _, at := range places {
		h.Places = append(h.Places, at+1)
	}
	slices.Sort(h.Places)
	return true
}

// find returns up to want places where p fits, nearest first and later before earlier.
//
// The rules are GNU patch's. Fuzz ignores context from the outside in, beginning with the longer end.
// Until fuzz has evened them out, a hunk with less context at one end belongs at that end of the file.
func (s *splicer) find(p pattern, fuzz, want int) (places []int) {
	guess := p.at + s.offset
	if len(p.lines) == 0 {
		return []int{max(guess, 0)}
	}
	context := max(p.leading, p.trailing)
	skipHead, skipTail := fuzz+p.leading-context, fuzz+p.trailing-context
	core := p.lines[max(skipHead, 0) : len(p.lines)-max(skipTail, 0)]
	lowest, highest := s.copied, s.text.count-len(p.lines)+max(skipTail, 0)
	try := func(at int) {
		if len(places) < want && at >= 0 && at <= highest && s.matches(core, at+max(skipHead, 0)) {
			places = append(places, at)
		}
	}
	switch {
	case skipHead < 0 && p.at <= 0:
		if s.copied <= p.leading {
			try(0)
		}
	case skipTail < 0:
		if highest >= lowest {
			try(highest)
		}
	case s.compared > manyComparisons && !s.IgnoreSpace && slices.ContainsFunc(core, s.text.lacks):
	default:
		reach := max(highest-guess, guess-lowest)
		for d := max(0, guess-highest); d <= reach && len(places) < want && s.compared <= MaxComparisons; d++ {
			try(guess + d)
			if d > 0 && guess-d >= lowest {
				try(guess - d)
			}
		}
	}
	return places
}

// matches reports whether the file has these lines at the given place.
func (s *splicer) matches(lines [][]byte, at int) bool {
	if at < 0 || at+len(lines) > s.text.count {
		return false
	}
	for i, want := range lines {
		got := s.text.line(at + i)
		s.compared++
		if !bytes.Equal(got, want) && (!s.IgnoreSpace || !sameButForBlanks(got, want)) {
			return false
		}
	}
	return true
}

// sameButForBlanks lets any run of blanks match any other, and ignores those at the end.
func sameButForBlanks(a, b []byte) bool {
	const blanks = " \t"
	a, b = bytes.TrimRight(a, blanks+"\n"), bytes.TrimRight(b, blanks+"\n")
	for len(a) > 0 && len(b) > 0 {
		restA, restB := bytes.TrimLeft(a, blanks), bytes.TrimLeft(b, blanks)
		if (len(restA) < len(a)) != (len(restB) < len(b)) || restA[0] != restB[0] {
			return false
		}
		a, b = restA[1:], restB[1:]
	}
	return len(a) == len(b)
}
