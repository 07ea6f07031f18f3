package stage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gpudeb/gpudeb/internal/parallel"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// waiters is how many files are made, synced or freed at once. These wait for the disk, which can serve many together.
const waiters = 32

// renamers is how many files are renamed at once. The kernel takes them in turn, but the next can find its names.
const renamers = 2

var errChanged = errors.New("changed by another program meanwhile; run the command again")

// Commit writes the pending changes, all or none, and then forgets what it has read.
//
//  1. Build the new files and directories in the work directory. Nearly all that needs space happens here.
//  2. Write the journal, a list of the renames to come, under the name "out".
//  3. Rename what goes away or moves into the work directory.
//  4. Rename the journal to "in". Swap each replaced file with its successor, and rename the rest into the tree.
//  5. Remove the journal, which makes the change final, and then the work directory.
//
// Until step 5 nothing is destroyed, so a failure, or the next Open after a kill, can reverse the renames.
func (t *Tree) Commit() error {
	if t.options.ReadOnly {
		return errors.New("the tree was opened read-only")
	}
	defer t.Discard()
	p := t.plan()
	if len(p.changed) == 0 {
		return nil
	}
	if err := t.do(func() error { return os.Mkdir(t.work(""), 0o777) }); err != nil {
		return err
	}
	if err := p.run(); err != nil {
		if _, undoError := (&undoer{tree: t}).run(); undoError != nil {
			return fmt.Errorf("%w\n  the next command will undo what was done (%w)", err, undoError)
		}
		return err
	}
	t.emptyTrash()
	t.deliverRescues()
	return nil
}

func (p *plan) run() error {
	t := p.tree
	// The kernel's clock for files lags time.Now, and make must not see sources from the future.
	work, err := os.Stat(t.work(""))
	if err != nil {
		return err
	}
	p.now = work.ModTime().Add(-time.Microsecond) // see File.Stamp
	for _, step := range []func() error{
		p.buildAll,
		func() error { return parallel.EachOn(waiters, p.synced, p.build) },
		func() error { return parallel.Each(p.changed, checkUnchanged) },
		func() error { return t.writeJournal(&p.journal, p.now) },
		func() error { return p.each(renamers, p.journal.OutFiles, p.moveOut) },
		func() error { return p.each(1, p.journal.OutDirs, p.moveOut) }, // one may be inside another
		func() error { return parallel.Each(p.touched, p.setTime) },
		func() error { return t.renameJournal(phaseOut, phaseIn) },
		func() error { return p.each(renamers, p.journal.Swaps, p.exchange) },
		func() error { return p.each(renamers, p.journal.In, p.moveIn) },
		func() error { return t.do(func() error { return os.Remove(t.work(phaseIn)) }) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// do makes one change to the disk.
func (t *Tree) do(change func() error) error {
	if t.options.Fault != nil {
		if err := t.options.Fault(); err != nil {
			return err
		}
	}
	return change()
}

// buildAll fills many directories at once, but each on one goroutine, as the kernel locks it for each new entry.
func (p *plan) buildAll() error {
	var group errgroup.Group
	group.SetLimit(waiters)
	var fill func(dir string) error
	fill = func(dir string) error {
		for _, b := range p.builds[dir] {
			err := p.build(b)
			if err == nil && b.node.now.isDir() {
				started := group.TryGo(func() error { return fill(b.slot) })
				if !started {
					err = fill(b.slot)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	group.Go(func() error { return fill(".") })
	return group.Wait()
}

func (p *plan) build(b build) error {
	return writeError(b.node.name, p.tree.do(func() error { return create(p.tree.work(b.slot), b.node.now, p.now) }))
}

// emptyTrash removes the work directory. What cannot be cleared away now is left to the next Open.
func (t *Tree) emptyTrash() {
	_ = t.do(func() error { return removeAtOnce(t.work(""), waiters) })
	_ = t.do(func() error { return removeAll(t.work("")) })
}

// removeAtOnce removes what it can of a directory, several entries at a time, as freeing each may wait for the disk.
func removeAtOnce(path string, workers int) error {
	dir, err := open(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(-1)
	_ = parallel.EachOn(workers, entries, func(entry fs.DirEntry) error {
		if entry.IsDir() {
			return removeAtOnce(path+"/"+entry.Name(), max(1, workers/4))
		}
		return unix.Unlink(path + "/" + entry.Name())
	})
	return unix.Rmdir(path)
}

// checkUnchanged guards against programs that do not take the lock, such as editors.
func checkUnchanged(n *node) error {
	st, err := lstat(n.path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return writeError(n.name, err)
	case (err == nil) != (n.disk != nil), err == nil && st != n.disk.status:
		return writeError(n.name, errChanged)
	}
	return nil
}

func (p *plan) each(workers int, moves []move, do func(move) error) error {
	return parallel.EachOn(workers, moves, func(m move) error {
		return writeError(m.Name, p.tree.do(func() error { return do(m) }))
	})
}

func (p *plan) moveOut(m move) error { return rename(m.path, p.tree.work(m.Slot)) }

// exchange swaps a file with its slot. Where the file system cannot do that at once, as NFS, it takes three steps.
func (p *plan) exchange(m move) error {
	t, slot := p.tree, p.tree.work(m.Slot)
	if !t.plainRenames && unix.Renameat2(unix.AT_FDCWD, m.path, unix.AT_FDCWD, slot, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	spare := t.spare(m)
	if unix.Linkat(unix.AT_FDCWD, m.path, unix.AT_FDCWD, spare, 0) != nil {
		if err := rename(m.path, spare); err != nil {
			return err
		}
	}
	if err := t.do(func() error { return rename(slot, m.path) }); err != nil {
		return err
	}
	return t.do(func() error { return rename(spare, slot) })
}

func (p *plan) moveIn(m move) error { return rename(p.tree.work(m.Slot), m.path) }

func (p *plan) setTime(slot string) error {
	_ = setTime(p.tree.work(slot), p.now) // some file systems keep no times, and the contents are right without it
	return nil
}

func writeError(name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "write", Path: name, Err: cause(err)}
}
