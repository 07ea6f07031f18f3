package patches

import "math/bits"

// rarity says how often the other side has a line.
type rarity uint8

const (
	matched   rarity = iota
	unmatched        // never: the line is certainly changed
	frequent         // so often that a match means little
)

// candidates marks every line as changed, and returns those that could be common, with their places.
// With tidy, it leaves out the stray blank lines and braces of a rewritten block, which GNU diff does
// not pair up either.
func (s *sequence) candidates(other *sequence, tidy bool) (ids, lines []int32) {
	often := int32(5) << log4(len(s.ids)/64)
	kinds := make([]rarity, len(s.ids))
	for i, id := range s.ids {
		s.changed[i] = true
		if n := other.occurs[id]; n == 0 {
			kinds[i] = unmatched
		} else if tidy && n > often {
			kinds[i] = frequent
		}
	}
	for start := 0; start < len(kinds); start++ {
		end := start
		for end < len(kinds) && kinds[end] != matched {
			end++
		}
		keepFrequent(kinds[start:end])
		start = end
	}
	ids, lines = make([]int32, 0, len(s.ids)), make([]int32, 0, len(s.ids))
	for i, kind := range kinds {
		if kind == matched {
			ids, lines = append(ids, s.ids[i]), append(lines, int32(i))
		}
	}
	return ids, lines
}

func log4(n int) int { return max(bits.Len(uint(n))-1, 0) / 2 }

// keepFrequent takes a block without matched lines, and makes candidates of those frequent lines that
// are not strays: all if they are over a quarter of it, and else those in a long row or near an edge.
func keepFrequent(block []rarity) {
	for len(block) > 0 && block[0] == frequent {
		block[0], block = matched, block[1:]
	}
	for len(block) > 0 && block[len(block)-1] == frequent {
		block[len(block)-1], block = matched, block[:len(block)-1]
	}
	count := 0
	for _, kind := range block {
		if kind == frequent {
			count++
		}
	}
	longestStray := 1 << log4(len(block)/4)
	if 4*count > len(block) {
		longestStray = 0
	}
	for start := 0; start < len(block); start++ {
		end := start
		for end < len(block) && block[end] == frequent {
			end++
		}
		if end-start > longestStray {
			clear(block[start:end])
		}
		start = end
	}
	keepEdge(block, 0, 1)
	keepEdge(block, len(block)-1, -1)
}

// keepEdge walks into a block until it is well inside: after three unmatched lines in a row, or at one
// that is eight lines deep.
func keepEdge(block []rarity, from, step int) {
	for depth, row := 0, 0; depth < len(block) && row < 3; depth++ {
		switch kind := &block[from+depth*step]; {
		case *kind != unmatched:
			*kind, row = matched, 0
		case depth >= 8:
			return
		default:
			row++
		}
	}
}
