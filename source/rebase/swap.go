package rebase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source"
	"golang.org/x/sync/errgroup"
)

// survey checks that the tree can be rebased, and makes the state of a new rebase. It changes nothing.
func (n *session) survey(ctx context.Context) error {
	if files.Exists(filepath.Join(n.home, stateDir)) {
		return errUnderWay
	}
	if err := source.RequirePatchable(n.home, "rebase"); err != nil {
		return err
	}
	if err := n.orient(ctx); err != nil {
		return err
	}
	var asking errgroup.Group
	var uncommitted []string
	asking.Go(func() (err error) {
		uncommitted, err = n.uncommitted(ctx)
		return err
	})
	err := n.describe(ctx)
	unanswered := asking.Wait()
	if err != nil || unanswered != nil {
		return cmp.Or(err, unanswered)
	}
	st := n.state
	st.Uncommitted = uncommitted
	if err := n.checkCommit(); err != nil {
		return err
	}
	if st.Merged != nil {
		return nil
	}
	if err := n.readOld(ctx, n.home); err != nil || n.checkout == nil {
		return err
	}
	if n.dry || n.checkout.Prefix != "" || !n.checkout.HasUpstreamBranch(ctx) {
		st.BranchApplied, err = n.hasApplied(ctx, "HEAD")
		return err
	}
	st.Merged = &merged{}
	st.Merged.Import, err = n.checkout.PlanImport(ctx, st.NewRelease)
	return err
}

var errUnderWay = finding.Errorf("rebase-under-way", "a rebase is already under way in this tree").
	Remedyf("run gpudeb rebase with --continue, --skip or --abort")

// describe makes the state from the options.
func (n *session) describe(ctx context.Context) (err error) {
	st := &state{NewRelease: n.Version, DropLikely: n.DropLikely, Commit: n.Commit, Patches: []Outcome{}}
	n.state = st
	if n.Upstream != "" {
		if _, err := os.Stat(n.Upstream); err != nil {
			return err
		}
		st.Upstream, err = filepath.Abs(n.Upstream)
		if err != nil {
			return err
		}
		st.NewRelease = cmp.Or(n.Version, versionInName(n.Upstream, n.log.Top().Source))
	}
	n.findMerged(ctx)
	if n.Upstream == "" && st.Merged == nil {
		return n.notImported()
	}
	st.OldRelease = n.oldRelease()
	if n.History != "" {
		if _, err := git.Repo(n.History).Output(ctx, "rev-parse", "--git-dir"); err != nil {
			return err
		}
		st.History, err = filepath.Abs(n.History)
		if err != nil {
			return err
		}
	}
	st.Stay, err = entriesHolding(n.home, st.Upstream, st.History)
	if err != nil {
		return err
	}
	warnings, err := st.checkVersion(n.dry)
	n.notes = append(n.notes, warnings...)
	return err
}

// uncommitted lists what git, if it keeps the tree, does not have yet.
func (n *session) uncommitted(ctx context.Context) ([]string, error) {
	if n.checkout == nil {
		return nil, nil
	}
	changed, err := n.checkout.Changed(ctx)
	if err != nil {
		return nil, err
	}
	untracked, err := n.checkout.Untracked(ctx, "debian")
	return slices.Concat(changed, untracked), err
}

// entriesHolding returns the entries at the root that contain any of the paths, which must not be moved away.
func entriesHolding(root string, paths ...string) ([]string, error) {
	entries := []string{}
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	for i, held := range paths {
		if above, err := filepath.Rel(held, root); i == 0 && err == nil && filepath.IsLocal(above) {
			return nil, fmt.Errorf("%s holds the tree itself; give the directory or tarball of the new release", held)
		}
		if below, err := filepath.Rel(root, held); err == nil && below != "." && filepath.IsLocal(below) {
			entry, _, _ := strings.Cut(below, "/")
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// lay unpacks the new release as the directory release, and copies debian/ into the directory packaging.
func (n *session) lay(ctx context.Context, release, packaging string) error {
	if err := n.unpack(ctx, release); err != nil {
		return err
	}
	if err := n.checkComponents(release); err != nil {
		return err
	}
	return files.CopyTree(ctx, filepath.Join(n.home, "debian"), filepath.Join(packaging, "debian"), nil)
}

// swap unpacks the new release and exchanges it for the old.
func (n *session) swap(ctx context.Context) error {
	t, err := stage.Open(ctx, n.root, stage.Options{Fault: n.Fault})
	if err != nil {
		return err
	}
	defer t.Close()
	if other, err := readState(t); err == nil && other.Swapped {
		return errUnderWay
	}
	// A killed rebase may have left part of a release, or of an import.
	if err := n.clear(ctx, t); err != nil {
		return err
	}
	if err := n.state.commit(t); err != nil {
		return err
	}
	if n.state.Merged != nil {
		err = n.takeMerged(ctx, t)
	} else {
		err = n.exchange(ctx, t)
	}
	if err != nil {
		// A bad tarball should not leave a rebase to abort.
		t.Discard()
		if n.clear(context.WithoutCancel(ctx), t) == nil {
			_ = t.Commit()
		}
	}
	return err
}

// clear takes back all that a rebase does before it has put the new release in place.
func (n *session) clear(ctx context.Context, t *stage.Tree) error {
	if files.Exists(filepath.Join(n.root, stateDir)) {
		if err := n.undoImport(ctx, t); err != nil {
			return err
		}
	}
	n.inventory, n.study, n.listings = inventory{}, study{}, nil
	return t.Remove(stateDir)
}

func (n *session) exchange(ctx context.Context, t *stage.Tree) error {
	st := n.state
	var reading sync.WaitGroup
	reading.Go(func() { n.readOldRelease(ctx) })
	err := n.lay(ctx, filepath.Join(n.root, newDir), n.oldTree)
	reading.Wait()
	if err != nil {
		return err
	}
	if err := st.moveRelease(t, ".", oldDir); err != nil {
		return err
	}
	if err := n.unpatchDebian(t); err != nil {
		return err
	}
	st.Swapped = true
	if err := st.moveRelease(t, newDir, "."); err != nil {
		return err
	}
	return st.commit(t)
}

// unpatchDebian takes the series' changes out of debian/, which the new release does not replace.
func (n *session) unpatchDebian(t *stage.Tree) (err error) {
	for name, blob := range n.old.pristine {
		if source.InDebian(name) {
			err = errors.Join(err, put(t, name, blob))
		}
	}
	return err
}

// put writes a file, or for nil removes it with the directories that it was alone in.
func put(t *stage.Tree, name string, blob *patches.Blob) error {
	if blob != nil {
		return t.Write(name, stage.File{Data: blob.Data, Mode: blob.Mode})
	}
	if now, err := t.Stat(name); now == nil {
		return err
	}
	return errors.Join(t.Remove(name), t.Prune(path.Dir(name)))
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

func (st *state) moveRelease(t *stage.Tree, from, to string) error {
	names, err := st.releaseEntries(t, from)
	for _, name := range names {
		err = errors.Join(err, t.MoveWhole(from+"/"+name, to+"/"+name))
	}
	return err
}
