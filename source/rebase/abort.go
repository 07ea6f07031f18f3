package rebase

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/source"
)

// Abort puts the tree back as it was before the rebase. Whatever a person has done to it since is rescued into
// a directory that a finding names.
func Abort(ctx context.Context, root string, o Options) (*Report, error) {
	// The series may be damaged, which must not stop this.
	t, err := stage.Open(ctx, root, stage.Options{Fault: o.Fault})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	n := newSession(root, o)
	if n.state, err = readState(t); err != nil {
		return nil, err
	}
	if n.state.Swapped {
		n.inventory = readInventory(root)
		if err := n.handBack(t); err != nil {
			return nil, err
		}
		if err := n.swapBack(ctx, t); err != nil {
			return nil, err
		}
	}
	if err := t.Remove(stateDir); err != nil {
		return nil, err
	}
	if err := t.Commit(); err != nil {
		return nil, err
	}
	return &Report{Patches: []Outcome{}, Findings: append(n.notes, t.Notes()...)}, nil
}

// handBack undoes sortOut: the person's own files, as they are now, return to the old tree.
func (n *session) handBack(t *stage.Tree) error {
	v := &n.inventory
	for _, name := range v.Own {
		if now, _ := t.Stat(name); now == nil || files.Exists(filepath.Join(n.oldTree, name)) {
			continue
		}
		if err := t.MoveWhole(name, oldDir+"/"+name); err != nil {
			return err
		}
	}
	v.Own, v.Sorted = nil, false
	return v.commit(t)
}

func (n *session) swapBack(ctx context.Context, t *stage.Tree) error {
	if err := n.lookAround(ctx); err != nil {
		return err
	}
	if edited := n.found.beyond(n.inventory.Made); len(edited) > 0 {
		rescue := t.NewRescue()
		if err := moveAll(rescue, ".", edited); err != nil {
			return err
		}
		n.notes = append(n.notes, finding.Infof(finding.TagEditsKept,
			"the files that you edited during the rebase are kept in %s", rescue.Dir))
	}
	if err := n.restoreDebian(t); err != nil {
		return err
	}
	current, err := n.state.releaseEntries(t, ".")
	for _, name := range current {
		err = errors.Join(err, t.Remove(name))
	}
	if err != nil {
		return err
	}
	return n.state.moveRelease(t, oldDir, ".")
}

// restoreDebian makes debian/ equal to the old tree's copy. What is equal stays, for a shell or an editor in it.
func (n *session) restoreDebian(t *stage.Tree) error {
	was, err := sumTree(n.oldTree, func(e files.Entry) bool { return !source.InDebian(e.Path) })
	if err != nil {
		return err
	}
	staying := sums{}
	for _, name := range slices.Sorted(maps.Keys(n.found)) {
		if now, _ := t.Stat(name); now == nil || !source.InDebian(name) {
			continue
		}
		if n.found[name] == was[name] {
			staying[name] = was[name]
		} else if err := t.Remove(name); err != nil {
			return err
		}
	}
	for _, name := range was.beyond(staying) {
		if err := t.Move(oldDir+"/"+name, name); err != nil {
			return err
		}
	}
	return nil
}
