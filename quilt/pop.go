package quilt

import (
	"bytes"
	"cmp"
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
func (s *Stack) Pop(options PopOptions) (*Popped, error) { return s.pop(options, false) }

// pop skips the check for edits if the patch has just passed it.
func (s *Stack) pop(options PopOptions, checked bool) (*Popped, error) {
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
	if !checked {
		edited, err = s.editsTo(len(s.applied) - 1)
	}
	switch {
	case err != nil && options.Force: // any file may have edits
		for _, file := range files {
			edited = append(edited, edit{file: file})
		}
	case err != nil:
		return nil, err
	case !options.Force && slices.ContainsFunc(edited, func(e edit) bool { return !e.modeOnly }):
		const message = "Patch %s does not remove cleanly (refresh it or enforce with -f)"
		return nil, finding.Errorf(finding.TagUnrecordedEdits, message, s.Label(name)).
			Remedyf("Hint: `quilt diff -z' will show the pending changes.")
	}
	m, err := s.marks(name)
	if err != nil {
		return nil, err
	}
	popped := &Popped{Name: name}
	return popped, s.Atomically(func() error {
		if err := s.keepEdits(edited); err != nil {
			return err
		}
		for _, file := range files {
			existed, err := s.restore(name, file, m)
			if err != nil {
				return err
			}
			if existed {
				popped.Restored = append(popped.Restored, file)
			} else {
				popped.Removed = append(popped.Removed, file)
			}
		}
		s.Forget()
		return s.dropState(name)
	})
}

// Forget takes the top patch off the list of applied patches, and touches neither the tree nor its backups.
func (s *Stack) Forget() {
	s.trackers.forget()
	s.applied = slices.Clip(s.applied[:max(0, len(s.applied)-1)])
}

// edit is a file that is not as its patch makes it.
type edit struct {
	file     string
	want     *patches.Blob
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

// editsTo returns the files that differ from what the applied patch at position i makes of its backups.
// It looks at the given files, or else at all that the patch tracks.
func (s *Stack) editsTo(i int, files ...string) (edited []edit, err error) {
	if files == nil {
		files, err = s.backups(s.applied[i])
	}
	if err != nil {
		return nil, err
	}
	recorded, err := s.recorded(i)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		want, wantError := recorded.Read(file)
		got, gotError := s.At(i + 1).Read(file)
		if err := cmp.Or(wantError, gotError); err != nil {
			return nil, err
		}
		// An empty file counts as none: dpkg-source deletes a file that a patch empties, and quilt does not.
		if !want.Equal(got) && len(want.Content())+len(got.Content()) > 0 {
			edited = append(edited, edit{file, want, bytes.Equal(want.Content(), got.Content())})
		}
	}
	return edited, nil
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
	options := s.entryAt(i).patchOptions(s.options.Patch)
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
