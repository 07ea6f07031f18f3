// Package slab hands out one block of memory in pieces.
package slab

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Slab is the rest of a block, which is freed when all its pieces are. It is safe for concurrent use.
type Slab struct {
	mu   sync.Mutex
	free []byte
}

// Of cuts up the given memory.
func Of(block []byte) *Slab { return &Slab{free: block} }

// OfHugePages is for the many files that one job holds together: faulting in small pages is a sixth of a
// long push. It has room for nearly any real series and no more, because a virtual machine that has
// given its free memory back to the host takes milliseconds to get each huge page again.
func OfHugePages() *Slab {
	const page, pages = 2 << 20, 8
	block := make([]byte, (pages+1)*page)
	block = block[-uintptr(unsafe.Pointer(&block[0]))%page:][:pages*page]
	_ = unix.Madvise(block, unix.MADV_HUGEPAGE) // small pages will do
	return Of(block)
}

// Bytes returns the next piece, or new memory if there is no room or no Slab.
func (s *Slab) Bytes(size int) []byte {
	if s != nil {
		if piece := s.cut(size); piece != nil {
			return piece
		}
	}
	return make([]byte, size)
}

func (s *Slab) cut(size int) (piece []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size <= len(s.free) {
		piece, s.free = s.free[:size:size], s.free[size:]
	}
	return piece
}
