package quilt

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// Add makes an applied patch track a file, which need not exist yet. Call it before changing the file.
func (s *Stack) Add(patch, file string) error {
	i, err := s.position(patch)
	if err != nil {
		return err
	}
	file = path.Clean(file)
	if isBelow(file, s.options.Patches) {
		return finding.Errorf("path-in-patches", "File %s is located below %s/", file, s.options.Patches)
	}
	if err := s.checkChanges([]patches.Change{{Name: file}}); err != nil {
		return err
	}
	if s.Tracks(patch, file) {
		return finding.Errorf(finding.TagAlreadyTracked, "File %s is already in patch %s", file, s.Label(patch))
	}
	if err := s.checkUnshadowed(i, file); err != nil {
		return err
	}
	current, err := s.tree.Read(file)
	switch {
	case err != nil:
		return err
	case current != nil && current.Mode&fs.ModeSymlink != 0:
		return finding.Errorf("add-symlink", "Cannot add symbolic link %s", file)
	case current != nil && current.Mode.IsDir():
		return finding.Errorf("add-directory", "Cannot add directory %s", file)
	}
	return s.Atomically(func() error {
		// The original's inode becomes the backup, so an editor cannot write into a hard-linked twin.
		if err := s.backUp(patch, file); err != nil || current == nil {
			return err
		}
		return s.tree.Write(file, stage.File{Data: current.Data, Mode: current.Mode, ModTime: current.ModTime})
	})
}

func (s *Stack) checkUnshadowed(i int, file string) error {
	later, err := s.nextTracker(i+1, file)
	if later != "" {
		return finding.Errorf(finding.TagShadowed, "File %s modified by patch %s", file, s.Label(later))
	}
	return err
}

// editsToFile is editsTo for one file, provided that the applied patch is the last to track it.
func (s *Stack) editsToFile(patch, file string) ([]edit, error) {
	i, err := s.position(patch)
	if err != nil {
		return nil, err
	}
	if !filepath.IsLocal(file) || !s.Tracks(patch, file) {
		return nil, finding.Errorf("not-tracked", "File %s is not in patch %s", file, s.Label(patch))
	}
	if err := s.checkUnshadowed(i, file); err != nil {
		return nil, err
	}
	return s.editsTo(i, file)
}

// Remove restores a file, and makes the patch stop tracking it. Edits that were in no patch are rescued.
func (s *Stack) Remove(patch, file string) error {
	file = path.Clean(file)
	edited, err := s.editsToFile(patch, file)
	if err != nil {
		return err
	}
	m, err := s.marks(patch)
	if err != nil {
		return err
	}
	return s.Atomically(func() error {
		if err := s.keepEdits(edited); err != nil {
			return err
		}
		if _, err := s.restore(patch, file, m); err != nil {
			return err
		}
		if named, _ := s.namedFiles(s.series.Entry(patch)); slices.Contains(named, file) {
			if err := s.tree.Write(s.pc(patch+refreshSuffix), stage.File{}); err != nil {
				return err
			}
		}
		return s.editMarks(patch, func(m *marks) {
			m.Timestamp = m.Timestamp && file != timestampFile
			m.Empty = slices.DeleteFunc(m.Empty, func(empty []byte) bool { return string(empty) == file })
		})
	})
}

// Revert makes a file what the patch's file says, and reports whether it was anything else. That is rescued.
func (s *Stack) Revert(patch, file string) (changed bool, err error) {
	file = path.Clean(file)
	edited, err := s.editsToFile(patch, file)
	if len(edited) == 0 {
		return false, err
	}
	want := edited[0].want
	return true, s.Atomically(func() error {
		if err := s.keepEdits(edited); err != nil || want == nil {
			return err
		}
		return s.write(patches.Change{Name: file, Old: want, New: want}, false)
	})
}
