package quiltcli

// This file tunes Go's runtime for long series.

import (
	"runtime"
	"runtime/debug"
)

// collectLate turns the garbage collector down: nearly everything stays in use until the commit.
func collectLate() {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(150 << 20)
}

// overlapDiskWaits is for the commit of a long pop. Freeing a directory can wait for the disk, too briefly
// for Go to lend the goroutine's processor to another, so there must be processors to spare.
func overlapDiskWaits() { runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 8)) }

// collectEarly is for a command that must hold the files of so many patches at once. It keeps garbage from doubling that.
func collectEarly(patches int) {
	if patches >= 1000 {
		debug.SetGCPercent(10)
	}
}
