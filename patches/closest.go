package patches

import (
	"bytes"
	"hash/crc32"
)

// closestBudget bounds the pairs of lines compared to explain or merge the hunks of one file.
const closestBudget = 20_000_000

// Closest returns the run of lines that is most like want, ignoring indentation, and of equally good
// runs the one nearest to the line near. It is the zero Span if no line of want occurs.
func Closest(lines, want [][]byte, near int) Span {
	return closest(func(i int) []byte { return lines[i] }, 0, len(lines), want, near-1, closestBudget)
}

// closest searches the lines from first up to end, or as many around guess as the budget allows.
// It minimises the lines to add and remove, by Sellers's variant of the edit distance.
func closest(line func(int) []byte, first, end int, want [][]byte, guess, budget int) Span {
	if len(want) == 0 || budget/len(want) < len(want) {
		return Span{}
	}
	reach := budget / len(want)
	guess = max(first, min(guess, end))
	first, end = max(first, guess-reach), min(end, guess+reach)

	type cell struct{ cost, start int }
	keys, column := make([]uint32, len(want)), make([]cell, len(want)+1)
	for i, text := range want {
		keys[i], column[i+1] = lineKey(text), cell{(i + 1) * missingCost, first}
	}
	column[0].start = first
	best, bestCost := Span{}, len(want)*missingCost
	for at := first; at < end; at++ {
		key, diagonal := lineKey(line(at)), column[0]
		column[0] = cell{0, at + 1}
		for i := range want {
			c := cell{column[i].cost + missingCost, column[i].start}
			if extra := column[i+1]; extra.cost+extraCost < c.cost {
				c = cell{extra.cost + extraCost, extra.start}
			}
			if keys[i] == key && diagonal.cost <= c.cost {
				c = diagonal
			}
			diagonal, column[i+1] = column[i+1], c
		}
		c := column[len(want)]
		nearer := best.Count > 0 && distance(c.start, guess) < distance(best.Line-1, guess)
		if c.cost < bestCost || c.cost == bestCost && nearer {
			best, bestCost = Span{c.start + 1, at + 1 - c.start}, c.cost
		}
	}
	return best
}

// A wanted line that is missing costs more than one that stands in between, so that a match
// reaches across inserted lines.
const missingCost, extraCost = 3, 1

func lineKey(line []byte) uint32 { return crc32.ChecksumIEEE(bytes.TrimSpace(line)) }

func distance(a, b int) int { return max(a-b, b-a) }

// explain records what the file has instead of the current hunk.
func (s *splicer) explain(h *HunkResult) {
	want := s.hunk.old
	if len(want) > 0 && s.text.count > 0 {
		near := max(0, min(s.hunk.oldAt+s.offset, s.text.count-1))
		h.LineEndings = endsInCRLF(want[0]) != endsInCRLF(s.text.line(near))
	}
	h.Closest = s.closest(0)
	if h.Closest.Count == 0 {
		return
	}
	first := h.Closest.Line - 1
	found := SplitLines(s.text.span(first, first+h.Closest.Count))
	if edits := Edits(want, found); len(edits) > 0 {
		e := edits[0]
		if e.Old < e.OldEnd {
			h.difference[0] = want[e.Old]
		}
		if e.New < e.NewEnd {
			h.difference[1] = found[e.New]
		}
	}
}

// closest finds the current hunk's old side from line first on. Lines that are missing at its ends
// are taken to have been replaced by as many others.
func (s *splicer) closest(first int) Span {
	want := s.hunk.old
	span := closest(s.text.line, first, s.text.count, want, s.hunk.oldAt+s.offset, closestBudget/len(s.file.Hunks))
	if span.Count == 0 {
		return span
	}
	start, end := span.Line-1, span.Line-1+span.Count
	before, after := 0, 0
	for before < len(want)-1 && lineKey(want[before]) != lineKey(s.text.line(start)) {
		before++
	}
	for after < len(want)-1 && lineKey(want[len(want)-1-after]) != lineKey(s.text.line(end-1)) {
		after++
	}
	// A change at the very start or end of the file is affected by any line that has been put beyond it.
	if leading, trailing := s.hunk.context(); leading == 0 && trailing > 0 {
		before = max(before, 1)
	} else if trailing == 0 && leading > 0 {
		after = max(after, 1)
	}
	start, end = max(first, start-before), min(s.text.count, end+after)
	return Span{start + 1, end - start}
}
