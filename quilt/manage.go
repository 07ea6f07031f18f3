package quilt

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
)

// CheckName fails if a new patch cannot have this name.
func (s *Stack) CheckName(name string) error {
	switch {
	case strings.ContainsAny(name, blanks):
		return finding.Errorf("patch-name", "Patch name '%s' invalid: cannot contain spaces.", name)
	case path.Clean(name) == path.Clean(s.options.Series):
		const message = "No patch can be named '%s' as this would conflict with the\nseries file used internally by quilt."
		return finding.Errorf("patch-name", message, name)
	case !isSafeName(name) || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "/"):
		const message = "Patch name '%s' invalid: it must be a file name below %s/ that %s/ does not need."
		return finding.Errorf("patch-name", message, name, s.options.Patches, s.options.PC)
	}
	return nil
}

// Insert adds a patch to the series, just above the unapplied patch before, or with "" at the end.
// Give it its text with WritePatch.
func (s *Stack) Insert(name string, options []string, before string) error {
	if err := s.CheckName(name); err != nil {
		return err
	}
	if s.series.Index(name) >= 0 {
		return finding.Errorf("patch-exists", "Patch %s exists already", s.Label(name))
	}
	if s.IsApplied(before) {
		return finding.Errorf("patch-applied", "Patch %s is currently applied", s.Label(before))
	}
	s.series.Insert(name, options, before)
	return nil
}

// New starts an empty patch on top of the stack. The options go on its line of the series.
func (s *Stack) New(name string, options []string) error {
	return s.Atomically(func() error {
		if err := s.Insert(name, options, s.Next()); err != nil {
			return err
		}
		return s.stack(name)
	})
}

// Delete takes an unapplied patch out of the series. With file, it also removes the patch's file.
func (s *Stack) Delete(name string, file bool) error {
	if s.IsApplied(name) {
		return finding.Errorf("patch-applied", "Patch %s is currently applied", s.Label(name))
	}
	if file {
		if _, err := s.storedPatch(name); err != nil {
			return err
		}
		if err := s.tree.Remove(s.PatchFile(name)); err != nil {
			return err
		}
	}
	s.series.Remove(name)
	return nil
}

// checkUnused fails unless name is valid, and free in the series, among the patches and in .pc.
func (s *Stack) checkUnused(name, advice string) error {
	if err := s.CheckName(name); err != nil {
		return err
	}
	if s.series.Index(name) >= 0 || s.exists(s.PatchFile(name)) || s.exists(s.pc(name)) {
		return finding.Errorf("patch-exists", "Patch %s exists already, please choose a %s name", s.Label(name), advice)
	}
	return nil
}

// Rename gives a patch, applied or not, another name.
func (s *Stack) Rename(name, newName string) error {
	return s.relabel(name, newName, "different", func() error {
		if compressorOf(name) == nil && compressorOf(newName) == nil || path.Ext(name) == path.Ext(newName) {
			return s.tree.Move(s.PatchFile(name), s.PatchFile(newName))
		}
		if err := s.copyPatch(name, newName); err != nil {
			return err
		}
		return s.tree.Remove(s.PatchFile(name))
	})
}

// Fork puts a copy of a patch in its place, and leaves the patch's file as it is.
func (s *Stack) Fork(name, newName string) error {
	return s.relabel(name, newName, "new", func() error { return s.copyPatch(name, newName) })
}

func (s *Stack) copyPatch(name, newName string) error {
	text, err := s.ReadPatch(name)
	if err != nil {
		return err
	}
	return s.WritePatch(newName, text)
}

func (s *Stack) relabel(name, newName, advice string, carryFile func() error) error {
	if err := cmp.Or(s.checkUnused(newName, advice), s.checkEntry(name)); err != nil {
		return err
	}
	return s.Atomically(func() error {
		if s.HasPatch(name) {
			if err := carryFile(); err != nil {
				return err
			}
		}
		s.series.Replace(name, newName, s.series.Entry(name).Options)
		i := slices.Index(s.applied, name)
		if i < 0 {
			return nil
		}
		s.applied = slices.Concat(s.applied[:i], []string{newName}, s.applied[i+1:])
		for _, suffix := range stateSuffixes {
			if !s.exists(s.pc(name + suffix)) {
				continue
			}
			if err := s.tree.Move(s.pc(name+suffix), s.pc(newName+suffix)); err != nil {
				return err
			}
		}
		return s.dropState(name)
	})
}

// ForkName is the usual name of a patch's fork: fix.diff gives fix-2.diff, and that gives fix-3.diff.
func ForkName(name string) string {
	stem := name
	if compressorOf(stem) != nil {
		stem = strings.TrimSuffix(stem, path.Ext(stem))
	}
	if isPatchEnding(path.Ext(stem)) {
		stem = strings.TrimSuffix(stem, path.Ext(stem))
	}
	ending, number := name[len(stem):], 1
	if dash := strings.LastIndex(stem, "-"); dash >= 0 {
		if n, err := strconv.ParseUint(stem[dash+1:], 10, 31); err == nil {
			stem, number = stem[:dash], int(n)
		}
	}
	return stem + "-" + strconv.Itoa(number+1) + ending
}
