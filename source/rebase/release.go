package rebase

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/internal/tarball"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// notUpstream lists the entries at the root of a tree that no release replaces.
var notUpstream = []string{"debian", ".git", ".hg", ".svn", ".bzr", stateDir, stage.WorkDir, stage.RescueTransit}

func isNotUpstream(e files.Entry) bool {
	return e.Path == ".pc" || slices.Contains(notUpstream, e.Path)
}

// unpack puts a release into the new directory dir. Like dpkg-source, it adds the components that lie
// beside an orig tarball.
func unpack(ctx context.Context, upstream, dir string, sink progress.Sink) error {
	sink.Stepf("unpacking %s", filepath.Base(upstream))
	if files.IsDir(upstream) {
		if applied, err := os.Stat(filepath.Join(upstream, ".pc/applied-patches")); err == nil && applied.Size() > 0 {
			return finding.Errorf("upstream-patched", "%s has patches applied, so it is not upstream's release", upstream).
				Remedyf("pop them there, or give the tarball")
		}
		return files.CopyTree(ctx, upstream, dir, isNotUpstream)
	}
	if err := tarball.Extract(ctx, upstream, dir); err != nil {
		return err
	}
	main, _ := dsc.ParseOrig(filepath.Base(upstream))
	for component, file := range origsIn(filepath.Dir(upstream), main.Stem) {
		if component == "" {
			continue
		}
		if err := os.RemoveAll(filepath.Join(dir, component)); err != nil {
			return err
		}
		if err := tarball.Extract(ctx, file, filepath.Join(dir, component)); err != nil {
			return err
		}
	}
	return nil
}

// origsIn returns the paths of the orig tarballs of SOURCE_VERSION in dir, by component. That of the main one is "".
func origsIn(dir, stem string) map[string]string {
	found := map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if orig, ok := dsc.ParseOrig(entry.Name()); ok && orig.Stem == stem && !orig.Signature {
			found[orig.Component] = filepath.Join(dir, entry.Name())
		}
	}
	return found
}

// release reads an unpacked release straight from the disk, and keeps nothing in memory.
type release struct {
	root    *os.Root
	covered patches.MapTree // the files that patches have changed on the disk, as the release has them
}

// Read implements patches.Tree.
func (r release) Read(name string) (*patches.Blob, error) {
	if blob, ok := r.covered[name]; ok {
		return blob, nil
	}
	blob, err := files.ReadBlob(r.root, name)
	if blob == nil || err != nil {
		return nil, err
	}
	return (*patches.Blob)(blob), patches.CheckLines(name, blob.Data)
}

// Scan implements carry.Release. A file that is too large for people to edit is not worth searching.
func (r release) Scan(visit func(name string, data []byte)) error {
	entries, err := files.List(r.root.Name(), isNotUpstream)
	if err != nil {
		return err
	}
	for name, blob := range r.covered {
		if blob != nil {
			visit(name, blob.Data)
		}
	}
	return parallel.Each(entries, func(e files.Entry) error {
		info, err := e.Info()
		if _, covered := r.covered[e.Path]; err != nil || covered || !e.Type().IsRegular() || info.Size() > limits.Text {
			return err
		}
		data, err := os.ReadFile(filepath.Join(r.root.Name(), e.Path))
		visit(e.Path, data)
		return err
	})
}
