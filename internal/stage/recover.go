package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
)

// recover undoes a killed commit.
func (t *Tree) recover() error {
	defer t.Discard()
	if st, err := lstat(filepath.Clean(t.work(""))); err == nil && !st.mode.IsDir() {
		return errors.New(WorkDir + " is not a directory")
	}
	u := &undoer{tree: t, careful: true}
	found, err := u.run()
	if found {
		note := finding.Warnf("interrupted", "An earlier command was interrupted, and has been undone")
		if u.rescued != nil {
			note = note.Remedyf("files that were changed since then are kept in %s", u.rescued.Dir)
		}
		t.notes = append(t.notes, note)
	}
	if err == nil && u.rescued != nil {
		t.deliverRescues()
	}
	return err
}

// undoer reverses a journal's renames. It may itself be killed at any point and run again.
// A journal can come with a tree from elsewhere, so its names are confined like any others.
type undoer struct {
	tree    *Tree
	careful bool // time has passed, in which the user may have edited the tree
	rescued *Rescue
}

func (u *undoer) run() (found bool, err error) {
	t := u.tree
	for _, phase := range []string{phaseIn, phaseOut} {
		st, err := lstat(t.work(phase))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return found, err
		}
		found = true
		if err := u.undoPhase(phase, st); errors.Is(err, errDamaged) {
			// Only a power cut does this. The work directory may hold originals, so all of it is kept.
			return found, u.rescue(filepath.Clean(t.work("")), "unsorted")
		} else if err != nil {
			return found, err
		}
	}
	return found, t.do(func() error { return removeAll(t.work("")) })
}

func (u *undoer) undoPhase(phase string, st status) error {
	t := u.tree
	data, err := readContents(t.work(phase), st)
	if err != nil {
		return err
	}
	j, err := parseJournal(data)
	if err != nil {
		return err
	}
	if phase == phaseIn {
		if err := u.each(j.In, undoIn); err != nil {
			return err
		}
		if err := u.each(j.Swaps, u.undoSwap); err != nil {
			return err
		}
		return t.renameJournal(phaseIn, phaseOut)
	}
	out := slices.Concat(j.OutFiles, j.OutDirs)
	slices.Reverse(out)
	if err := u.each(out, u.undoOut); err != nil {
		return err
	}
	if u.careful {
		rescueEdits := func(m move, slot string) error { return u.rescueEdits(m.Name, slot, st.modTime()) }
		if err := u.each(slices.Concat(j.Swaps, j.In), rescueEdits); err != nil {
			return err
		}
	}
	return t.do(func() error { return os.Remove(t.work(phaseOut)) })
}

// each finds both ends of every move on the disk as it is at that moment.
func (u *undoer) each(moves []move, undo func(m move, slot string) error) error {
	work := &Tree{dir: filepath.Clean(u.tree.work(""))}
	for _, m := range moves {
		slot, err := work.locate(m.Slot)
		if err != nil {
			return err
		}
		m.path, err = u.tree.locate(m.Name)
		if err != nil {
			return err
		}
		if err := u.tree.do(func() error { return undo(m, slot) }); err != nil {
			return writeError(m.Name, err)
		}
	}
	return nil
}

func (t *Tree) locate(name string) (string, error) {
	t.Discard()
	n, err := t.resolve(name, false)
	if err != nil {
		return "", err
	}
	return n.path, nil
}

func undoIn(m move, slot string) error {
	if files.Exists(slot) || !files.Exists(m.path) {
		return nil
	}
	return rename(m.path, slot)
}

// undoSwap goes by way of the spare name, and so also undoes a swap that stopped halfway.
func (u *undoer) undoSwap(m move, slot string) error {
	spare := u.tree.spare(m)
	if !files.Exists(spare) {
		if !m.Old.isAt(slot, m.path) {
			return nil
		}
		if err := rename(slot, spare); err != nil {
			return err
		}
	}
	if err := undoIn(m, slot); err != nil {
		return err
	}
	return u.undoOut(m, spare)
}

// isAt reports whether the file is at slot, and not at path. In a copy of the tree only its size and time can tell.
func (id identity) isAt(slot, path string) bool {
	there, err := lstat(slot)
	if err != nil || there.size != id.Size || there.nanos != id.Nanos {
		return err == nil && there.inode == id.Inode
	}
	here, _ := lstat(path)
	return here.inode != id.Inode
}

func (u *undoer) undoOut(m move, slot string) error {
	kept, err := os.Lstat(slot)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if present, err := os.Lstat(m.path); err == nil {
		if os.SameFile(kept, present) {
			return os.Remove(slot)
		}
		if err := u.rescue(m.path, m.Name); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(m.path), 0o777); err != nil {
		return err
	}
	return rename(slot, m.path)
}

// rescueEdits keeps the files at or below slot that were changed after the commit had put them in the tree.
// The commit's own files have its time, or that of the file that they are a copy of.
func (u *undoer) rescueEdits(name, slot string, committed time.Time) error {
	if !files.Exists(slot) {
		return nil
	}
	return filepath.WalkDir(slot, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		st, err := lstat(path)
		if err != nil {
			return err
		}
		name := name + path[len(slot):]
		original, _ := lstat(filepath.Join(u.tree.dir, name))
		isCopy := original.size == st.size && original.nanos == st.nanos
		if isCopy || st.size == 0 || st.nanos == committed.UnixNano() {
			return os.Remove(path)
		}
		return u.rescue(path, name)
	})
}

func (u *undoer) rescue(path, name string) error {
	if u.rescued == nil {
		u.rescued = u.tree.NewRescue()
	}
	u.tree.Discard()
	target, err := u.tree.locate(u.rescued.unused(name))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	return rename(path, target)
}
