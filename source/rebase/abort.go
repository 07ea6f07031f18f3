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
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source"
)

func (n *session) abort(ctx context.Context) (*Report, error) {
	var touched patches.MapTree
	if s, err := openToRead(ctx, n.root); err == nil { // a damaged series must not stop this
		touched, _ = unapplied(s)
		s.Close()
	}
	t, err := stage.Open(ctx, n.root, stage.Options{Fault: n.Fault})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if err := n.readState(t); err != nil {
		return nil, err
	}
	n.inventory = readInventory(n.root)
	for name, blob := range touched {
		n.inventory.remember(name, blob)
	}
	if end := n.state.Finished; end != nil && end.Commits != nil {
		if err := n.checkout.Withdraw(ctx, end.Commits); err != nil {
			return nil, err
		}
	}
	if n.state.Swapped {
		if err := n.swapBack(ctx, t); err != nil {
			return nil, err
		}
	}
	if err := n.clear(ctx, t); err != nil {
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
	v.Own, v.Sorted = nil, n.state.Merged != nil
	return v.commit(t)
}

// swapBack leaves the rebase as it was before the new release was put in place.
func (n *session) swapBack(ctx context.Context, t *stage.Tree) error {
	st := n.state
	if err := n.handBack(t); err != nil {
		return err
	}
	if err := n.lookAround(ctx); err != nil {
		return err
	}
	edited := slices.DeleteFunc(n.found.beyond(n.inventory.Made), func(name string) bool {
		_, touched := n.inventory.Before[name]
		return st.Merged != nil && !touched && !isPackaging(name)
	})
	if err := n.rescueEdits(t, edited); err != nil {
		return err
	}
	if err := n.restoreDebian(t); err != nil {
		return err
	}
	if st.Merged != nil {
		st.Swapped, st.Patches, st.Finished = false, []Outcome{}, nil
		if err := n.restoreMerged(t); err != nil {
			return err
		}
		return st.commit(t)
	}
	current, err := st.releaseEntries(t, ".")
	for _, name := range current {
		err = errors.Join(err, t.Remove(name))
	}
	if err != nil {
		return err
	}
	return st.moveRelease(t, oldDir, ".")
}

func (n *session) rescueEdits(t *stage.Tree, names []string) error {
	if len(names) == 0 {
		return nil
	}
	rescue := t.NewRescue()
	n.notes = append(n.notes, finding.Infof(finding.TagEditsKept,
		"the files that you edited during the rebase are kept in %s", rescue.Dir))
	return moveAll(rescue, ".", names)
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
