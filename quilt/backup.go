package quilt

import (
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// timestampFile may be among a patch's backups. quilt skips its checks on files older than it. We never trust it.
const timestampFile = ".timestamp"

func (s *Stack) backupOf(patch, file string) string { return s.pc(patch + "/" + file) }

// Tracks reports whether an applied patch has a backup of the file.
func (s *Stack) Tracks(patch, file string) bool {
	backup, _ := s.tree.Stat(s.backupOf(patch, file))
	if backup == nil || backup.Mode.IsDir() {
		return false
	}
	if file == timestampFile && backup.Size == 0 {
		m, _ := s.marks(patch)
		return m.Timestamp
	}
	return true
}

// backups lists the files that an applied patch tracks, sorted.
func (s *Stack) backups(patch string) ([]string, error) {
	files, err := s.tree.List(s.pc(patch))
	isStamp := func(file string) bool { return file == timestampFile && !s.Tracks(patch, file) }
	return slices.DeleteFunc(files, isStamp), err
}

// Files lists a patch's files, sorted: those that it tracks if it is applied, and else those that it names.
func (s *Stack) Files(patch string) ([]string, error) {
	if s.IsApplied(patch) {
		return s.backups(patch)
	}
	named, err := s.namedFiles(s.series.Entry(patch))
	return lists.Distinct(named), err
}

// namedFiles lists the files that a patch names before any damage, in its order and possibly twice.
func (s *Stack) namedFiles(entry Entry) (files []string, err error) {
	p, err := s.Patch(entry.Name)
	if p == nil {
		return nil, err
	}
	for _, f := range p.Files {
		if from, _ := f.Names(entry.Strip); f.Rename && from != "" {
			files = append(files, path.Clean(from))
		}
		if target := f.Target(entry.Strip); target != "" {
			files = append(files, path.Clean(target))
		}
	}
	return files, nil
}

// original returns a tracked file as it was before the patch, or nil if it did not exist.
func (s *Stack) original(patch, file string) (*stage.File, error) {
	backup, err := s.tree.Read(s.backupOf(patch, file))
	if backup == nil || backup.Size > 0 {
		return backup, err
	}
	if m, err := s.marks(patch); !m.wasEmpty(file) {
		return nil, err
	}
	return backup, nil
}

// backUp moves a file, or the fact that there is none, into a patch's backups.
func (s *Stack) backUp(patch, file string) error {
	current, err := s.tree.Stat(file)
	if err != nil {
		return err
	}
	if current == nil {
		if dir := s.emptyDirAbove(file); dir != "" {
			if err := s.editMarks(patch, func(m *marks) { m.Empty = append(m.Empty, []byte(dir+"/")) }); err != nil {
				return err
			}
		}
		return s.recordBackup(patch, file, nil)
	}
	if err := s.tree.Move(file, s.backupOf(patch, file)); err != nil {
		return err
	}
	return s.markBackup(patch, file, current.Size == 0)
}

// recordBackup writes a backup with the given contents, and leaves the file alone.
func (s *Stack) recordBackup(patch, file string, contents *patches.Blob) error {
	var backup stage.File
	if contents != nil {
		backup = stage.File{Data: contents.Data, Mode: contents.Mode}
	}
	if err := s.tree.Write(s.backupOf(patch, file), backup); err != nil {
		return err
	}
	return s.markBackup(patch, file, contents != nil && len(contents.Data) == 0)
}

func (s *Stack) markBackup(patch, file string, empty bool) error {
	s.trackers.forget()
	if !empty && file != timestampFile {
		return nil
	}
	return s.editMarks(patch, func(m *marks) {
		m.Timestamp = m.Timestamp || file == timestampFile
		if empty {
			m.Empty = append(m.Empty, []byte(file))
		}
	})
}

// emptyDirAbove returns the nearest existing directory above file, if it is empty.
func (s *Stack) emptyDirAbove(file string) string {
	dir := path.Dir(file)
	for dir != "." && !s.exists(dir) {
		dir = path.Dir(dir)
	}
	if dir == "." || !s.tree.IsEmptyDir(dir) {
		return ""
	}
	return dir
}

// restore moves a backup into the tree. It reports whether the file had existed.
func (s *Stack) restore(patch, file string, m marks) (existed bool, err error) {
	s.trackers.forget()
	backup, err := s.tree.Stat(s.backupOf(patch, file))
	if err != nil {
		return false, err
	}
	if backup.Size > 0 || m.wasEmpty(file) {
		if err := s.tree.Move(s.backupOf(patch, file), file); err != nil {
			return false, err
		}
		return true, s.tree.Touch(file)
	}
	if err := s.tree.Remove(s.backupOf(patch, file)); err != nil {
		return false, err
	}
	if err := s.deleteFile(file); err != nil {
		return false, err
	}
	for _, empty := range m.Empty {
		if dir := string(empty); strings.HasSuffix(dir, "/") && strings.HasPrefix(file, dir) {
			return false, s.makeDir(dir)
		}
	}
	return false, nil
}
