package quilt

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/patches"
)

// Copy is a scratch copy of a stack's tree, in which any program may work. The caller removes Dir.
type Copy struct {
	Dir string
	// The files of the tree and of the copy, when it was made.
	original, copied map[string]stamp
}

// stamp differs once a file was written. A program can keep a file's size and mtime, but not its ctime.
type stamp struct {
	size         int64
	mtime, ctime syscall.Timespec
}

// stamps covers the files and links below dir, apart from those of git and of the stack's state.
func (s *Stack) stamps(dir string) (map[string]stamp, error) {
	entries, err := files.List(dir, func(e files.Entry) bool { return e.Path == s.PCDir() || e.Name() == ".git" })
	found := map[string]stamp{}
	for _, entry := range entries {
		var info syscall.Stat_t
		if !entry.IsDir() && syscall.Lstat(dir+"/"+entry.Path, &info) == nil {
			found[entry.Path] = stamp{info.Size, info.Mtim, info.Ctim}
		}
	}
	return found, err
}

// Copy copies the tree, as it is on disk, into a new temporary directory.
func (s *Stack) Copy(ctx context.Context) (c *Copy, err error) {
	c = &Copy{}
	c.original, err = s.stamps(s.Root())
	if err != nil {
		return nil, err
	}
	c.Dir, err = os.MkdirTemp("", "quilt-")
	if err != nil {
		return nil, err
	}
	err = files.CopyTree(ctx, s.Root(), c.Dir, nil)
	if err == nil {
		c.copied, err = s.stamps(c.Dir)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(c.Dir))
	}
	return c, nil
}

// CarryBack amends the top patch with the changes made in a copy. It returns the files that it added to the patch, and
// those whose change it left in the copy: as binary, as one of the patches, or as changed in the tree too.
func (s *Stack) CarryBack(c *Copy) (added, left []string, err error) {
	tree, treeError := s.stamps(s.Root())
	copied, copyError := s.stamps(c.Dir)
	if err := cmp.Or(treeError, copyError); err != nil {
		return nil, nil, err
	}
	all := maps.Clone(c.copied)
	maps.Copy(all, copied)
	var changes []patches.Change
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if copied[name] == c.copied[name] {
			continue
		}
		old, oldError := s.Read(name)
		blob, newError := files.ReadBlob(files.Disk, c.Dir+"/"+name)
		if _, isFile := copied[name]; !isFile { // a directory may have taken its place
			blob = nil
		}
		change := patches.Change{Name: name, Old: old, New: (*patches.Blob)(blob)}
		switch {
		case oldError != nil, newError != nil, blob != nil && blob.Mode.Type()&^fs.ModeSymlink != 0:
			left = append(left, name)
		case change.Old.Equal(change.New):
		case tree[name] != c.original[name], strings.HasPrefix(name, s.PatchesDir()+"/"),
			patches.IsBinary(change.New.Content()):
			left = append(left, name)
		default:
			changes = append(changes, change)
		}
	}
	added, err = s.Amend(changes)
	return added, left, err
}
