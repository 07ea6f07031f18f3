package rebase

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/quilt"
)

// begin checks all that can be checked, records the rebase, and puts the new release in place.
func begin(ctx context.Context, root string, o Options) (finding.List, error) {
	s, err := open(ctx, root, false, o)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	st, err := newState(s, o)
	if err != nil {
		return nil, err
	}
	warnings, err := st.checkVersion()
	if err != nil {
		return nil, err
	}
	if st.Stay, err = entriesHolding(root, st.Upstream, st.History); err != nil {
		return nil, err
	}
	if st.History != "" {
		if _, err := git.Repo(st.History).Output(ctx, "rev-parse", "--git-dir"); err != nil {
			return nil, err
		}
	}
	notes := slices.Concat(s.Notes(), warnings)
	if err := swap(ctx, s, st, o); err != nil {
		// Nothing has changed yet, so a bad tarball should not leave a rebase to abort.
		t := s.Tree()
		if t.Discard(); t.Remove(StateDir) == nil {
			_ = t.Commit()
		}
		return nil, err
	}
	return notes, nil
}

// entriesHolding returns the entries at the root that contain any of the paths, which must not be moved away.
func entriesHolding(root string, paths ...string) ([]string, error) {
	entries := []string{}
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		if above, err := filepath.Rel(path, root); i == 0 && err == nil && filepath.IsLocal(above) {
			return nil, fmt.Errorf("%s holds the tree itself; give the directory or tarball of the new release", path)
		}
		if below, err := filepath.Rel(root, path); err == nil && below != "." && filepath.IsLocal(below) {
			entry, _, _ := strings.Cut(below, "/")
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// swap unpacks the new release and exchanges it for the old. Afterwards s is good only for closing.
func swap(ctx context.Context, s *quilt.Stack, st *state, o Options) error {
	old, err := replay(s)
	if err != nil {
		return err
	}
	t := s.Tree()
	t.Discard()
	// A killed rebase may have left part of a release.
	if err := errors.Join(t.Remove(StateDir), st.write(t)); err != nil {
		return err
	}
	if err := t.Commit(); err != nil {
		return err
	}
	if err := unpack(ctx, st.Upstream, filepath.Join(t.Dir(), newDir), o.Progress); err != nil {
		return err
	}
	if err := copyTree(ctx, filepath.Join(t.Dir(), "debian"), filepath.Join(t.Dir(), oldDir, "debian"), nil); err != nil {
		return err
	}
	for name, blob := range old.pristine {
		if inDebian(name) {
			if err := s.Write(name, blob); err != nil {
				return err
			}
		}
	}
	if err := st.moveRelease(t, ".", oldDir); err != nil {
		return err
	}
	if err := st.moveRelease(t, newDir, ".", ".pc"); err != nil {
		return err
	}
	st.Swapped = true
	if err := st.write(t); err != nil {
		return err
	}
	return t.Commit()
}

// releaseEntries lists what a directory of the tree has on the disk that belongs to a release.
func (st *state) releaseEntries(t *stage.Tree, dir string) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(t.Dir(), dir))
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(notUpstream, name) && !slices.Contains(st.Stay, name) {
			names = append(names, name)
		}
	}
	return names, err
}

func (st *state) moveRelease(t *stage.Tree, from, to string, except ...string) error {
	names, err := st.releaseEntries(t, from)
	for _, name := range names {
		if err == nil && !slices.Contains(except, name) {
			err = t.MoveWhole(from+"/"+name, to+"/"+name)
		}
	}
	return err
}
