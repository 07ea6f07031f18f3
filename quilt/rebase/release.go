package rebase

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// maxSearched is the size of the largest file that is searched for moved code and for names.
const maxSearched = 8 << 20

// notUpstream lists the entries at the root of a tree that no release replaces.
var notUpstream = []string{"debian", ".git", ".hg", ".svn", ".bzr", StateDir, stage.WorkDir}

func inDebian(name string) bool { return strings.HasPrefix(name, "debian/") }

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// release reads an unpacked release straight from the disk, and keeps nothing in memory.
type release struct {
	root      *os.Root
	overrides patches.MapTree // what patches have covered up on the disk
	list      func() ([]string, error)
}

func openRelease(dir string, overrides patches.MapTree) (*release, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	r := &release{root: root, overrides: overrides}
	r.list = sync.OnceValues(func() (names []string, err error) {
		return names, walkFiles(dir, []string{"debian", ".pc"}, func(name string, info fs.FileInfo) {
			if info.Size() <= maxSearched {
				names = append(names, name)
			}
		})
	})
	return r, nil
}

// List implements carry.Release.
func (r *release) List() ([]string, error) { return r.list() }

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
		blob.Data, err = r.root.ReadFile(name)
	} else if info.Mode()&fs.ModeSymlink != 0 {
		var target string
		target, err = r.root.Readlink(name)
		blob.Data = []byte(target)
	}
	return blob, err
}

// walkFiles visits the regular files of a source tree, apart from those below skip, version control and our own.
func walkFiles(dir string, skip []string, visit func(name string, info fs.FileInfo)) error {
	var walk func(prefix string) error
	walk = func(prefix string) error {
		entries, err := os.ReadDir(dir + "/" + prefix)
		for _, entry := range entries {
			name := prefix + entry.Name()
			switch {
			case err != nil:
			case slices.Contains(skip, name) || name != "debian" && slices.Contains(notUpstream, name):
			case entry.IsDir():
				err = walk(name + "/")
			case entry.Type().IsRegular():
				var info fs.FileInfo
				if info, err = entry.Info(); err == nil {
					visit(name, info)
				}
			}
		}
		return err
	}
	return walk("")
}
