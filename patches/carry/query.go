package carry

import (
	"bytes"
	"iter"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpudeb/gpudeb/patches"
)

// query looks for many pieces of text at once, in the text files that it is shown. It is safe for concurrent use.
type query struct {
	// sieve counts, by fingerprint, the pieces that are still looked for. It spares nearly all others the lock.
	sieve  []atomic.Int32
	enough int // holders of one piece

	mu    sync.Mutex
	found map[string][]string // each piece's holders
}

func newQuery(pieces iter.Seq[string], enough int) *query {
	q := &query{enough: enough, found: map[string][]string{}}
	for piece := range pieces {
		q.found[piece] = nil
	}
	q.sieve = make([]atomic.Int32, 32<<bits.Len(uint(len(q.found))))
	for piece := range q.found {
		q.mesh([]byte(piece)).Add(1)
	}
	return q
}

// holders lists the files that have a piece, once the search has ended.
func (q *query) holders(piece string) []string { return q.found[piece] }

// mesh returns the place in the sieve of a piece that is not empty.
func (q *query) mesh(piece []byte) *atomic.Int32 {
	n := uint64(len(piece))
	mixed := n<<40 | uint64(piece[0])<<32 | uint64(piece[n/4])<<24 | uint64(piece[n/2])<<16 |
		uint64(piece[3*n/4])<<8 | uint64(piece[n-1])
	return &q.sieve[mixed*0x9e3779b97f4a7c15>>40&uint64(len(q.sieve)-1)]
}

func (q *query) note(file string, piece []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	holders, wanted := q.found[string(piece)]
	if !wanted || len(holders) == q.enough || slices.Contains(holders, file) {
		return
	}
	q.found[string(piece)] = append(holders, file)
	if len(holders)+1 == q.enough {
		q.mesh(piece).Add(-1)
	}
}

// checkLines takes each line of a file for a piece.
func (q *query) checkLines(file string, data []byte) {
	if patches.IsBinary(data) {
		return
	}
	for line := range bytes.Lines(data) {
		if key := bytes.TrimSpace(line); len(key) >= shortestLine && q.mesh(key).Load() > 0 {
			q.note(file, key)
		}
	}
}

// wordBytes has 1 for each byte that isWordByte.
var wordBytes = sync.OnceValue(func() (table [256]uint8) {
	for c := range table {
		if isWordByte(byte(c)) {
			table[c] = 1
		}
	}
	return table
})

// checkNames takes each word of a file for a piece. It finds the edges of the words 64 bytes at a time and without a
// branch, as no processor can predict where a word ends.
func (q *query) checkNames(file string, data []byte) {
	if patches.IsBinary(data) {
		return
	}
	isWord, start, inWord := wordBytes(), 0, uint64(0)
	for at := 0; at <= len(data); at += 64 {
		var words uint64
		for _, c := range slices.Backward(data[at:min(at+64, len(data))]) {
			words = words<<1 | uint64(isWord[c])
		}
		for edges := words ^ (words<<1 | inWord); edges != 0; edges &= edges - 1 {
			edge := at + bits.TrailingZeros64(edges)
			if inWord == 1 && q.mesh(data[start:edge]).Load() > 0 {
				q.note(file, data[start:edge])
			}
			start, inWord = edge, inWord^1
		}
	}
}
