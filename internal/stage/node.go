package stage

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"golang.org/x/sys/unix"
)

var errMovedWhole = errors.New("is in a directory that is being moved whole")

const (
	maxLinks = 40  // as Linux
	nodeSize = 600 // about what a node takes, with its names and its entry
)

// node is one name in the tree, with no symbolic link above it. It is looked at when first needed.
type node struct {
	parent   *node
	name     string // from the root
	path     string // for system calls
	children map[string]*node
	dirty    bool // it or something below it was changed

	looked    sync.Once
	lookError error
	disk, now *entry // nil where there is nothing

	listed    sync.Once
	listError error
}

// entry is a file, link or directory. Moving it takes it to another node.
type entry struct {
	File
	more   [][]byte // what follows a new entry's Data, until it is loaded
	origin *node    // where it is on the disk; nil if it is new
	status status
	touch  bool
	whole  bool // a directory that moves with its contents unseen

	read      sync.Once
	readError error
}

func (e *entry) isDir() bool   { return e != nil && e.Mode.IsDir() }
func (e *entry) isWhole() bool { return e != nil && e.whole }
func (e *entry) isLink() bool  { return e != nil && e.Mode&fs.ModeSymlink != 0 }

// look fills in what the disk has at n. Its parent has been looked at.
func (n *node) look() error {
	n.looked.Do(func() {
		if n.parent != nil && !n.parent.disk.isDir() {
			return
		}
		path := n.path
		if n.name == "" {
			path += "/." // the root may be named through a link
		}
		st, err := lstat(path)
		if err == nil {
			n.disk = &entry{File: File{Mode: st.mode, ModTime: st.modTime(), Size: st.size}, origin: n, status: st}
			n.now = n.disk
		} else if !errors.Is(err, fs.ErrNotExist) {
			n.lookError = &fs.PathError{Op: "stat", Path: n.name, Err: err}
		}
	})
	return n.lookError
}

func (t *Tree) child(parent *node, base string) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := parent.children[base]
	if n == nil {
		n = &node{parent: parent, path: parent.path + "/" + base, name: base}
		if parent.name != "" {
			n.name = parent.name + "/" + base
		}
		if parent.children == nil {
			parent.children = map[string]*node{}
		}
		parent.children[base] = n
		t.held.Add(nodeSize)
	}
	return n
}

// resolve finds a name's node through the overlay's links. It follows a link at the end only if asked to.
func (t *Tree) resolve(name string, follow bool) (*node, error) {
	n, rest := t.root, name
	for _, mount := range t.mounts {
		if below, ok := strings.CutPrefix(name, mount.name); ok && (below == "" || below[0] == '/') {
			n, rest = mount, strings.TrimLeft(below, "/")
		}
	}
	fail := func(cause error) (*node, error) { return nil, &fs.PathError{Op: "find", Path: name, Err: cause} }
	if strings.HasPrefix(rest, "/") {
		return nil, outside(name)
	}
	if err := n.look(); err != nil {
		return nil, err
	}
	for links := 0; rest != ""; {
		var base string
		base, rest, _ = strings.Cut(rest, "/")
		switch {
		case base == "" || base == ".":
			continue
		case base == ".." && n.parent == nil, base == WorkDir && n == t.root:
			return nil, outside(name)
		case base == "..":
			n = n.parent
			continue
		case n.disk.isWhole() || n.now.isWhole():
			return fail(errMovedWhole)
		}
		n = t.child(n, base)
		if err := n.look(); err != nil {
			return nil, err
		}
		if !n.now.isLink() || rest == "" && !follow {
			continue
		}
		links++
		if links > maxLinks {
			return fail(unix.ELOOP)
		}
		from, target, err := t.linkTarget(n, name)
		if err != nil {
			return nil, err
		}
		n, rest = from, strings.TrimSuffix(target+"/"+rest, "/")
	}
	return n, nil
}

func outside(name string) error {
	return finding.Errorf(finding.TagPathOutsideTree, "%s leads outside the tree", name)
}

// linkTarget returns the target of a link on the way to name, as a name relative to a node.
func (t *Tree) linkTarget(link *node, name string) (*node, string, error) {
	if err := t.load(link.now); err != nil {
		return nil, "", err
	}
	target := string(link.now.Data)
	if !filepath.IsAbs(target) {
		return link.parent, target, nil
	}
	root, _ := filepath.Abs(t.dir)
	for _, prefix := range []string{root, files.Real(root)} {
		if below, ok := strings.CutPrefix(target+"/", prefix+"/"); ok {
			return t.root, below, nil
		}
	}
	return nil, "", outside(name)
}

// pieces are the contents of a new entry.
func (e *entry) pieces() [][]byte { return append([][]byte{e.Data}, e.more...) }

// load reads an entry's contents from the disk, or joins its pieces, once.
func (t *Tree) load(e *entry) error {
	e.read.Do(func() {
		if e.more != nil {
			e.Data, e.more = bytes.Join(e.pieces(), nil), nil
		}
		if e.origin == nil || e.isDir() {
			return
		}
		var err error
		e.Data, err = readContents(e.origin.path, e.status)
		if refusal, ok := errors.AsType[finding.Finding](err); ok {
			e.readError = refusal.At(e.origin.name, 0)
		} else if err != nil {
			e.readError = &fs.PathError{Op: "read", Path: e.origin.name, Err: cause(err)}
		}
		t.held.Add(int64(len(e.Data)))
	})
	return e.readError
}

// list makes a node for each name that a directory has on the disk, once.
func (t *Tree) list(dir *node) error {
	dir.listed.Do(func() {
		if !dir.disk.isDir() {
			return
		}
		entries, err := os.ReadDir(dir.path)
		if err != nil {
			dir.listError = &fs.PathError{Op: "list", Path: dir.name, Err: cause(err)}
		}
		for _, entry := range entries {
			t.child(dir, entry.Name())
		}
	})
	return dir.listError
}

// contents returns what a directory holds now, sorted by name.
func (t *Tree) contents(dir *node) ([]*node, error) {
	if err := t.list(dir); err != nil {
		return nil, err
	}
	children := t.known(dir)
	for _, n := range children {
		if err := n.look(); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(children, func(n *node) bool { return n.now == nil }), nil
}

// known returns the nodes below dir that have been asked for, sorted by name.
func (t *Tree) known(dir *node) []*node {
	t.mu.Lock()
	children := slices.Collect(maps.Values(dir.children))
	t.mu.Unlock()
	slices.SortFunc(children, func(a, b *node) int { return strings.Compare(a.name, b.name) })
	return children
}

// walk calls visit for everything at and below n, a directory after its contents.
func (t *Tree) walk(n *node, visit func(*node) error) error {
	if n.now == nil {
		return nil
	}
	if n.now.isWhole() {
		return &fs.PathError{Op: "list", Path: n.name, Err: errMovedWhole}
	}
	if n.now.isDir() {
		children, err := t.contents(n)
		if err != nil {
			return err
		}
		for _, child := range children {
			if err := t.walk(child, visit); err != nil {
				return err
			}
		}
	}
	return visit(n)
}
