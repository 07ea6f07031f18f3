package slab

import (
	"bytes"
	"testing"
)

func TestPiecesAreZeroAndNeverOverlap(t *testing.T) {
	for _, s := range []*Slab{nil, Of(make([]byte, 5000)), OfHugePages()} {
		var pieces [][]byte
		for i := range 30 { // more than there is room for
			size := []int{0, 1, 4097, 1 << 20, 3 << 20}[i%5]
			piece := s.Bytes(size)
			if piece == nil || len(piece) != size || cap(piece) != size || bytes.Count(piece, []byte{0}) != size {
				t.Fatalf("piece %d is not %d zeros", i, size)
			}
			copy(piece, bytes.Repeat([]byte{byte(i)}, size))
			pieces = append(pieces, piece)
		}
		for i, piece := range pieces {
			if bytes.Count(piece, []byte{byte(i)}) != len(piece) {
				t.Errorf("piece %d was overwritten", i)
			}
		}
	}
}
