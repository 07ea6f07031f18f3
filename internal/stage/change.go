package stage

import (
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"
)

type undoRecord struct {
	node *node
	was  *entry
}

func (t *Tree) set(n *node, e *entry) {
	t.undo = append(t.undo, undoRecord{n, n.now})
	n.now = e
	for ; n != nil && !n.dirty; n = n.parent {
		n.dirty = true
	}
}

// Atomically runs change, and takes back what it did to the overlay if it fails.
func (t *Tree) Atomically(change func() error) error {
	mark := len(t.undo)
	err := change()
	if err != nil {
		for _, record := range slices.Backward(t.undo[mark:]) {
			record.node.now = record.was
		}
		t.undo = t.undo[:mark]
	}
	return err
}

// place puts e at n, and makes the directories above it.
func (t *Tree) place(n *node, e *entry) error {
	if n.now.isDir() {
		if e.isDir() {
			return nil
		}
		return &fs.PathError{Op: "write", Path: n.name, Err: unix.EISDIR}
	}
	if e.isDir() && n.now != nil {
		return &fs.PathError{Op: "make directory", Path: n.name, Err: unix.ENOTDIR}
	}
	if n.parent != nil && !n.parent.now.isDir() {
		if err := t.place(n.parent, &entry{File: File{Mode: fs.ModeDir}}); err != nil {
			return err
		}
	}
	t.set(n, e)
	return nil
}

// Write puts a file, link or directory at name, in place of any file or link there.
// Any further pieces follow the file's Data, and are joined only if it is read before the commit.
func (t *Tree) Write(name string, file File, more ...[]byte) error {
	n, err := t.resolve(name, file.Mode.IsDir())
	if err != nil {
		return err
	}
	file.Size = int64(len(file.Data))
	for _, piece := range more {
		file.Size += int64(len(piece))
	}
	t.held.Add(file.Size)
	e := &entry{File: file, more: more}
	if n.disk != nil {
		e.status = n.disk.status // for its owner
	}
	return t.place(n, e)
}

// Save writes a file that a person keeps, as an editor would: through a link, with its old permissions, and synced.
func (t *Tree) Save(name string, data []byte) error {
	n, err := t.resolve(name, true)
	if err != nil {
		return err
	}
	file := File{Data: data, Sync: true}
	if n.now != nil {
		file.Mode = n.now.Mode.Perm()
	}
	return t.Write(n.name, file)
}

// Move renames a file, link or directory. What is on the disk keeps its inode, and is not read.
func (t *Tree) Move(from, to string) error {
	source, err := t.resolve(from, false)
	if err != nil {
		return err
	}
	if source.now == nil {
		return &fs.PathError{Op: "move", Path: from, Err: fs.ErrNotExist}
	}
	moved := map[string]*entry{}
	err = t.walk(source, func(n *node) error {
		below := n.path[len(source.path):]
		moved[below] = n.now
		if n.now.isDir() {
			moved[below] = &entry{File: File{Mode: fs.ModeDir}}
		}
		t.set(n, nil)
		return nil
	})
	if err != nil {
		return err
	}
	for below, e := range moved {
		target, err := t.resolve(to+below, false)
		if err != nil {
			return err
		}
		if err := t.place(target, e); err != nil {
			return err
		}
	}
	return nil
}

// MoveWhole is Move in one rename, for a large directory that has no pending changes.
// Nothing may be at to, and until the commit nothing below either name can be reached.
func (t *Tree) MoveWhole(from, to string) error {
	source, err := t.resolve(from, false)
	if err != nil {
		return err
	}
	moved := source.now
	if !moved.isDir() {
		return t.Move(from, to)
	}
	if source.dirty && !moved.whole || source.parent == nil {
		return &fs.PathError{Op: "move", Path: from, Err: fs.ErrInvalid}
	}
	moved.whole = true
	t.set(source, nil)
	target, err := t.resolve(to, false)
	if err != nil {
		return err
	}
	if target.now != nil {
		return &fs.PathError{Op: "move to", Path: to, Err: fs.ErrExist}
	}
	return t.place(target, moved)
}

// Touch gives a file that was moved to name the time of the commit, so that make sees the change.
// A copy takes the place of another user's file, and of one with hard links elsewhere, whose time must not change.
func (t *Tree) Touch(name string) error {
	n, err := t.resolve(name, false)
	if err != nil || n.now == nil || n.now == n.disk || !n.now.Mode.IsRegular() || n.now.origin == nil {
		return err
	}
	e := n.now
	if (t.user == 0 || t.user == e.status.user) && (e.status.links == 1 || t.linksBeside(n) == e.status.links) {
		e.touch = true
		return nil
	}
	if err := t.load(e); err != nil {
		return err
	}
	return t.place(n, &entry{File: File{Data: e.Data, Mode: e.Mode, Size: e.Size, Sync: true}, status: e.status})
}

// linksBeside counts the names that n's file has in its own directory. As in quilt, such links last through a pop.
func (t *Tree) linksBeside(n *node) (count uint64) {
	if n.parent == nil {
		return 0
	}
	siblings, _ := t.contents(n.parent)
	for _, sibling := range siblings {
		if sibling.now.origin != nil && sibling.now.status.inode == n.now.status.inode {
			count++
		}
	}
	return count
}

// Remove deletes name, with everything below it. Nothing need be there.
func (t *Tree) Remove(name string) error {
	n, err := t.resolve(name, false)
	if err != nil {
		return err
	}
	if n == t.root {
		return &fs.PathError{Op: "remove", Path: name, Err: fs.ErrInvalid}
	}
	return t.walk(n, func(n *node) error {
		t.set(n, nil)
		return nil
	})
}

// Prune removes dir if it is empty, and then its parents likewise, up to the root.
func (t *Tree) Prune(dir string) error {
	n, err := t.resolve(dir, false)
	for ; err == nil && n.parent != nil && n.now.isDir() && t.isEmpty(n); n = n.parent {
		t.set(n, nil)
	}
	return err
}

// IsEmptyDir reports whether name is a directory with nothing in it.
func (t *Tree) IsEmptyDir(name string) bool {
	n, err := t.resolve(name, false)
	return err == nil && n.now.isDir() && t.isEmpty(n)
}

// isEmpty looks first at what is known, as directories can be large.
func (t *Tree) isEmpty(dir *node) bool {
	anyThere := func() bool {
		for _, n := range dir.children {
			if n.look() != nil || n.now != nil {
				return true
			}
		}
		return false
	}
	return !dir.now.whole && !anyThere() && t.list(dir) == nil && !anyThere()
}
