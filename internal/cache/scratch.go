package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/gpudeb/gpudeb/internal/lock"
)

const scratchDir = "scratch"

// Scratch makes a private directory on the cache's file system. Should the run be killed, a later one removes it.
func (c *Cache) Scratch(ctx context.Context) (dir string, remove func(), err error) {
	parent, err := c.Prepare(scratchDir)
	if err != nil {
		return "", nil, err
	}
	c.sweep()
	dir, err = os.MkdirTemp(parent, "")
	if err != nil {
		return "", nil, err
	}
	release, err := lock.WaitExisting(ctx, dir, lock.Exclusive, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return c.Scratch(ctx) // another run took it for abandoned before it was locked
	}
	if err != nil {
		return "", nil, err
	}
	return dir, func() {
		_ = c.RemoveAll(dir) // what stays is left to the next run
		release()
	}, nil
}

// sweep removes the scratch directories that nobody holds.
func (c *Cache) sweep() {
	entries, _ := os.ReadDir(c.Path(scratchDir, ""))
	for _, entry := range entries {
		_, _ = c.removeUnused(c.Path(scratchDir, entry.Name()), false)
	}
}
