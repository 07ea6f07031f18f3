package quilt

import (
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
)

// CountApplied finds how many of the patches, from the first on, tree already holds, without the help of .pc.
// It also returns tree with those taken off again. Patches are read as dpkg-source does: -p1, and no fuzz.
func CountApplied(tree patches.Tree, series []*patches.Patch) (int, *patches.Overlay, error) {
	undone, err := undoLongestPrefix(tree, series, func(int) patches.Options { return patches.Options{Strip: 1} })
	unapplied := &patches.Overlay{Base: tree}
	for i := len(undone) - 1; i >= 0; i-- {
		unapplied.Write(undone[i]...)
	}
	return len(undone), unapplied, err
}

// undoLongestPrefix finds the longest prefix that applies in reverse, and returns the changes that take off each patch.
func undoLongestPrefix(
	tree patches.Tree, series []*patches.Patch, optionsOf func(int) patches.Options,
) ([][]patches.Change, error) {
	undone := make([][]patches.Change, len(series))
	view := &patches.Overlay{Base: tree}
	for i := len(series) - 1; i >= 0; i-- {
		if len(series[i].Files) == 0 {
			continue
		}
		options := optionsOf(i)
		options.Reverse, options.Guess = !options.Reverse, true
		result, err := patches.Apply(series[i], view, options)
		if err != nil && finding.From(err) == nil {
			return nil, err
		}
		if err != nil || !result.OK() {
			undone, view = undone[:i], &patches.Overlay{Base: tree}
			continue
		}
		undone[i] = result.Changes
		view.Write(result.Changes...)
	}
	for len(undone) > 0 && undone[len(undone)-1] == nil {
		undone = undone[:len(undone)-1] // an empty patch proves nothing
	}
	return undone, nil
}

// Unrecorded counts the next patches that the tree holds although .pc does not say so, as after .pc was removed.
func (s *Stack) Unrecorded() (int, error) {
	if next := s.Unapplied(); len(next) > 0 {
		// The usual answer is quick: none, if the next patch changes something and applies.
		if tried, _ := s.try(next[0], PushOptions{}); tried != nil && tried.Problems == nil && len(tried.Result.Changes) > 0 {
			return 0, nil
		}
	}
	undone, err := s.undoUnrecorded()
	return len(undone), err
}

func (s *Stack) undoUnrecorded() ([][]patches.Change, error) {
	var series []*patches.Patch
	unapplied := s.Unapplied()
	for _, entry := range unapplied {
		p, err := s.Patch(entry.Name)
		if err != nil || !s.HasPatch(entry.Name) {
			break
		}
		series = append(series, p)
	}
	return undoLongestPrefix(s, series, func(i int) patches.Options {
		base := s.options.Patch
		base.Fuzz = 0
		return unapplied[i].patchOptions(base)
	})
}

// Adopt records the Unrecorded patches as applied, by working out their backups. It changes nothing outside .pc.
func (s *Stack) Adopt() (int, error) {
	undone, err := s.undoUnrecorded()
	if err != nil {
		return 0, err
	}
	err = s.Atomically(func() error {
		for _, undo := range undone {
			entry, err := s.nextEntry()
			if err != nil {
				return err
			}
			changes := make([]patches.Change, len(undo))
			for i, c := range undo {
				changes[i] = patches.Change{Name: c.Name, Old: c.New, New: c.Old}
			}
			if err := s.checkChanges(changes); err != nil {
				return err
			}
			if err := s.stack(entry.Name); err != nil {
				return err
			}
			if err := s.recordBackups(entry.Name, changes); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(undone), nil
}
