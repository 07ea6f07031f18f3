// Package slab hands out one block of memory in pieces.
package slab

import (
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// Slab is the rest of a block, which is freed when all its pieces are. It is safe for concurrent use.
type Slab struct {
	mu   sync.Mutex
	free []byte // beyond its length are the huge pages not yet asked for
}

// Of cuts up the given memory.
func Of(block []byte) *Slab { return &Slab{free: slices.Clip(block)} }

// OfHugePages is for the many files that one job holds together: faulting in small pages is a sixth of a
// long push. It has room for nearly any real series.
func OfHugePages() *Slab {
	const size = 8 * hugePage
	block := make([]byte, size+hugePage)
	return &Slab{free: block[-uintptr(unsafe.Pointer(&block[0]))%hugePage:][:0:size]}
}

// Bytes returns the next piece, or new memory if the Slab is full, busy or nil.
func (s *Slab) Bytes(size int) []byte {
	if s != nil {
		if piece := s.cut(size); piece != nil {
			return piece
		}
	}
	return make([]byte, size)
}

func (s *Slab) cut(size int) (piece []byte) {
	if !s.mu.TryLock() { // its holder may be waiting for a page
		return nil
	}
	defer s.mu.Unlock()
	if size > cap(s.free) {
		return nil
	}
	for size > len(s.free) {
		s.addHugePage()
	}
	piece, s.free = s.free[:size:size], s.free[size:]
	return piece
}

// addHugePage leaves the rest of the block to small pages once a huge one costs more than it saves.
// That happens where the kernel must compact memory, or a virtual machine must get it back from its host.
func (s *Slab) addHugePage() {
	page, began := s.free[len(s.free):][:hugePage], time.Now()
	_ = unix.Madvise(page, unix.MADV_HUGEPAGE) // small pages will do
	page[0] = 0
	if s.free = s.free[:len(s.free)+hugePage]; time.Since(began) > time.Millisecond {
		s.free = s.free[:cap(s.free)]
	}
}
