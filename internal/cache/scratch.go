package cache

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/internal/lock"
)

const scratchDir = "scratch"

// Scratch makes a private directory on the cache's file system. Should the run be killed, a later one removes it.
func (c *Cache) Scratch(ctx context.Context) (dir string, remove func(), err error) {
	parent, err := c.Prepare(scratchDir)
	if err != nil {
		return "", nil, err
	}
	c.sweep(ctx)
	// Without this lock, the directory could be taken for abandoned between being made and being locked.
	releaseParent, err := lock.Wait(ctx, parent, lock.Shared, nil)
	if err != nil {
		return "", nil, err
	}
	defer releaseParent()
	dir, err = os.MkdirTemp(parent, "")
	if err != nil {
		return "", nil, err
	}
	release, err := lock.Wait(ctx, dir, lock.Exclusive, nil)
	if err != nil {
		return "", nil, err
	}
	return dir, func() {
		_ = c.RemoveAll(dir) // what stays is left to the next run
		release()
	}, nil
}

// sweep removes the scratch directories that nobody holds.
func (c *Cache) sweep(ctx context.Context) {
	parent := c.Path(scratchDir, "")
	entries, _ := os.ReadDir(parent)
	if len(entries) == 0 {
		return
	}
	// Once this lock has been had, each directory that was listed is either locked or abandoned.
	releaseParent, err := lock.Wait(ctx, parent, lock.Exclusive, nil)
	if err != nil {
		return
	}
	releaseParent()
	for _, entry := range entries {
		_, _ = c.removeUnused(filepath.Join(parent, entry.Name()), false)
	}
}
