package stage

// This file moves files where the kernel will not rename them.

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gpudeb/gpudeb/internal/files"
	"golang.org/x/sys/unix"
)

// rename also works between file systems, and for the directories that overlayfs will not rename.
func rename(from, to string) error {
	return moveVia(filepath.Join(filepath.Dir(to), WorkDir+"~"), from, to)
}

// copying is held during a copy, as all copies into one directory have the same draft.
var copying sync.Mutex

// moveVia builds any copy under the name draft. Only when that is whole, and in place, is the source removed.
func moveVia(draft, from, to string) error {
	err := unix.Rename(from, to)
	if !errors.Is(err, unix.EXDEV) {
		return err
	}
	copying.Lock()
	defer copying.Unlock()
	if err := removeAll(draft); err != nil {
		return err
	}
	err = copyAll(from, draft)
	if err == nil {
		err = flush(draft)
	}
	if err == nil {
		err = unix.Rename(draft, to)
	}
	if err != nil {
		return errors.Join(err, removeAll(draft))
	}
	return removeAll(from)
}

// copyAll copies anything, with its permissions, its time and, if it may, its owner.
// files.CopyTree makes a tree to work in, so it keeps neither owners, nor directories' modes and times, nor pipes.
func copyAll(from, to string) error {
	st, err := lstat(from)
	if err != nil {
		return err
	}
	switch st.mode.Type() {
	case fs.ModeSymlink:
		return files.CopyEntry(from, to)
	case fs.ModeDir:
		err = copyDir(from, to)
	case 0:
		err = files.CopyEntry(from, to)
	default:
		err = unix.Mkfifo(to, 0o600) // a pipe, socket or device holds no data
	}
	if err != nil {
		return err
	}
	_ = os.Lchown(to, st.user, st.group) // only root may give a file away
	_ = os.Chmod(to, st.mode)            // some file systems have no permissions
	return setTime(to, st.modTime())
}

func copyDir(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := copyAll(from+"/"+entry.Name(), to+"/"+entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

// flush waits until a copy is on the disk. For a directory, one call for the file system is quicker than one a file.
func flush(path string) error {
	st, err := lstat(path)
	if err != nil || !st.mode.IsDir() && !st.mode.IsRegular() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if st.mode.IsDir() {
		return unix.Syncfs(int(file.Fd()))
	}
	return file.Sync()
}

// removeAll also removes directories that their owner has made read-only.
func removeAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
