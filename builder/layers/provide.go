package layers

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
	"golang.org/x/sys/unix"
)

// rootName is the directory, in a layer's entry in the cache, that holds its files.
const rootName = "root"

// System returns a system, and first installs the layers of it that the cache lacks.
//
// Should a package object to being installed on top of the toolkit's, everything goes into one layer, as in a single
// run of apt. Later runs find that one.
func (w *Workspace) System(ctx context.Context, spec Spec) (System, error) {
	var disk unix.Statfs_t
	if unix.Statfs(w.scratch, &disk) == nil && disk.Flags&unix.ST_NOEXEC != 0 {
		return System{}, fmt.Errorf("%s is mounted noexec, so nothing can be run there\n"+
			"  set XDG_CACHE_HOME to a directory elsewhere", w.cache.Dir())
	}
	chain, flat, err := w.planChains(ctx, spec)
	if err != nil {
		return System{}, err
	}
	isReady := func(l *link) bool {
		if files.Exists(w.cache.Path(cache.Layers, l.Key)) {
			return true
		}
		_, offered := w.offered(ctx).find(l)
		return offered
	}
	if len(chain) > len(flat) && !isReady(chain[len(chain)-1]) && isReady(flat[1]) {
		return w.provide(ctx, flat)
	}
	system, err := w.provide(ctx, chain)
	if len(chain) > len(flat) && finding.Is(err, finding.TagInstallFailed) {
		w.Logf("installing in layers failed; installing everything at once")
		return w.provide(ctx, flat)
	}
	return system, err
}

// provide sees that the chain's layers are in the cache.
func (w *Workspace) provide(ctx context.Context, chain []*link) (System, error) {
	missing, err := w.gather(ctx, chain)
	if err != nil {
		return System{}, err
	}
	if len(missing) > 0 {
		if err := w.makeLayers(ctx, chain, missing); err != nil {
			return System{}, err
		}
	}
	for _, l := range slices.Backward(chain) { // so that a layer is trimmed before those that it lies on
		w.cache.Touch(cache.Layers, l.Key)
	}
	if slices.ContainsFunc(chain, func(l *link) bool { return !l.Reused }) {
		w.Trim(ctx)
	}
	return w.systemOf(chain), nil
}

// gather finds the chain's layers in the cache and in its images, and returns those that are in neither.
func (w *Workspace) gather(ctx context.Context, chain []*link) (missing []*link, err error) {
	for _, l := range chain {
		dir, whole := w.cache.Find(ctx, cache.Layers, l.Key)
		if !whole {
			dir, whole = w.take(ctx, l)
		}
		if !whole {
			missing = append(missing, l)
			continue
		}
		if err := w.adopt(l, dir); err != nil {
			return nil, err
		}
		w.Logf("reusing the %s layer %s (%s)", l.Kind, l.Key, countPackages(len(l.Packages)))
		if l.Image != "" {
			w.Logf("that layer was taken from the image %s", l.Image)
		}
	}
	return missing, ctx.Err()
}

func (w *Workspace) systemOf(chain []*link) System {
	system := System{workspace: w}
	for _, l := range chain {
		system.Layers = append(system.Layers, l.Layer)
	}
	return system
}

// adopt fills in what only the layer's entry in the cache knows.
func (w *Workspace) adopt(l *link, dir string) error {
	data, err := os.ReadFile(filepath.Join(dir, cache.AboutName))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &l.Layer); err != nil {
		return err
	}
	l.Root = filepath.Join(dir, rootName)
	return w.requireAccepted(l.Licences)
}

// makeLayers makes the missing layers of a chain in order. While it installs one, it downloads the later ones.
func (w *Workspace) makeLayers(ctx context.Context, chain, missing []*link) error {
	packages := lists.Gather(missing, func(l *link) []*archive.Package { return l.install })
	debs, err := w.prepare(ctx, packages, chain[0].install)
	if err != nil {
		return err
	}
	await, stop := w.downloadAhead(ctx, debs, missing)
	defer stop()
	waiting := func() { w.Progress.Stepf("waiting for another build's installation") }
	for _, l := range missing {
		dir, err := w.cache.Make(ctx, cache.Layers, l.Key, waiting, func(dir string) error {
			w.Logf("making the %s layer %s (%s)", l.Kind, l.Key, countPackages(len(l.install)))
			if err := await(l); err != nil {
				return err
			}
			return w.makeLayer(ctx, l, w.systemOf(chain[:slices.Index(chain, l)]), debs, dir)
		})
		if err != nil {
			return err
		}
		if err := w.adopt(l, dir); err != nil {
			return err
		}
	}
	return nil
}

// makeLayer installs a layer on top of a system, and fills dir with its files and its description.
func (w *Workspace) makeLayer(ctx context.Context, l *link, below System, debs Debs, dir string) error {
	w.Progress.Stepf("installing the %s layer (%s)", l.Kind, countPackages(len(l.install)))
	own := names(l.install)
	l.Reused, l.Licences = false, lists.Filter(debs.licensed, func(p string) bool { return own[p] })
	scratch, err := w.NewDir("layer")
	if err != nil {
		return err
	}
	if l.Kind == KindBase {
		err = w.bootstrap(ctx, l, debs, scratch)
	} else {
		err = w.installLayer(ctx, l, below, debs, scratch)
	}
	if err != nil {
		return err
	}
	for _, p := range l.install { // the cache's own link is then the last, so trimming it frees the space
		_ = os.Remove(debs.Path(p))
	}
	if err := os.Rename(filepath.Join(scratch, jail.Changes), filepath.Join(dir, rootName)); err != nil {
		return err
	}
	return describe(l.Layer, dir)
}

// describe finishes a layer's new entry in the cache.
func describe(l Layer, dir string) error {
	l.Size = cache.DiskUsage(filepath.Join(dir, rootName))
	about, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, cache.AboutName), about, 0o644)
}

func countPackages(n int) string { return english.Plural(n, "package", "") }
