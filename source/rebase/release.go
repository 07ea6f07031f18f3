package rebase

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// maxSearched is how much of a file is searched for moved code and for names.
const maxSearched = 4 << 20

// notUpstream lists the entries at the root of a tree that no release replaces.
var notUpstream = []string{"debian", ".git", ".hg", ".svn", ".bzr", StateDir, stage.WorkDir}

func inDebian(name string) bool { return strings.HasPrefix(name, "debian/") }

// release reads an unpacked release straight from the disk, and keeps nothing in memory.
type release struct {
	root      *os.Root
	overrides patches.MapTree // what patches have covered up on the disk
}

func openRelease(dir string, overrides patches.MapTree) (*release, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &release{root, overrides}, nil
}

// Scan implements carry.Release.
func (r *release) Scan(visit func(name string, data []byte)) error {
	names, err := listFiles(r.root.Name(), "debian", ".pc")
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { _, covered := r.overrides[name]; return covered })
	for name, blob := range r.overrides {
		if blob != nil {
			visit(name, blob.Data)
		}
	}
	buffers := sync.Pool{New: func() any { return new([maxSearched]byte) }}
	return parallel.Each(names, func(name string) error {
		buffer := buffers.Get().(*[maxSearched]byte)
		defer buffers.Put(buffer)
		// Not os.Open, whose extra system calls would double the time of a search.
		fd, err := syscall.Open(r.root.Name()+"/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NOFOLLOW, 0)
		if err != nil {
			return &fs.PathError{Op: "open", Path: name, Err: err}
		}
		defer syscall.Close(fd)
		n, err := syscall.Read(fd, buffer[:])
		if err != nil {
			return &fs.PathError{Op: "read", Path: name, Err: err}
		}
		visit(name, buffer[:n])
		return nil
	})
}

// Read implements patches.Tree.
func (r *release) Read(name string) (*patches.Blob, error) {
	if blob, ok := r.overrides[name]; ok {
		return blob, nil
	}
	info, err := r.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	blob := &patches.Blob{Mode: info.Mode()}
	if info.Mode().IsRegular() {
		blob.Data, err = r.readFile(name, info.Size())
	} else if info.Mode()&fs.ModeSymlink != 0 {
		var target string
		target, err = r.root.Readlink(name)
		blob.Data = []byte(target)
	}
	return blob, err
}

func (r *release) readFile(name string, size int64) ([]byte, error) {
	if size > stage.MaxFileSize {
		return nil, finding.Errorf("too-large", "in the new release, the file is %v", stage.ErrTooLarge).At(name, 0)
	}
	data, err := r.root.ReadFile(name)
	return data, cmp.Or(err, patches.CheckLines(name, data))
}

// listFiles returns the regular files of a source tree, apart from those below skip, version control and our own.
func listFiles(dir string, skip ...string) (names []string, err error) {
	err = filepath.WalkDir(dir+"/", func(file string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, file)
		skipped := slices.Contains(skip, name) || name != "debian" && slices.Contains(notUpstream, name)
		switch {
		case err != nil:
		case skipped && entry.IsDir():
			return fs.SkipDir
		case !skipped && entry.Type().IsRegular():
			names = append(names, name)
		}
		return err
	})
	return names, err
}
