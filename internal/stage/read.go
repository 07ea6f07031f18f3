package stage

import (
	"io/fs"
	"slices"
	"time"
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
