// Package stage is the one way in which gpudeb changes a user's tree.
//
// A Tree is an overlay in memory on a locked directory. Changes are made to the overlay, where later
// reads see them, and Commit writes them all or none. No name leads outside the directory, whether by
// ".." or by a symbolic link: that is a finding. Files are replaced and never written into, so hard links are safe.
package stage

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lock"
)

// WorkDir is the directory, at the root, that exists while a commit runs or after one was killed.
const WorkDir = ".gpudeb-stage"

// Options configures Open. The zero value opens a confined tree for writing.
type Options struct {
	// ReadOnly shares the lock with other readers. The overlay can still be changed, but not committed.
	ReadOnly bool
	// Outside lists names that the user chose and that may lead outside the root. Each is then a root of its own.
	Outside []string
	// Waiting is called if the lock has not come within a second.
	Waiting func()
	// Fault, for tests, is called before each change to the disk, and makes that change fail with its error.
	Fault func() error
}

// Tree is a directory with pending changes. Reads may run concurrently with each other, but not with changes.
type Tree struct {
	dir     string
	options Options
	unlock  func()
	user    int // who we are

	mu     sync.Mutex // guards each node's children
	root   *node
	mounts []*node
	undo   []undoRecord
	held   atomic.Int64

	notes        finding.List
	plainRenames bool // for tests: act as on a file system that cannot swap
}

// Open locks dir, waiting for any other user of it, and undoes a commit that was killed.
func Open(ctx context.Context, dir string, options Options) (*Tree, error) {
	if _, err := os.Stat(dir + "/."); err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: cause(err)}
	}
	t := &Tree{dir: dir, options: options, user: os.Geteuid()}
	if err := t.lockAndRecover(ctx); err != nil {
		t.Close()
		return nil, err
	}
	if !options.ReadOnly {
		for _, dir := range t.deliverRescues() {
			note := finding.Warnf("rescue-moved", "The files that an earlier command kept are now in %s", dir)
			t.notes = append(t.notes, note)
		}
	}
	return t, nil
}

func (t *Tree) lockAndRecover(ctx context.Context) error {
	kind := lock.Exclusive
	if t.options.ReadOnly {
		kind = lock.Shared
	}
	for {
		if err := t.waitForLock(ctx, kind); err != nil {
			return err
		}
		t.Discard()
		if !files.Exists(t.work("")) {
			return nil
		}
		if err := t.waitForLock(ctx, lock.Exclusive); err != nil {
			return err
		}
		if err := t.recover(); err != nil {
			// Not wrapped, as a finding about the journal would be shown without these words.
			return fmt.Errorf("cannot undo an interrupted command: %s\n  its files are in %s", err.Error(), t.work(""))
		}
	}
}

// waitForLock locks the directory itself, so that no lock file is left behind and a killed process holds nothing.
func (t *Tree) waitForLock(ctx context.Context, mode lock.Mode) (err error) {
	t.Close()
	t.unlock, err = lock.Wait(ctx, t.dir, mode, t.options.Waiting)
	return err
}

// Close releases the lock. Changes that were not committed are dropped.
func (t *Tree) Close() {
	if t.unlock != nil {
		t.unlock()
		t.unlock = nil
	}
}

// Dir is the directory as Open got it.
func (t *Tree) Dir() string { return t.dir }

// Notes returns, once, what the user should hear: that a killed commit was undone, or where rescued files are.
func (t *Tree) Notes() finding.List {
	notes := t.notes
	t.notes = nil
	return notes
}

// Held is about the number of bytes in memory. A long job can commit when it grows large.
func (t *Tree) Held() int64 { return t.held.Load() }

// Discard drops the pending changes and everything that was read.
func (t *Tree) Discard() {
	t.root, t.mounts, t.undo = &node{path: t.dir}, nil, nil
	t.held.Store(0)
	for _, name := range t.options.Outside {
		if path, outside := t.leadsOutside(name); outside {
			t.mounts = append(t.mounts, &node{name: filepath.Clean(name), path: path})
		}
	}
}

// leadsOutside returns where name is on the disk, and whether it cannot be reached within the root.
func (t *Tree) leadsOutside(name string) (string, bool) {
	if _, err := t.resolve(name, true); !finding.Is(err, finding.TagPathOutsideTree) {
		return "", false
	}
	if !filepath.IsAbs(name) {
		name = t.dir + "/" + name
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target, true
	}
	return name, true
}

func (t *Tree) work(name string) string { return t.dir + "/" + WorkDir + "/" + name }

// Holder lets a public type that embeds it share its Tree with this module alone.
type Holder struct{ tree *Tree }

// Hold returns a Holder of t.
func Hold(t *Tree) Holder { return Holder{t} }

func (h Holder) heldTree() *Tree { return h.tree }

// Of returns the Tree of a value that embeds a Holder, such as a *quilt.Stack.
func Of(holder interface{ heldTree() *Tree }) *Tree { return holder.heldTree() }
