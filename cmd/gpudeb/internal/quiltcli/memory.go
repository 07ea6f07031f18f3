package quiltcli

import (
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// prepareMemory sets the runtime up for pushing or popping many patches.
func prepareMemory() {
	// Faulting in small pages is a tenth of such a run. A block that is freed untouched becomes the heap.
	_ = unix.Madvise(make([]byte, 32<<20), unix.MADV_HUGEPAGE)
	runtime.GC()
	// Nearly everything stays in use until the commit, so collecting early gains nothing.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(150 << 20)
}
