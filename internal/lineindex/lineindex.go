// Package lineindex finds the equal lines of a text.
//
// Diffs and merges spend most of their time on that. A map would copy each line, and take five times the memory.
package lineindex

import (
	"bytes"
	"hash/maphash"
	"iter"
	"math/bits"
)

// Index knows which lines are equal. It refers to the lines that it was made from.
type Index struct {
	// Firsts has, for each line, the first one that is equal to it.
	Firsts []int32

	lines        [][]byte
	table        []int32 // by hash, with linear probing: one more than a first line, or 0
	counts, next []int32 // next chains equal lines, from the first one on, and ends with 0
}

var seed = maphash.MakeSeed()

// New indexes lines.
func New(lines [][]byte) *Index {
	n := len(lines)
	x := &Index{Firsts: make([]int32, n), lines: lines, counts: make([]int32, n), next: make([]int32, n)}
	x.table = make([]int32, 2<<bits.Len(uint(n)))
	for i, line := range lines {
		slot := x.slot(line)
		if *slot == 0 {
			*slot = int32(i) + 1
		} else {
			x.next[i], x.next[*slot-1] = x.next[*slot-1], int32(i)
		}
		x.Firsts[i] = *slot - 1
		x.counts[*slot-1]++
	}
	return x
}

func (x *Index) slot(line []byte) *int32 {
	for at := maphash.Bytes(seed, line); ; at++ {
		slot := &x.table[at&uint64(len(x.table)-1)]
		if *slot == 0 || bytes.Equal(x.lines[*slot-1], line) {
			return slot
		}
	}
}

// First returns the first place of a line, or -1.
func (x *Index) First(line []byte) int { return int(*x.slot(line)) - 1 }

// Count returns how many places a line has.
func (x *Index) Count(line []byte) int {
	if first := x.First(line); first >= 0 {
		return int(x.counts[first])
	}
	return 0
}

// Places yields the places of a line, in no particular order.
func (x *Index) Places(line []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		at := x.First(line)
		for at >= 0 && yield(at) && x.next[at] > 0 {
			at = int(x.next[at])
		}
	}
}
