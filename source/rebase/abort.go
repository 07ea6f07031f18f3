package rebase

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/stage"
)

// Abort puts the tree back exactly as it was before the rebase. What a person has done since is copied
// to a new directory in Options.RescueDir, which a finding names.
func Abort(ctx context.Context, root string, o Options) (*Report, error) {
	// The series may be damaged, which must not stop this.
	t, err := stage.Open(ctx, root, stage.Options{Fault: o.Fault})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	st, err := readState(t)
	if err != nil {
		return nil, err
	}
	report := &Report{Patches: []Outcome{}}
	if st.Swapped {
		if report.Findings, err = st.putBack(t, o); err != nil {
			return nil, err
		}
	}
	if err := t.Remove(stateDir); err != nil {
		return nil, err
	}
	return report, t.Commit()
}

func (st *state) putBack(t *stage.Tree, o Options) (notes finding.List, err error) {
	edited, err := editedSinceStop(t)
	if err != nil {
		return nil, err
	}
	replaced, err := restoreDebian(t)
	if err != nil {
		return nil, err
	}
	if len(edited) > 0 || slices.ContainsFunc(st.Patches, func(p Outcome) bool { return p.Choice == Kept }) {
		dir, err := rescue(t.Dir(), slices.Compact(slices.Sorted(slices.Values(slices.Concat(edited, replaced)))), cmp.Or(o.RescueDir, os.TempDir()))
		if err != nil {
			return nil, err
		}
		notes = finding.List{finding.Infof(finding.TagEditsKept, "the files that you edited during the rebase are kept in %s", dir)}
	}
	current, err := st.releaseEntries(t, ".")
	for _, name := range current {
		err = errors.Join(err, t.Remove(name))
	}
	if err != nil {
		return nil, err
	}
	return notes, st.moveRelease(t, oldDir, ".")
}

// editedSinceStop lists the files on the disk that were written after the rebase's last step.
func editedSinceStop(t *stage.Tree) (names []string, err error) {
	stopped, err := os.Stat(filepath.Join(t.Dir(), stateFile))
	if err != nil {
		return nil, err
	}
	entries, err := files.List(t.Dir(), func(e files.Entry) bool { return e.Path != "debian" && isNotUpstream(e) })
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.Mode().IsRegular() && info.ModTime().After(stopped.ModTime()) {
			names = append(names, e.Path)
		}
	}
	return names, err
}

// restoreDebian makes debian/ equal to the old tree's copy, and returns the regular files that this replaces.
func restoreDebian(t *stage.Tree) (replaced []string, err error) {
	now, nowErr := t.List("debian")
	before, beforeErr := t.List(oldDir + "/debian")
	if err := errors.Join(nowErr, beforeErr); err != nil {
		return nil, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(now, before)))) {
		name = "debian/" + name
		is, isErr := t.Read(name)
		was, wasErr := t.Read(oldDir + "/" + name)
		switch {
		case isErr != nil || wasErr != nil:
			err = errors.Join(isErr, wasErr)
		case is != nil && was != nil && is.Mode == was.Mode && bytes.Equal(is.Data, was.Data):
			continue
		case was == nil:
			err = errors.Join(t.Remove(name), t.Prune(path.Dir(name)))
		default:
			err = t.Move(oldDir+"/"+name, name)
		}
		if err != nil {
			return nil, err
		}
		if is != nil && is.Mode.IsRegular() {
			replaced = append(replaced, name)
		}
	}
	return replaced, nil
}

// rescue copies files of the tree at root, as the disk has them, into a new directory in parent.
func rescue(root string, names []string, parent string) (string, error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "aborted-rebase-")
	for _, name := range names {
		target := filepath.Join(dir, name)
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o777), files.CopyEntry(filepath.Join(root, name), target))
		}
	}
	return dir, err
}
