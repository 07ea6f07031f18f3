package patches

import (
	"math"
	"sync"
)

// The search is the linear-space one of E. W. Myers, "An O(ND) Difference Algorithm and Its
// Variations" (1986), section 4b. It settles for a good split instead of the best after patientDepth
// edits, or after hastyDepth once patientSteps diagonals have been visited in all.
const (
	patientDepth = 4096
	hastyDepth   = 128
	patientSteps = 100_000_000
)

// markChanges marks the lines of a and b that are not part of a longest common subsequence.
func markChanges(a, b *sequence, tidy bool) {
	var m myers
	var aLines, bLines []int32
	m.a, aLines = a.candidates(b, tidy)
	m.b, bLines = b.candidates(a, tidy)
	m.keep = func(x, y int) { a.changed[aLines[x]], b.changed[bLines[y]] = false, false }
	diagonals := len(m.a) + len(m.b) + 5
	m.forward, m.backward = make([]int, diagonals), make([]int, diagonals)
	if !tidy {
		m.anchors = sync.OnceValue(func() []point { return anchorsOf(m.a, m.b, a.occurs, b.occurs) })
	}
	m.compare(box{0, 0, len(m.a), len(m.b)})
}

type myers struct {
	a, b              []int32
	keep              func(x, y int) // is told each pair of common lines
	forward, backward []int          // the furthest x reached on each diagonal, from either corner
	steps             int
	anchors           func() []point // nil where the result must be GNU diff's
}

// zero is the index of diagonal 0 in forward and backward.
func (m *myers) zero() int { return len(m.b) + 2 }

// box is the part of the edit graph between a[x0:x1] and b[y0:y1].
type box struct{ x0, y0, x1, y1 int }

func (m *myers) compare(r box) {
	for {
		for ; r.x0 < r.x1 && r.y0 < r.y1 && m.a[r.x0] == m.b[r.y0]; r.x0, r.y0 = r.x0+1, r.y0+1 {
			m.keep(r.x0, r.y0)
		}
		for ; r.x0 < r.x1 && r.y0 < r.y1 && m.a[r.x1-1] == m.b[r.y1-1]; r.x1, r.y1 = r.x1-1, r.y1-1 {
			m.keep(r.x1-1, r.y1-1)
		}
		if r.x0 == r.x1 || r.y0 == r.y1 {
			return
		}
		x, y := m.split(r)
		m.compare(box{r.x0, r.y0, x, y})
		r.x0, r.y0 = x, y
	}
}

// diagonals is every second diagonal from low to high, where diagonal k has x - y = k.
type diagonals struct{ low, high int }

// widened returns the diagonals that one more edit reaches inside r.
func (d diagonals) widened(r box) diagonals {
	d.low, d.high = d.low-1, d.high+1
	if d.low < r.x0-r.y1 {
		d.low += 2
	}
	if d.high > r.x1-r.y0 {
		d.high -= 2
	}
	return d
}

func (d diagonals) has(k int) bool { return d.low <= k && k <= d.high }

// split returns a point in the middle of a shortest path through r, searching from both corners.
func (m *myers) split(r box) (int, int) {
	zero := m.zero()
	a, b, forward, backward := m.a[:r.x1], m.b[:r.y1], m.forward, m.backward
	down, up := diagonals{r.x0 - r.y0, r.x0 - r.y0}, diagonals{r.x1 - r.y1, r.x1 - r.y1}
	forward[zero+down.low], backward[zero+up.low] = r.x0, r.x1
	odd := (down.low-up.low)%2 != 0
	for depth := 1; ; depth++ {
		forward[zero+down.low-2], forward[zero+down.high+2] = -1, -1 // no path comes from beyond the ends
		down = down.widened(r)
		for k := down.high; k >= down.low; k -= 2 {
			x := max(forward[zero+k-1]+1, forward[zero+k+1])
			for x < len(a) && x-k < len(b) && a[x] == b[x-k] {
				x++
			}
			forward[zero+k] = x
			if odd && up.has(k) && backward[zero+k] <= x {
				return x, x - k
			}
		}
		backward[zero+up.low-2], backward[zero+up.high+2] = math.MaxInt, math.MaxInt
		up = up.widened(r)
		for k := up.high; k >= up.low; k -= 2 {
			x := min(backward[zero+k-1], backward[zero+k+1]-1)
			for x > r.x0 && x-k > r.y0 && a[x-1] == b[x-k-1] {
				x--
			}
			backward[zero+k] = x
			if !odd && down.has(k) && x <= forward[zero+k] {
				return x, x - k
			}
		}
		if depth == anchorDepth && m.anchors != nil {
			if inside := r.holding(m.anchors()); len(inside) > 0 {
				return inside[len(inside)/2].x, inside[len(inside)/2].y
			}
		}
		m.steps += down.high - down.low + 1
		if depth >= patientDepth || depth >= hastyDepth && m.steps > patientSteps {
			return m.furthest(r, down)
		}
	}
}

// furthest returns the point inside r that the forward search has taken furthest.
func (m *myers) furthest(r box, reached diagonals) (bestX, bestY int) {
	bestX, bestY = r.x0+1, r.y0
	for k := reached.high; k >= reached.low; k -= 2 {
		x := min(m.forward[m.zero()+k], r.x1, r.y1+k)
		if y := x - k; x+y > bestX+bestY && x+y < r.x1+r.y1 {
			bestX, bestY = x, y
		}
	}
	return bestX, bestY
}
