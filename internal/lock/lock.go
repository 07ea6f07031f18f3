// Package lock is the one way to lock a file or directory against other runs.
//
// A directory is locked itself, so nothing is left behind.
// The kernel frees a lock when its holder dies.
package lock

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Mode says whether others may hold the lock too.
type Mode bool

// The modes.
const (
	Shared    Mode = false
	Exclusive Mode = true
)

const (
	retry    = 5 * time.Millisecond
	patience = time.Second // a shorter wait is not worth a message
)

// Wait takes the lock, unless ctx ends first. If that takes over a second it calls waiting, which may be nil, once.
// A path that does not exist becomes an empty file. It is safe to call release more than once.
func Wait(ctx context.Context, path string, mode Mode, waiting func()) (release func(), err error) {
	if _, err := os.Stat(path); err != nil {
		if err := os.WriteFile(path, nil, 0o666); err != nil {
			return nil, err
		}
	}
	return WaitExisting(ctx, path, mode, waiting)
}

// WaitExisting is Wait for something that others may remove. Then the error is fs.ErrNotExist.
func WaitExisting(ctx context.Context, path string, mode Mode, waiting func()) (release func(), err error) {
	began := time.Now()
	for {
		release, taken, err := Try(path, mode)
		if taken || err != nil {
			return release, err
		}
		if waiting != nil && time.Since(began) > patience {
			waiting()
			waiting = nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retry):
		}
	}
}

// Try takes the lock on something that exists, if it is free. It is not taken if its last holder removed it just now.
func Try(path string, mode Mode) (release func(), taken bool, err error) {
	file := flock.New(path, flock.SetFlag(os.O_RDONLY))
	try := file.TryRLock
	if mode == Exclusive {
		try = file.TryLock
	}
	before, _ := os.Stat(path)
	taken, err = try()
	if after, _ := os.Stat(path); !taken || !os.SameFile(before, after) {
		_ = file.Close()
		return nil, false, err
	}
	return func() { _ = file.Close() }, true, nil
}
