package rebase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// survey checks that the tree can be rebased, and reads its series. It changes nothing.
func (n *session) survey(ctx context.Context) error {
	root := n.home
	s, err := open(ctx, root, true, n.Options)
	if err != nil {
		return err
	}
	defer s.Close()
	if files.Exists(filepath.Join(root, stateDir)) {
		return errUnderWay
	}
	if err := source.RequirePatchable(root, "rebase"); err != nil {
		return err
	}
	if n.old, err = readOld(s); err != nil {
		return err
	}
	n.notes = s.Notes()
	return n.describe(ctx, n.old.log.Top())
}

var errUnderWay = finding.Errorf("rebase-under-way", "a rebase is already under way in this tree").
	Remedyf("run gpudeb rebase with --continue, --skip or --abort")

// describe makes the state of a new rebase from its options.
func (n *session) describe(ctx context.Context, top changelog.Entry) (err error) {
	if _, err := os.Stat(n.Upstream); err != nil {
		return err
	}
	st := &state{
		Version: stateVersion, DropLikely: n.DropLikely, Patches: []Outcome{},
		OldRelease: dsc.UpstreamVersion(top.Version), NewRelease: cmp.Or(n.Version, versionInName(n.Upstream, top.Source)),
	}
	if st.Upstream, err = filepath.Abs(n.Upstream); err != nil {
		return err
	}
	if n.History != "" {
		if _, err := git.Repo(n.History).Output(ctx, "rev-parse", "--git-dir"); err != nil {
			return err
		}
		if st.History, err = filepath.Abs(n.History); err != nil {
			return err
		}
	}
	if st.Stay, err = entriesHolding(n.home, st.Upstream, st.History); err != nil {
		return err
	}
	n.state = st
	warnings, err := st.checkVersion(n.dry)
	n.notes = append(n.notes, warnings...)
	return err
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

// lay unpacks the new release as the directory release, and copies debian/ into the directory packaging.
func (n *session) lay(ctx context.Context, release, packaging string) error {
	if err := n.unpack(ctx, release); err != nil {
		return err
	}
	if err := n.checkComponents(release); err != nil {
		return err
	}
	for _, own := range []string{"debian", ".pc"} {
		if err := os.RemoveAll(filepath.Join(release, own)); err != nil {
			return err
		}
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
	err = n.exchange(ctx, t)
	if err != nil {
		// Nothing has changed yet, so a bad tarball should not leave a rebase to abort.
		t.Discard()
		_ = t.Remove(stateDir)
		_ = t.Commit()
	}
	return err
}

func (n *session) exchange(ctx context.Context, t *stage.Tree) error {
	st := n.state
	// A killed rebase may have left part of a release.
	if err := errors.Join(t.Remove(stateDir), st.write(t)); err != nil {
		return err
	}
	if err := t.Commit(); err != nil {
		return err
	}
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
	if err := errors.Join(st.moveRelease(t, newDir, "."), st.write(t)); err != nil {
		return err
	}
	return t.Commit()
}

// unpatchDebian takes the series' changes out of debian/, which the new release does not replace.
func (n *session) unpatchDebian(t *stage.Tree) (err error) {
	for name, blob := range n.old.pristine {
		switch {
		case !source.InDebian(name):
		case blob == nil:
			err = errors.Join(err, t.Remove(name))
		default:
			err = errors.Join(err, t.Write(name, stage.File{Data: blob.Data, Mode: blob.Mode}))
		}
	}
	return err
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
