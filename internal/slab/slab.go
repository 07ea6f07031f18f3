// Package slab hands out memory for the many files that one job holds together, from huge pages.
// Faulting in small ones is a sixth of a long push.
package slab

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	hugePage  = 2 << 20
	blockSize = 8 * hugePage
)

// Slab cuts up blocks, each of which is freed when all its pieces are. It is safe for concurrent use.
type Slab struct {
	mu   sync.Mutex
	free []byte
}

// Bytes is make([]byte, size), and for a nil Slab just that.
func (s *Slab) Bytes(size int) []byte {
	if s == nil || size == 0 || size > hugePage {
		return make([]byte, size)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.free) < size {
		block := make([]byte, blockSize)
		s.free = block[-uintptr(unsafe.Pointer(&block[0]))%hugePage:]
		_ = unix.Madvise(s.free, unix.MADV_HUGEPAGE) // small pages will do
	}
	piece := s.free[:size:size]
	s.free = s.free[size:]
	return piece
}
