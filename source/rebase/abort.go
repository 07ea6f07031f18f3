package rebase

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source"
)

func (n *session) abort(ctx context.Context) (*Report, error) {
	touched := patches.MapTree{}
	if s, err := openToRead(ctx, n.root); err == nil { // a damaged series must not stop this
		names, _ := touchedFiles(s)
		for _, name := range names {
			if blob, err := s.At(0).Read(name); err == nil {
				touched[name] = blob
			}
		}
		s.Close()
	}
	t, err := stage.Open(ctx, n.root, stage.Options{Fault: n.Fault})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	n.state, err = readState(t)
	if err != nil {
		return nil, err
	}
	if err := n.openCheckout(ctx); err != nil {
		return nil, err
	}
	n.inventory = load[inventory](n.root, inventoryFile)
	if end := n.state.Finished; end != nil && end.Commits != nil {
		if err := n.clearLocks(ctx); err != nil {
			return nil, err
		}
		if err := n.checkout.Withdraw(ctx, end.Commits); err != nil {
			return nil, err
		}
	}
	if n.state.Swapped {
		if err := n.swapBack(ctx, t, touched); err != nil {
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
		if err := errors.Join(t.MoveWhole(name, oldDir+"/"+name), t.Prune(path.Dir(name))); err != nil {
			return err
		}
	}
	v.Own, v.Sorted = nil, n.state.Merged != nil
	return v.commit(t)
}

// swapBack leaves the rebase as it was before the new release was put in place.
// touched has the files of the applied patches, as they are without those.
func (n *session) swapBack(ctx context.Context, t *stage.Tree, touched patches.MapTree) (err error) {
	st := n.state
	if st.Merged != nil {
		for name := range touched {
			err = errors.Join(err, n.inventory.remember(t, name, touched))
		}
	}
	if err != nil {
		return err
	}
	if err := n.handBack(t); err != nil {
		return err
	}
	packaging, err := sumTree(n.oldTree, func(e files.Entry) bool { return !source.InDebian(e.Path) })
	if err != nil {
		return err
	}
	found, known, err := n.lookAround(ctx, t)
	if err != nil {
		return err
	}
	maps.Copy(known, packaging)
	if err := n.rescueEdits(t, n.inventory.edits(found, known)); err != nil {
		return err
	}
	if err := restoreDebian(t, found, packaging); err != nil {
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

// lookAround describes the files that an abort takes back, and those of the new release among them.
func (n *session) lookAround(ctx context.Context, t *stage.Tree) (found, release sums, err error) {
	release = sums{}
	if n.state.Merged == nil {
		given, _ := n.sumNewRelease(ctx) // if it is gone, all is rescued
		maps.Copy(release, given)
		found, err = sumTree(n.root, n.bystanders())
		return found, release, cmp.Or(ctx.Err(), err)
	}
	found, err = sumTree(n.root, func(e files.Entry) bool { return !isPackaging(e.Path) })
	if err != nil {
		return nil, nil, err
	}
	before, err := n.inventory.before(t)
	for name, blob := range before {
		if blob != nil {
			release[name] = sumOfBlob(blob)
		}
		if file := filepath.Join(n.root, name); files.Exists(file) {
			found[name], _ = sumOfFile(file)
		}
	}
	return found, release, err
}

// edits lists what a tree has beyond the files that the rebase began with, and beyond its own work on them.
func (v *inventory) edits(found, began sums) []string {
	isOwnWork := !v.Edited
	for name, sum := range v.Found {
		isOwnWork = isOwnWork && began[name] == sum
	}
	known := maps.Clone(began)
	for name, sum := range found {
		dir, base := path.Split(name)
		isRecord := dir == ".pc/" && sum != directorySum && (base[0] == '.' || base == "applied-patches")
		if isRecord || isOwnWork && v.Made[name] == sum {
			known[name] = sum
			for dir := path.Dir(name); found[dir] != ""; dir = path.Dir(dir) {
				known[dir] = directorySum
			}
		}
	}
	return found.beyond(known)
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
func restoreDebian(t *stage.Tree, found, was sums) error {
	staying := sums{}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if now, _ := t.Stat(name); now == nil || !source.InDebian(name) {
			continue
		}
		if found[name] == was[name] {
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
