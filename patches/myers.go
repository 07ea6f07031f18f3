package patches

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
	diagonals := len(m.a) + len(m.b) + 3
	m.forward, m.backward = make([]int, diagonals), make([]int, diagonals)
	m.compare(box{0, 0, len(m.a), len(m.b)})
}

type myers struct {
	a, b              []int32
	keep              func(x, y int) // is told each pair of common lines
	forward, backward []int          // the furthest x reached on each diagonal, from either corner
	steps             int
}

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
	zero := len(m.b) + 1 // the index of diagonal 0
	down, up := diagonals{r.x0 - r.y0, r.x0 - r.y0}, diagonals{r.x1 - r.y1, r.x1 - r.y1}
	m.forward[zero+down.low], m.backward[zero+up.low] = r.x0, r.x1
	odd := (down.low-up.low)%2 != 0
	for depth := 1; ; depth++ {
		last := down
		down = down.widened(r)
		for k := down.high; k >= down.low; k -= 2 {
			x := m.forward[zero+k+1]
			if k > last.high || k > last.low && m.forward[zero+k-1] >= x {
				x = m.forward[zero+k-1] + 1
			}
			for x < r.x1 && x-k < r.y1 && m.a[x] == m.b[x-k] {
				x++
			}
			m.forward[zero+k] = x
			if odd && up.has(k) && m.backward[zero+k] <= x {
				return x, x - k
			}
		}
		last = up
		up = up.widened(r)
		for k := up.high; k >= up.low; k -= 2 {
			x := m.backward[zero+k-1]
			if k < last.low || k < last.high && m.backward[zero+k+1] <= x {
				x = m.backward[zero+k+1] - 1
			}
			for x > r.x0 && x-k > r.y0 && m.a[x-1] == m.b[x-k-1] {
				x--
			}
			m.backward[zero+k] = x
			if !odd && down.has(k) && x <= m.forward[zero+k] {
				return x, x - k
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
		x := min(m.forward[len(m.b)+1+k], r.x1, r.y1+k)
		if y := x - k; x+y > bestX+bestY && x+y < r.x1+r.y1 {
			bestX, bestY = x, y
		}
	}
	return bestX, bestY
}
