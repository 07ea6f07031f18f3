package stage

import (
	"io/fs"
	"slices"
	"time"
	"unsafe"

	"github.com/gpudeb/gpudeb/internal/slab"
)

// File is a file, a symbolic link or a directory.
type File struct {
	// Data is the contents, or a link's target. It is shared, and must not be modified.
	Data []byte
	// Mode is the type and permissions. To Write, 0 means a plain file with the default permissions.
	Mode fs.FileMode
	// ModTime is zero for a file that will get the time of the commit.
	ModTime time.Time
	// Size is the length of Data, even where Stat leaves Data out. Write ignores it.
	Size int64
	// Sync marks a file that cannot be derived again. It reaches the disk before it replaces the old one.
	Sync bool
	// Stamp marks an empty file that must be newer than the other files of its commit.
	Stamp bool
}

// Text is the Data as a string, in the same memory.
func (f *File) Text() string { return unsafe.String(unsafe.SliceData(f.Data), len(f.Data)) }

// Stat returns what name is now, without its Data, or nil if there is nothing. A link is not followed.
func (t *Tree) Stat(name string) (*File, error) {
	n, err := t.resolve(name, false)
	if err != nil || n.now == nil {
		return nil, err
	}
	return &File{Mode: n.now.Mode, ModTime: n.now.ModTime, Size: n.now.Size}, nil
}

// Read is Stat with the Data.
func (t *Tree) Read(name string) (*File, error) { return t.read(name, false) }

// ReadThrough is Read, but follows a link.
func (t *Tree) ReadThrough(name string) (*File, error) { return t.read(name, true) }

func (t *Tree) read(name string, follow bool) (*File, error) {
	n, err := t.resolve(name, follow)
	if err != nil || n.now == nil {
		return nil, err
	}
	if err := t.load(n.now); err != nil {
		return nil, err
	}
	file := n.now.File
	return &file, nil
}

// Peek is Read for a file that is needed only once, and tells which version it read.
// The tree does not keep the Data, which lies in buffer if that has room.
func (t *Tree) Peek(name string, buffer []byte) (*File, Version, error) {
	version, err := t.Version(name)
	e := version.entry
	if e == nil {
		return nil, version, err
	}
	if e.origin == nil || !e.Mode.IsRegular() {
		file, err := t.Read(name)
		return file, version, err
	}
	data, err := readContents(e.origin.path, e.status, slab.Of(buffer))
	if err != nil {
		return nil, version, &fs.PathError{Op: "read", Path: e.origin.name, Err: err}
	}
	return &File{Data: data, Mode: e.Mode, ModTime: e.ModTime, Size: e.Size}, version, nil
}

// Version stands for a file as it is until the next commit, and stays with it when it is moved.
// Equal versions have equal contents. The zero value is no file.
type Version struct{ entry *entry }

// Version returns that of what name is now. A link is not followed.
func (t *Tree) Version(name string) (Version, error) {
	n, err := t.resolve(name, false)
	if err != nil {
		return Version{}, err
	}
	return Version{n.now}, nil
}

// Follow returns the name, free of links, that name leads to. Nothing need be there.
func (t *Tree) Follow(name string) (string, error) {
	n, err := t.resolve(name, true)
	if err != nil {
		return "", err
	}
	return n.name, nil
}

// List returns the files and links at any depth below dir, sorted, by their names relative to it.
func (t *Tree) List(dir string) ([]string, error) {
	top, err := t.resolve(dir, true)
	if err != nil || !top.now.isDir() {
		return nil, err
	}
	var names []string
	err = t.walk(top, func(n *node) error {
		if !n.now.isDir() {
			names = append(names, n.path[len(top.path)+1:])
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// Preload lists a directory, so that asking for many names that it lacks costs no system calls.
func (t *Tree) Preload(dir string) {
	if n, err := t.resolve(dir, true); err == nil && !n.disk.isWhole() {
		_ = t.list(n)
	}
}
