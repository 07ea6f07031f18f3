package patches

import (
	"slices"
	"sort"
)

// anchorDepth is how many edits from each end a search takes before it settles for an anchor. The shortest way through
// two releases of a file takes a hundred times longer to find, and mostly pairs up more braces and blank lines.
const anchorDepth = 48

// point pairs line x of one side with line y of the other.
type point struct{ x, y int }

// anchorsOf returns the most lines that each side has just once, and that both have in the same order.
// inA and inB say how often each number occurs.
func anchorsOf(a, b, inA, inB []int32) []point {
	placeInB := make([]int, len(inB))
	for y, id := range b {
		placeInB[id] = y
	}
	type chain struct {
		last   point
		before *chain
	}
	best := []*chain{nil} // for each length, the chain that ends earliest in b
	for x, id := range a {
		if inA[id] != 1 || inB[id] != 1 {
			continue
		}
		n, _ := slices.BinarySearchFunc(best[1:], placeInB[id], func(c *chain, y int) int { return c.last.y - y })
		if n+1 == len(best) {
			best = append(best, nil)
		}
		best[n+1] = &chain{point{x, placeInB[id]}, best[n]}
	}
	anchors := make([]point, len(best)-1)
	for i, c := len(anchors)-1, best[len(anchors)]; c != nil; i, c = i-1, c.before {
		anchors[i] = c.last
	}
	return anchors
}

// holding returns the anchors that are inside r.
func (r box) holding(anchors []point) []point {
	first := sort.Search(len(anchors), func(i int) bool { return anchors[i].x >= r.x0 && anchors[i].y >= r.y0 })
	end := sort.Search(len(anchors), func(i int) bool { return anchors[i].x >= r.x1 || anchors[i].y >= r.y1 })
	return anchors[first:max(first, end)]
}
