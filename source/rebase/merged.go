package rebase

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/checkout"
)

// This file has what is different when git has put the new release into the tree already, as gbp import-orig does.
// Nothing is exchanged then. The old tree holds just debian/, and the old release is read from the repository.

// merged is the part of the state that such a rebase adds.
type merged struct {
	New string `json:"new"`           // the new release's commit
	Old string `json:"old,omitempty"` // the old one's; without it the old tree is whole
	// Import is set if the rebase itself has gbp import the release.
	Import *checkout.Import `json:"import,omitempty"`
}

// asidePC is where a .pc waits that was there before. After an import, it describes the old release.
const asidePC = stateDir + "/pc"

// findMerged looks for the new release among the upstream tags that the branch has merged.
func (n *session) findMerged(ctx context.Context) {
	st, c := n.state, n.checkout
	if c == nil || c.Prefix != "" {
		return
	}
	if n.Upstream == "" && n.Version == "" {
		st.NewRelease = c.LatestUpstream(ctx)
	}
	if commit := c.Upstream(ctx, st.NewRelease); commit != "" && isNewer(st.NewRelease, n.oldRelease()) {
		if before := c.Before(ctx, commit); before != "" {
			st.Merged, n.before = &merged{New: commit}, before
		}
	}
}

// notImported is the refusal of a rebase that has no new release.
func (n *session) notImported() error {
	if n.checkout == nil {
		return errors.New("give one tarball or directory, that of the new release\n" +
			"  only in a git repository that has imported the release can it be left out")
	}
	return finding.Errorf("no-new-release", "the branch has merged no tag like %s that is newer than the changelog's %s",
		n.checkout.GBP.UpstreamTag.Tag("VERSION"), n.oldRelease()).
		Remedyf("import the release first: gbp import-orig --uscan; or give its tarball")
}

// takeMerged is exchange for a release that is merged, or that gbp is to import.
func (n *session) takeMerged(ctx context.Context, t *stage.Tree) error {
	st, c := n.state, n.checkout
	if im := st.Merged.Import; im != nil {
		n.Progress.Stepf("importing %s with gbp", filepath.Base(st.Upstream))
		if err := c.Import(ctx, im, st.Upstream, filepath.Join(n.root, stateDir)); err != nil {
			return err
		}
		st.Merged.New = c.Upstream(ctx, st.NewRelease)
		if err := st.commit(t); err != nil {
			return err
		}
	}
	covered, err := n.layOld(ctx)
	if err != nil {
		return err
	}
	disk := patches.TreeFunc(n.readDisk)
	for name, blob := range covered {
		if err := errors.Join(n.inventory.remember(t, name, disk), put(t, name, blob)); err != nil {
			return err
		}
	}
	if err := n.unpatchDebian(t); err != nil {
		return err
	}
	n.inventory.noteWork(t)
	if files.Exists(n.root + "/.pc") {
		if err := t.MoveWhole(".pc", asidePC); err != nil {
			return err
		}
	}
	st.Swapped, n.inventory.Sorted = true, true
	if err := st.write(t); err != nil {
		return err
	}
	return n.inventory.commit(t)
}

// readDisk reads a file of the tree as it is without the pending changes.
func (n *session) readDisk(name string) (*patches.Blob, error) {
	root, err := os.OpenRoot(n.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	blob, err := files.ReadBlob(root, name)
	return (*patches.Blob)(blob), err
}

// layOld makes the old tree and reads its series. It returns, as the new release has them, the files that the series
// touches and that the branch has otherwise, as one does that keeps its patches applied.
func (n *session) layOld(ctx context.Context) (covered patches.MapTree, err error) {
	st, m := n.state, n.state.Merged
	before := n.before
	if before == "" {
		before = n.checkout.Before(ctx, m.New)
	}
	m.Old = n.checkout.Upstream(ctx, st.OldRelease)
	for _, commit := range []string{cmp.Or(m.Old, before), m.New, "HEAD", before} {
		n.listing(ctx, commit)
	}
	if m.Old == "" {
		unpacked, err := n.unpackOld(ctx)
		if err != nil {
			return nil, err
		}
		if !unpacked {
			m.Old = before
		}
	}
	if err := files.CopyTree(ctx, n.home+"/debian", n.oldTree+"/debian", nil); err != nil {
		return nil, err
	}
	if err := n.readOld(ctx, n.oldTree); err != nil {
		return nil, n.blameOld(err)
	}
	if err := n.checkComponents(n.home); err != nil {
		return nil, err
	}
	covered, err = n.unpatched(ctx)
	if err != nil {
		return nil, err
	}
	st.BranchApplied, err = n.hasApplied(ctx, before)
	st.BranchApplied = st.BranchApplied || len(covered) > 0
	return covered, err
}

// blameOld says which release it is that the series does not apply to.
func (n *session) blameOld(err error) error {
	problems := finding.From(err)
	if problems == nil || problems[len(problems)-1].Tag != tagSeriesFails {
		return err
	}
	refusal := finding.Errorf(tagSeriesFails, "the series must apply to the old release, %s", n.state.OldRelease)
	problems[len(problems)-1] = refusal.Remedyf("if it is refreshed for %s already, there is nothing to do",
		n.state.NewRelease)
	return problems
}

// unpackOld makes the old tree from its orig tarballs, if those are beside the tree or in pristine-tar.
func (n *session) unpackOld(ctx context.Context) (bool, error) {
	origs := n.oldOrigs()
	if origs[""] == "" {
		dir, err := os.MkdirTemp("", "gpudeb-rebase-")
		if err != nil {
			return false, err
		}
		defer os.RemoveAll(dir)
		pristine, err := checkout.FindPristine(ctx, n.checkout.Root, n.oldStem())
		if err != nil {
			return false, err
		}
		if err := pristine.Regenerate(ctx, dir, n.Progress); err != nil {
			return false, err
		}
		origs = origsIn(dir, n.oldStem())
	}
	if origs[""] == "" {
		return false, nil
	}
	n.Progress.Stepf("unpacking %s", filepath.Base(origs[""]))
	return true, extract(ctx, origs, n.oldTree)
}

// fetchTouched gives the old tree's stack, in memory, the files that its series names.
func (n *session) fetchTouched(ctx context.Context, s *quilt.Stack) error {
	var names []string
	for _, entry := range s.Series().Entries {
		patch, _ := s.Patch(entry.Name) // whoever pushes it will say what is wrong
		for _, f := range cmp.Or(patch, &patches.Patch{}).Files {
			from, to := f.Names(entry.Strip)
			names = append(names, path.Clean(from), path.Clean(to), path.Clean(f.Target(entry.Strip)))
		}
	}
	touched, err := n.fetch(ctx, n.state.Merged.Old, lists.Without(lists.Distinct(names), source.InDebian))
	for name, blob := range touched {
		if blob != nil {
			err = errors.Join(err, s.Write(name, blob))
		}
	}
	return err
}

// fetch reads files from a commit. Those that it lacks are nil.
func (n *session) fetch(ctx context.Context, commit string, names []string) (patches.MapTree, error) {
	tree := patches.MapTree{}
	listing, err := n.listing(ctx, commit)()
	if err != nil {
		return tree, err
	}
	for _, name := range names {
		tree[name] = nil
	}
	var mu sync.Mutex
	return tree, git.Repo(n.home).ReadEach(ctx, listing, names, func(name string, file *patches.Blob) {
		mu.Lock()
		defer mu.Unlock()
		tree[name] = &patches.Blob{Data: slices.Clone(file.Data), Mode: file.Mode}
	})
}

// unpatched returns the new release's version of each file that the series touches, where the tree has another.
// Judged against such a tree, a patch that is merely applied would seem to be upstream's.
func (n *session) unpatched(ctx context.Context) (patches.MapTree, error) {
	release, err := n.listing(ctx, n.state.Merged.New)()
	if err != nil {
		return nil, err
	}
	head, err := n.listing(ctx, "HEAD")()
	if err != nil {
		return nil, err
	}
	var covered []string
	for _, name := range slices.Sorted(maps.Keys(n.old.pristine)) {
		untracked := head[name] == "" && files.Exists(filepath.Join(n.home, name))
		switch {
		case source.InDebian(name):
		case untracked || slices.Contains(n.state.Uncommitted, name):
			return nil, finding.Errorf("uncommitted-changes", "the series touches this file, and it is not as committed").
				At(name, 0).Remedyf("pop any patches that you pushed; put other changes into a patch, or stash them")
		case head[name] != release[name]:
			covered = append(covered, name)
		}
	}
	return n.fetch(ctx, n.state.Merged.New, covered)
}

// hasApplied reports whether a commit has what the old series makes of some file.
func (n *session) hasApplied(ctx context.Context, commit string) (bool, error) {
	listing, err := n.listing(ctx, commit)()
	result := &patches.Overlay{}
	for _, p := range n.old.patches {
		result.Write(p.changes...)
	}
	return slices.ContainsFunc(result.Changes, func(c patches.Change) bool {
		return c.New != nil && !c.Old.Equal(c.New) && listing[c.Name] == sumOfBlob(c.New)
	}) || len(n.old.patches) == 0 && n.checkout.IsDgit(ctx), err
}

// listing starts to describe the source tree as a commit has it, and returns a function that waits for that.
func (n *session) listing(ctx context.Context, commit string) func() (sums, error) {
	if n.listings == nil {
		n.listings = map[string]func() (sums, error){}
	}
	if n.listings[commit] == nil {
		wait := sync.OnceValues(func() (sums, error) { return git.Repo(n.home).List(ctx, commit+":./") })
		n.listings[commit], n.closers = wait, append(n.closers, func() { _, _ = wait() })
		go func() { _, _ = wait() }()
	}
	return n.listings[commit]
}

// restoreMerged is swapBack for a merged release. Only debian/, .pc and the files that patches touched go back.
func (n *session) restoreMerged(t *stage.Tree) error {
	before, err := n.inventory.before(t)
	for name, blob := range before {
		err = errors.Join(err, put(t, name, blob))
	}
	if err != nil {
		return err
	}
	if err := t.Remove(".pc"); err != nil || !files.Exists(filepath.Join(n.root, asidePC)) {
		return err
	}
	return t.MoveWhole(asidePC, ".pc")
}

// undoImport takes back what gbp has done for this rebase, if anything.
func (n *session) undoImport(ctx context.Context, t *stage.Tree) error {
	m := n.state.Merged
	if m == nil || m.Import == nil {
		return nil
	}
	vacate := func(expected map[string][]string) error { return n.vacate(t, expected) }
	undone, err := n.checkout.UndoImport(ctx, m.Import, filepath.Join(n.root, stateDir), vacate)
	if err == nil && !undone {
		n.notes = append(n.notes, finding.Warnf("import-kept", "the branch has gone on since gbp imported %s, "+
			"so the import stays", m.Import.Version).Remedyf("to carry the patches to it: gpudeb rebase"))
		m.Import, m.New = nil, n.checkout.Upstream(ctx, n.state.NewRelease)
	}
	return err
}

// vacate removes files, and rescues those that are none of the things that they are expected to be.
func (n *session) vacate(t *stage.Tree, expected map[string][]string) error {
	var edited []string
	for name, sums := range expected {
		sum, err := sumOfFile(filepath.Join(n.root, name))
		switch {
		case sum == directorySum || !files.Exists(filepath.Join(n.root, name)):
		case err != nil || !slices.Contains(sums, sum):
			edited = append(edited, name)
		default:
			if err := put(t, name, nil); err != nil {
				return err
			}
		}
	}
	if err := n.rescueEdits(t, edited); err != nil {
		return err
	}
	return t.Commit()
}

// retireMerged rescues what of the old tree git does not have.
func (n *session) retireMerged() (dir string, err error) {
	rescue := stage.Of(n.stack).NewRescue()
	if slices.ContainsFunc(n.state.Uncommitted, source.InDebian) {
		dir, err = rescue.Dir, rescue.Move(oldDir+"/debian", "debian")
	}
	if pc := filepath.Join(n.root, asidePC); files.Exists(pc+"/applied-patches") || files.Exists(pc+"/.rescued") {
		dir, err = rescue.Dir, errors.Join(err, rescue.Move(asidePC, ".pc"))
	}
	return dir, err
}
