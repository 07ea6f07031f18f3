package quilt

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// Write replaces a file of the tree, or with nil deletes it. No patch is told of it.
func (s *Stack) Write(name string, contents *patches.Blob) error {
	return s.write(patches.Change{Name: name, New: contents}, true)
}

// Load returns the contents of a file that a person keeps, following a link. It returns nil if there is none.
func (s *Stack) Load(name string) ([]byte, error) {
	file, err := s.tree.ReadThrough(name)
	return blob(file).Content(), err
}

// Save writes such a file as an editor would: through a link, and with its old permissions.
func (s *Stack) Save(name string, data []byte) error { return s.tree.Save(name, data) }

// write makes a change. Only what a patch cannot make again need be synced.
func (s *Stack) write(c patches.Change, sync bool) error {
	if c.New == nil {
		return s.deleteFile(c.Name)
	}
	file := stage.File{Data: c.New.Data, Mode: c.New.Mode, Sync: sync}
	if c.Old == nil && file.Mode == 0o644 {
		file.Mode = 0 // the umask decides
	}
	return s.tree.Write(c.Name, file, c.Pieces...)
}

// deleteFile also removes the directories that become empty, as GNU patch does. It leaves a directory alone.
func (s *Stack) deleteFile(name string) error {
	current, err := s.tree.Stat(name)
	if err != nil || current != nil && current.Mode.IsDir() {
		return err
	}
	if err := s.tree.Remove(name); err != nil {
		return err
	}
	return s.tree.Prune(path.Dir(name))
}

func (s *Stack) makeDir(name string) error {
	return s.tree.Write(name, stage.File{Mode: fs.ModeDir})
}

func isBelow(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

// checkChanges refuses changes that would damage the stack itself, or that .pc cannot record.
func (s *Stack) checkChanges(changes []patches.Change) error {
	names := make(map[string]bool, len(changes))
	for _, c := range changes {
		names[c.Name] = true
	}
	for _, c := range changes {
		if !filepath.IsLocal(c.Name) {
			return finding.Errorf(finding.TagPathOutsideTree, "%s leads outside the tree", c.Name)
		}
		dir, err := s.tree.Follow(path.Dir(c.Name))
		if err != nil {
			return err
		}
		name := path.Join(dir, path.Base(c.Name))
		if isBelow(name, s.options.PC) {
			return finding.Errorf("path-in-pc", "File %s is located below %s/", c.Name, s.options.PC)
		}
		holdsStack := isBelow(name, s.options.Patches) || isBelow(s.options.Patches, name)
		if c.New.IsLink() && (holdsStack || path.Base(name) == s.options.Series) {
			return finding.Errorf("path-in-pc", "a patch may not make %s a symbolic link: the stack is kept there", c.Name)
		}
		for above := path.Dir(c.Name); above != "."; above = path.Dir(above) {
			if names[above] {
				const message = "one patch cannot change both %s and %s, as their backups would collide"
				return finding.Errorf("file-and-directory", message, above, c.Name).Remedyf("split it in two")
			}
		}
	}
	return nil
}
