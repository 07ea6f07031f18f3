package quilt

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
)

// PopOptions says what Pop may override.
type PopOptions struct {
	// Force pops a patch that has edits which its file does not record. The edited files are rescued.
	Force bool
}

// Popped is what taking a patch off did.
type Popped struct {
	Name     string
	Removed  []string // the files that the patch had created
	Restored []string
}

// Pop takes the top patch off. It compares contents, never times, to find edits that would be lost.
func (s *Stack) Pop(options PopOptions) (*Popped, error) {
	name := s.Top()
	if _, err := s.position(name); err != nil {
		return nil, err
	}
	if !options.Force && s.NeedsRefresh(name) {
		return nil, finding.Errorf("needs-refresh", "Patch %s needs to be refreshed first.", s.Label(name))
	}
	files, err := s.backups(name)
	if err != nil {
		return nil, err
	}
	var edited []edit
	if !s.isVerified(files) {
		edited, err = s.editedFiles(len(s.applied)-1, files)
	}
	if err != nil && !options.Force {
		return nil, err
	} else if err != nil {
		edited = []edit{}
		for _, file := range files {
			edited = append(edited, edit{file: file})
		}
	}
	if !options.Force && slices.ContainsFunc(edited, func(e edit) bool { return !e.modeOnly }) {
		return nil, finding.Errorf(finding.TagUnrecordedEdits, "Patch %s does not remove cleanly (refresh it or enforce with -f)", s.Label(name)).
			Remedyf("Hint: `quilt diff -z' will show the pending changes.")
	}
	popped := &Popped{Name: name}
	err = s.tree.Atomically(func() error {
		if err := s.keepEdits(edited); err != nil {
			return err
		}
		return s.restoreAll(popped, files)
	})
	if err != nil {
		return nil, err
	}
	s.Forget()
	return popped, nil
}

func (s *Stack) restoreAll(popped *Popped, files []string) error {
	m, err := s.marks(popped.Name)
	if err != nil {
		return err
	}
	for _, file := range files {
		existed, err := s.restore(popped.Name, file, m)
		if err != nil {
			return err
		}
		if existed {
			popped.Restored = append(popped.Restored, file)
		} else {
			popped.Removed = append(popped.Removed, file)
		}
	}
	return s.dropState(popped.Name)
}

// Forget takes the top patch off the list of applied patches, and touches neither the tree nor its backups.
func (s *Stack) Forget() {
	s.trackers.forget(s.Top())
	s.applied = slices.Clip(s.applied[:max(0, len(s.applied)-1)])
}

// edit is a file that is not as its patch makes it.
type edit struct {
	file     string
	modeOnly bool // builds often make a script executable, which must not stop a pop
}

// keepEdits moves edited files out of the tree, and notes where they are.
func (s *Stack) keepEdits(edited []edit) error {
	if len(edited) == 0 {
		return nil
	}
	rescue := s.tree.NewRescue()
	var names []string
	for _, e := range edited {
		if current, _ := s.tree.Stat(e.file); current == nil || current.Mode.IsDir() {
			continue
		}
		if err := rescue.Move(e.file, e.file); err != nil {
			return err
		}
		names = append(names, e.file)
	}
	if names != nil {
		s.notes = append(s.notes, finding.Warnf(finding.TagEditsKept,
			"Changes to %s were in no patch; a copy is kept in %s", strings.Join(names, ", "), rescue.Dir))
	}
	return nil
}

// editedFiles returns those of files that differ from what the applied patch at position i makes of its backups.
func (s *Stack) editedFiles(i int, files []string) ([]edit, error) {
	recorded, err := s.recorded(i)
	if err != nil {
		return nil, err
	}
	return s.compare(recorded, i, files)
}

func (s *Stack) compare(recorded patches.Tree, i int, files []string) ([]edit, error) {
	var edited []edit
	for _, file := range files {
		want, err := recorded.Read(file)
		if err != nil {
			return nil, err
		}
		got, err := s.At(i + 1).Read(file)
		if err != nil {
			return nil, err
		}
		if contents, mode := differences(want, got); contents || mode {
			edited = append(edited, edit{file: file, modeOnly: !contents})
		}
	}
	return edited, nil
}

// differences takes an empty file for none: dpkg-source deletes a file that a patch empties, and quilt does not.
func differences(want, got *patches.Blob) (contents, mode bool) {
	if !bytes.Equal(want.Content(), got.Content()) {
		return true, false
	}
	return false, len(got.Content()) > 0 && !want.Equal(&patches.Blob{Data: want.Data, Mode: got.Mode})
}

// recorded returns the tree as the file of the applied patch at position i makes it from the backups.
// Whoever pushed the patch may have allowed fuzz or a merge, so those are tried in turn.
func (s *Stack) recorded(i int) (patches.Tree, error) {
	name := s.applied[i]
	tree := &patches.Overlay{Base: s.At(i)}
	p, err := s.Patch(name)
	if p == nil && finding.From(err) == nil {
		return nil, err
	} else if p == nil || len(p.Files) == 0 {
		return tree, nil
	}
	options := s.series.Entry(name).patchOptions(s.options.Patch)
	options.Guess = true
	var best []patches.Change
	for _, attempt := range []struct {
		fuzz  int
		merge patches.MergeStyle
	}{{DefaultFuzz, patches.NoMerge}, {0, patches.MergeMarkers}, {1 << 10, patches.NoMerge}} {
		options.Fuzz, options.Merge = attempt.fuzz, attempt.merge
		result, err := patches.Apply(p, tree.Base, options)
		if err != nil && finding.From(err) == nil {
			return nil, err
		} else if result == nil {
			break
		}
		if best == nil || result.OK() {
			best = result.Changes
		}
		if result.OK() || s.NeedsRefresh(name) {
			break
		}
	}
	tree.Write(best...)
	return tree, nil
}
