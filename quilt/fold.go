package quilt

import (
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/patches"
)

// Amend changes files, and first adds those that the top patch does not track yet. It returns the added ones.
func (s *Stack) Amend(changes []patches.Change) (added []string, err error) {
	top := s.Top()
	if _, err := s.position(top); err != nil {
		return nil, err
	}
	if err := s.checkChanges(changes); err != nil {
		return nil, err
	}
	err = s.Atomically(func() error {
		for _, c := range changes {
			if !s.Tracks(top, c.Name) {
				if err := s.backUp(top, c.Name); err != nil {
					return err
				}
				added = append(added, c.Name)
			}
			if err := s.write(c, true); err != nil {
				return err
			}
		}
		return nil
	})
	return added, err
}

// FoldOptions says how Fold applies a patch.
type FoldOptions struct {
	Strip, Fuzz int
	Reverse     bool
	// Force keeps the hunks that apply when others do not.
	Force bool
	// Dir is where, below the root, the patch's names start.
	Dir string
}

// Fold applies a foreign patch as part of the top patch. Failed hunks go to NAME.rej.
// Unless the result is OK or forced, nothing else changes.
func (s *Stack) Fold(p *patches.Patch, options FoldOptions) (*patches.Result, error) {
	applying := s.options.Patch
	applying.Strip, applying.Fuzz, applying.Reverse = options.Strip, options.Fuzz, options.Reverse
	below := patches.TreeFunc(func(name string) (*patches.Blob, error) { return s.Read(path.Join(options.Dir, name)) })
	result, err := patches.Apply(p, below, applying)
	if err != nil {
		return nil, err
	}
	changes := slices.Clone(result.Changes)
	for i := range changes {
		changes[i].Name = path.Join(options.Dir, changes[i].Name)
	}
	return result, s.Atomically(func() error {
		if err := s.writeRejects(options.Dir, result); err != nil || !result.OK() && !options.Force {
			return err
		}
		_, err := s.Amend(changes)
		return err
	})
}
