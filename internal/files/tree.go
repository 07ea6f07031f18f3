package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gpudeb/gpudeb/internal/limits"
)

// Opener finds files by name: an *os.Root, or Disk.
type Opener interface {
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Open(name string) (*os.File, error)
}

// Disk is the Opener of ordinary paths.
var Disk Opener = disk{}

type disk struct{}

func (disk) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }
func (disk) Readlink(name string) (string, error)   { return os.Readlink(name) }
func (disk) Open(name string) (*os.File, error)     { return os.Open(name) }

// Dir is os.DirFS for walking a user's tree: it also takes the names that are not UTF-8, which that refuses.
type Dir string

// Open implements fs.FS. It does not wait for a pipe's writer, which also saves Go four system calls.
func (d Dir) Open(name string) (fs.File, error) {
	return os.OpenFile(string(d)+"/"+name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// ReadDir implements fs.ReadDirFS.
func (d Dir) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(string(d) + "/" + name) }

// Blob is a file's content, a symbolic link's target, or just the mode of anything else.
// A pointer to it converts to a *patches.Blob.
type Blob struct {
	Data []byte
	Mode fs.FileMode
}

// ReadBlob returns nil if nothing has the name. A file larger than limits.File is a finding.
func ReadBlob(in Opener, name string) (*Blob, error) {
	info, err := in.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := in.Readlink(name)
		return &Blob{[]byte(target), info.Mode()}, err
	case !info.Mode().IsRegular():
		return &Blob{Mode: info.Mode()}, nil
	case info.Size() > limits.File:
		return nil, limits.TooLarge("the file", limits.File).At(name, 0)
	}
	file, err := in.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return &Blob{data, info.Mode()}, err
}

// Entry is something in a tree. Path is relative to the tree's top.
type Entry struct {
	Path string
	fs.DirEntry
}

// List returns what is below dir, in lexical order, with each directory before its content. It follows no link but dir
// itself, and leaves out, with their content, the entries that skip reports. skip may be nil.
func List(dir string, skip func(Entry) bool) (found []Entry, err error) {
	err = fs.WalkDir(Dir(dir), ".", func(name string, d fs.DirEntry, err error) error {
		switch entry := (Entry{name, d}); {
		case err != nil || name == ".":
			return err
		case skip == nil || !skip(entry):
			found = append(found, entry)
		case d.IsDir():
			return fs.SkipDir
		}
		return nil
	})
	return found, err
}

// CopyTree copies what List finds below from into the directory to, which it makes if need be.
func CopyTree(ctx context.Context, from, to string, skip func(Entry) bool) error {
	entries, err := List(from, skip)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o777); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := CopyEntry(from+"/"+entry.Path, filepath.Join(to, entry.Path)); err != nil {
			return err
		}
	}
	return nil
}

// CopyEntry copies a file of any size or a symbolic link, with its exact permissions and its time, by which make knows
// what to build again. Of a directory it makes an empty one that its owner can fill. Devices, pipes and sockets hold
// no data, and are passed over.
func CopyEntry(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		return os.MkdirAll(to, info.Mode().Perm()|0o700)
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		if err := os.Symlink(target, to); err != nil {
			return err
		}
	case 0:
		if err := Copy(from, to, 0o600); err != nil {
			return err
		}
		if err := os.Chmod(to, info.Mode().Perm()); err != nil {
			return err
		}
	default:
		return nil
	}
	stamp := unix.NsecToTimespec(info.ModTime().UnixNano())
	return unix.UtimesNanoAt(unix.AT_FDCWD, to, []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW)
}
