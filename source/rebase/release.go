package rebase

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/internal/tarball"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// notUpstream lists the entries at the root of a tree that no release replaces.
var notUpstream = []string{"debian", ".git", ".hg", ".svn", ".bzr", stateDir, stage.WorkDir, stage.RescueTransit}

func isNotUpstream(e files.Entry) bool {
	return e.Path == ".pc" || slices.Contains(notUpstream, e.Path)
}

// unpack puts the new release into the new directory dir, as dpkg-source would.
func (n *session) unpack(ctx context.Context, dir string) error {
	upstream := n.state.Upstream
	n.Progress.Stepf("unpacking %s", filepath.Base(upstream))
	if files.IsDir(upstream) {
		if applied, err := os.Stat(filepath.Join(upstream, ".pc/applied-patches")); err == nil && applied.Size() > 0 {
			return finding.Errorf("upstream-patched", "%s has patches applied, so it is not upstream's release", upstream).
				Remedyf("pop them there, or give the tarball")
		}
		return files.CopyTree(ctx, upstream, dir, isNotUpstream)
	}
	return extract(ctx, n.newTarballs(), dir)
}

// extract unpacks tarballs, given by component, as the new directory dir, without upstream's own debian/ and .pc.
func extract(ctx context.Context, tarballs map[string]string, dir string) error {
	for _, component := range slices.Sorted(maps.Keys(tarballs)) {
		if err := os.RemoveAll(filepath.Join(dir, component)); err != nil {
			return err
		}
		if err := tarball.Extract(ctx, tarballs[component], filepath.Join(dir, component)); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(dir+"/debian"), os.RemoveAll(dir+"/.pc"))
}

// sumNewRelease describes the new release as it was given.
func (n *session) sumNewRelease(ctx context.Context) (sums, error) {
	if files.IsDir(n.state.Upstream) {
		return sumTree(n.state.Upstream, isNotUpstream)
	}
	release, err := sumTarballs(ctx, n.newTarballs())
	maps.DeleteFunc(release, func(name, _ string) bool {
		first, _, _ := strings.Cut(name, "/")
		return isNotUpstream(files.Entry{Path: first})
	})
	return release, err
}

// newTarballs returns the tarball that was given, and the components that lie beside it.
func (n *session) newTarballs() map[string]string {
	given, isOrig := dsc.ParseOrig(filepath.Base(n.state.Upstream))
	if !isOrig && n.log != nil {
		given.Stem = n.newStem()
	}
	tarballs := origsIn(filepath.Dir(n.state.Upstream), given.Stem)
	tarballs[""] = n.state.Upstream
	return tarballs
}

// oldOrigs returns the old release's orig tarballs.
func (n *session) oldOrigs() map[string]string { return n.findOrigs(n.oldStem()) }

// findOrigs looks for the orig tarballs of SOURCE_VERSION beside the tree, and where gbp.conf says.
func (n *session) findOrigs(stem string) map[string]string {
	origs := origsIn(n.home+"/..", stem)
	if origs[""] == "" && n.gbp.TarballDir != "" {
		return origsIn(n.gbp.TarballDir, stem)
	}
	return origs
}

// checkComponents refuses a release, unpacked in dir, that has nothing where the tree has a component.
func (n *session) checkComponents(dir string) error {
	holdsFiles := func(dir string) bool {
		entries, _ := os.ReadDir(dir)
		return len(entries) > 0
	}
	had := func(name string) bool { return holdsFiles(filepath.Join(n.home, name)) }
	names := slices.AppendSeq(slices.Clone(n.gbp.Components), maps.Keys(n.oldOrigs()))
	remedy := "put %s_%s.orig-%s.tar.* beside the new tarball; if it is no longer needed, delete %[3]s/ first"
	if n.state.Merged != nil {
		had = func(name string) bool { return slices.Contains(n.gbp.Components, name) }
		remedy = "import %s_%s.orig-%s.tar.* too; if it is no longer needed, take %[3]s out of gbp.conf"
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if name != "" && had(name) && !holdsFiles(filepath.Join(dir, name)) {
			return finding.Errorf("component-missing", "the new release lacks the component %s", name).
				Remedyf(remedy, n.log.Top().Source, n.state.NewRelease, name)
		}
	}
	return nil
}

// origsIn returns the orig tarballs of SOURCE_VERSION in dir. Where one is there twice, either will do.
func origsIn(dir, stem string) map[string]string {
	found, _ := dsc.FindOrigs(dir, func(o dsc.Orig) bool { return o.Stem == stem })
	return found
}
