// Package cache owns the cache directory: its kinds of entries, their locks and use times, scratch space, and trimming.
//
// An entry is KIND/NAME, and takes one of three forms: a small record ([Cache.Read]), a directory that never changes
// ([Cache.Make]), or a directory that its user keeps up ([Cache.Use]). Damage to the first two is noticed here.
// An entry's modification time is its last use. Those who use a directory share a lock on it, which keeps it from
// being trimmed.
package cache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/internal/lock"
	"golang.org/x/sys/unix"
)

// Kind is a kind of entry, and the name of the directory that holds those.
type Kind string

// The kinds of entry. Each has a row in the table of kinds in trim.go.
const (
	Debs           Kind = "debs"     // downloaded packages, as plain files; whoever uses one makes a hard link to it
	Sources        Kind = "sources"  // downloaded source packages
	Upstream       Kind = "upstream" // orig tarballs, and what is made from them
	Layers         Kind = "layers"
	Builds         Kind = "builds" // where a cell is built, and where its tree stays if that fails
	CompilerCaches Kind = "ccache"
	Indexes        Kind = "indexes"
	Solutions      Kind = "solutions" // answers that took time to compute
	Keys           Kind = "keys"
)

const locksDir = "locks"

// Cache is one user's view of a cache directory. It is safe for concurrent use, by any number of processes.
type Cache struct {
	// RemoveAll removes a tree. Layers hold files of other user ids, which the default, os.RemoveAll, has to leave.
	RemoveAll func(path string) error

	dir string

	mu   sync.Mutex
	held []func()
}

// Open returns the cache in dir, which need not exist yet.
func Open(dir string) *Cache {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Cache{RemoveAll: os.RemoveAll, dir: dir}
}

// Close lets the directories that were used be trimmed. So does the end of the process, or dropping the Cache.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, release := range c.held {
		release()
	}
	c.held = nil
}

// Dir is the cache's directory, as an absolute path.
func (c *Cache) Dir() string { return c.dir }

// Path is where an entry is, or would be.
func (c *Cache) Path(kind Kind, name string) string { return filepath.Join(c.dir, string(kind), name) }

// Prepare makes the directory of a kind, and returns it. It is private: layers hold set-user-id programs.
func (c *Cache) Prepare(kind Kind) (string, error) {
	if err := os.MkdirAll(c.dir, 0o777); err != nil {
		return "", err
	}
	dir := c.Path(kind, "")
	err := os.MkdirAll(dir, 0o700)
	// What is made here must inherit nothing from above: a set-group-id bit gives a build's directories the wrong
	// modes, and dpkg cannot copy an ACL that names a group which the sandbox lacks.
	_ = unix.Removexattr(dir, "system.posix_acl_default")
	_ = os.Chmod(dir, 0o700)
	return dir, err
}

// Touch records a use of an entry. Read, Use and Find do so themselves.
func (c *Cache) Touch(kind Kind, name string) {
	now := time.Now()
	_ = os.Chtimes(c.Path(kind, name), now, now)
}

// Read returns a record, unless it is missing or damaged.
func (c *Cache) Read(kind Kind, name string) (data []byte, found bool) {
	stored, _ := os.ReadFile(c.Path(kind, name))
	sum, data, _ := bytes.Cut(stored, []byte("\n"))
	if string(sum) != fmt.Sprintf("%x", sha256.Sum256(data)) {
		return nil, false
	}
	c.Touch(kind, name)
	return data, true
}

// Write stores a record. A failure costs only time, so it is not reported.
func (c *Cache) Write(kind Kind, name string, data []byte) {
	if dir, err := c.Prepare(kind); err == nil {
		stored := fmt.Appendf(nil, "%x\n%s", sha256.Sum256(data), data)
		_ = renameio.WriteFile(c.Path(kind, name), stored, 0o644, renameio.WithTempDir(dir))
	}
}

// Remember returns the value in a record, or else computes it, and stores it if compute calls it worth keeping.
func Remember[T any](c *Cache, kind Kind, name string, compute func() (value T, keep bool, err error)) (T, error) {
	var stored T
	if data, found := c.Read(kind, name); found && gob.NewDecoder(bytes.NewReader(data)).Decode(&stored) == nil {
		return stored, nil
	}
	value, keep, err := compute()
	var record bytes.Buffer
	if err == nil && keep && gob.NewEncoder(&record).Encode(value) == nil {
		c.Write(kind, name, record.Bytes())
	}
	return value, err
}

// Use returns a directory whose content the caller keeps up and checks. It is made, empty, if it is missing.
func (c *Cache) Use(ctx context.Context, kind Kind, name string) (dir string, err error) {
	dir, err = c.mkdir(kind, name)
	if err != nil {
		return "", err
	}
	release, err := lock.WaitExisting(ctx, dir, lock.Shared, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return c.Use(ctx, kind, name) // it was trimmed just now
	}
	if err != nil {
		return "", err
	}
	c.keep(kind, name, release)
	return dir, nil
}

// Take is Use for a directory that only one run may have at a time. It does not wait for another run.
func (c *Cache) Take(kind Kind, name string) (dir string, taken bool, err error) {
	dir, err = c.mkdir(kind, name)
	if err != nil {
		return "", false, err
	}
	release, taken, _ := lock.Try(dir, lock.Exclusive)
	if taken {
		c.keep(kind, name, release)
	}
	return dir, taken, nil
}

func (c *Cache) mkdir(kind Kind, name string) (dir string, err error) {
	if _, err := c.Prepare(kind); err != nil {
		return "", err
	}
	return c.Path(kind, name), os.MkdirAll(c.Path(kind, name), 0o755)
}

// Lock waits until this run is the only one that writes an entry. It calls waiting as lock.Wait does.
func (c *Cache) Lock(ctx context.Context, kind Kind, name string, waiting func()) (release func(), err error) {
	dir, err := c.Prepare(locksDir)
	if err != nil {
		return nil, err
	}
	return lock.Wait(ctx, filepath.Join(dir, string(kind)+"-"+name), lock.Exclusive, waiting)
}

func (c *Cache) keep(kind Kind, name string, release func()) {
	c.Touch(kind, name)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = append(c.held, release)
}
