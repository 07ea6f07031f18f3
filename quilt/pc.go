package quilt

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
)

// The names in .pc, besides a directory of backups for each applied patch.
const (
	versionRecord = ".version"
	patchesRecord = ".quilt_patches"
	seriesRecord  = ".quilt_series"
	appliedRecord = "applied-patches"
	ignoreRecord  = ".gitignore"
	snapshotDir   = ".snap"
	oldRescueDir  = ".rescued" // where earlier releases kept rescued files
	refreshSuffix = "~refresh" // after a patch's name: it was forced, and must be refreshed
	marksSuffix   = "~gpudeb"  // after a patch's name: see marks
)

// stateSuffixes lead from a patch's name to all that .pc holds for it.
var stateSuffixes = []string{"", refreshSuffix, marksSuffix}

// FormatVersion is that of the .pc directories that quilt and dpkg-source write.
const FormatVersion = "2"

func (s *Stack) pc(name string) string { return s.options.PC + "/" + name }

func (s *Stack) exists(name string) bool {
	file, _ := s.tree.Stat(name)
	return file != nil
}

func (s *Stack) readApplied() error {
	version, err := s.tree.Read(s.pc(versionRecord))
	if err != nil {
		return err
	}
	if text := blob(version).Content(); len(text) > 0 && string(bytes.TrimSpace(text)) != FormatVersion {
		const message = "The quilt meta-data in %s/ has version %.20q, but only version %s is supported"
		return finding.Errorf("pc-version", message, s.options.PC, bytes.TrimSpace(text), FormatVersion).
			Remedyf("pop the patches with the program that pushed them")
	}
	list, err := s.tree.Read(s.pc(appliedRecord))
	if list == nil || err != nil {
		return err
	}
	for line := range strings.Lines(string(list.Data)) {
		if name := strings.TrimRight(strings.TrimSuffix(line, "\n"), "\r"); isSafeName(name) {
			s.applied = append(s.applied, name)
		} else if name != "" {
			return finding.Errorf(finding.TagPathOutsideTree, "%q cannot be the name of a patch", name).
				At(s.pc(appliedRecord), 0)
		}
	}
	s.appliedSaved = s.applied
	return nil
}

// Init makes the next Commit create .pc, where the locations of the patches and the series are remembered.
// Applying a patch does so too.
func (s *Stack) Init() { s.initialize = true }

func (s *Stack) saveApplied() error {
	inUse := s.initialize || len(s.applied) > 0 && !slices.Equal(s.applied, s.appliedSaved)
	if inUse && (s.options.Forget || !s.exists(s.pc(versionRecord))) {
		records := map[string]string{
			versionRecord: FormatVersion, patchesRecord: s.options.Patches, seriesRecord: s.options.Series,
		}
		if s.options.GitIgnore {
			records[ignoreRecord] = "*"
		}
		for name, text := range records {
			if old, _ := s.Load(s.pc(name)); string(old) == text+"\n" {
				continue
			}
			if err := s.tree.Write(s.pc(name), stage.File{Data: []byte(text + "\n")}); err != nil {
				return err
			}
		}
	}
	if slices.Equal(s.applied, s.appliedSaved) {
		return nil
	}
	s.appliedSaved = s.applied
	if len(s.applied) == 0 {
		return s.tree.Remove(s.pc(appliedRecord))
	}
	return s.tree.Write(s.pc(appliedRecord), stage.File{Data: []byte(strings.Join(s.applied, "\n") + "\n")})
}

// isSafeName reports whether a patch of this name stays inside the patches' directory, and has room in .pc.
func isSafeName(name string) bool {
	first, _, _ := strings.Cut(path.Clean(name), "/")
	reserved := []string{
		".", versionRecord, patchesRecord, seriesRecord, appliedRecord, ignoreRecord, snapshotDir, oldRescueDir,
	}
	return filepath.IsLocal(name) && !slices.Contains(reserved, first) && !strings.Contains("/"+name+"/", "/../") &&
		!strings.HasSuffix(name, refreshSuffix) && !strings.HasSuffix(name, marksSuffix)
}

func (s *Stack) checkEntry(name string) error {
	if isSafeName(name) {
		return nil
	}
	const message = "%s cannot be the name of a patch: it leads outside %s/, or %s/ needs the name"
	return finding.Errorf(finding.TagPathOutsideTree, message, name, s.options.Patches, s.options.PC).
		At(s.series.File, s.series.Entry(name).Line)
}

// NeedsRefresh reports whether the patch was forced on, and not refreshed since.
func (s *Stack) NeedsRefresh(name string) bool {
	return name != "" && s.exists(s.pc(name+refreshSuffix))
}

// dropState removes all that .pc holds for a patch, and the directories that this leaves empty.
func (s *Stack) dropState(name string) error {
	for _, suffix := range stateSuffixes {
		if err := s.tree.Remove(s.pc(name + suffix)); err != nil {
			return err
		}
	}
	s.trackers.forget()
	return s.tree.Prune(path.Dir(s.pc(name)))
}

// moveOldRescues takes the files that earlier releases rescued out of .pc, which dpkg-source erases.
func (s *Stack) moveOldRescues() error {
	old := s.pc(oldRescueDir)
	if s.options.ReadOnly || !s.exists(old) {
		return nil
	}
	rescue := s.tree.NewRescue()
	if err := rescue.Move(old, "."); err != nil {
		return err
	}
	const message = "The files that were kept in %s are now in %s"
	s.notes = append(s.notes, finding.Warnf("rescue-moved", message, old, rescue.Dir))
	return s.tree.Commit()
}
