package patches

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io/fs"
)

// Blob is a file's content and mode. A symbolic link's Data is its target. This package never
// modifies a Blob, and callers must not modify one that it returns.
type Blob struct {
	Data []byte
	Mode fs.FileMode
}

// Content returns the blob's data, or nil for an absent file.
func (b *Blob) Content() []byte {
	if b == nil {
		return nil
	}
	return b.Data
}

// IsLink reports whether the blob is a symbolic link. An absent file is none.
func (b *Blob) IsLink() bool { return b != nil && b.Mode&fs.ModeSymlink != 0 }

// IsExecutable reports whether the blob is there, and its owner may run it.
func (b *Blob) IsExecutable() bool { return b != nil && b.Mode&0o100 != 0 }

// Equal reports whether both are absent, or have the same content, type and executable bit.
func (b *Blob) Equal(other *Blob) bool {
	if b == nil || other == nil {
		return b == other
	}
	return gitMode(b.Mode) == gitMode(other.Mode) && bytes.Equal(b.Data, other.Data)
}

// Tree gives the files that a patch is applied to.
type Tree interface {
	// Read returns the file at a clean, relative, slash-separated path, or nil if there is none.
	// A directory is a Blob with fs.ModeDir.
	Read(name string) (*Blob, error)
}

// MapTree is a Tree in memory.
type MapTree map[string]*Blob

// Read implements Tree.
func (t MapTree) Read(name string) (*Blob, error) { return t[name], nil }

// TreeFunc makes a function a Tree.
type TreeFunc func(name string) (*Blob, error)

// Read implements Tree.
func (f TreeFunc) Read(name string) (*Blob, error) { return f(name) }

// Change is one path before and after a patch. A nil Blob is an absent file.
type Change struct {
	Name     string
	Old, New *Blob
	// Pieces, if there are any, are New's content in place of its Data. See Options.InPieces.
	Pieces [][]byte
}

// join gives New its Data.
func (c *Change) join() {
	if c.Pieces != nil {
		c.New, c.Pieces = &Blob{bytes.Join(c.Pieces, nil), c.New.Mode}, nil
	}
}

// Overlay is a Tree with changes laid over it. With only Base set, it is that tree.
type Overlay struct {
	Base    Tree
	Changes []Change // each path once, in the order first written
	index   map[string]int
}

// Read implements Tree.
func (o *Overlay) Read(name string) (*Blob, error) {
	if i, ok := o.index[name]; ok {
		o.Changes[i].join()
		return o.Changes[i].New, nil
	}
	return o.Base.Read(name)
}

// Write records changes. Of several to one path, the first Old and the last New are kept.
func (o *Overlay) Write(changes ...Change) {
	for _, c := range changes {
		if i, ok := o.index[c.Name]; ok {
			o.Changes[i].New, o.Changes[i].Pieces = c.New, c.Pieces
			continue
		}
		if o.index == nil {
			o.index = map[string]int{}
		}
		o.index[c.Name] = len(o.Changes)
		o.Changes = append(o.Changes, c)
	}
}

// BlobHash returns git's name for a file with this content, of which an index line has the start.
func BlobHash(data []byte) string {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", len(data))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}
