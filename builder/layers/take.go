package layers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/oci"
	"github.com/gpudeb/gpudeb/internal/tarball"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
)

// offer is a layer in an image.
type offer struct {
	Layer
	from *oci.Image
	blob spec.Descriptor
}

// offers is what the images of [Cache.Images] hold.
type offers struct {
	layers  []offer
	systems map[string][]Layer
	files   map[string]offer // the layer of [Image.Files], by the name of the system that it lies on
}

// offered reads the images' descriptions when it is first called. An image that cannot be read is passed over.
func (w *Workspace) offered(ctx context.Context) *offers {
	w.readImages.Do(func() {
		w.offers.systems, w.offers.files = map[string][]Layer{}, map[string]offer{}
		for _, name := range w.Cache.Images {
			w.Progress.Stepf("reading the image %s", name)
			image, err := oci.Open(ctx, name)
			if err == nil {
				err = w.offers.add(name, image)
			}
			if err != nil {
				w.warn(finding.Warnf("image-unreadable", "no layer is taken from the image %s: %v", name, err).
					Remedyf("gpudeb image writes one"))
			}
		}
	})
	return &w.offers
}

func (o *offers) add(name string, image *oci.Image) error {
	before := len(o.layers)
	for _, manifest := range image.Manifests {
		var system []Layer
		for _, blob := range manifest.Layers {
			var l Layer
			if json.Unmarshal([]byte(blob.Annotations[layerAnnotation]), &l) == nil {
				l.Image = name
				system = append(system, l)
				o.layers = append(o.layers, offer{l, image, blob})
			}
		}
		if named := manifest.Annotations[systemAnnotation]; named != "" && o.systems[named] == nil {
			o.systems[named] = system
			if len(manifest.Layers) > len(system) {
				o.files[named] = offer{Layer{Image: name}, image, manifest.Layers[len(system)]}
			}
		}
	}
	if len(o.layers) == before {
		return errors.New("gpudeb did not write it, or a tool has removed its annotations")
	}
	return nil
}

func (o *offers) find(l *link) (offer, bool) {
	for _, offered := range o.layers {
		if offered.ID == l.ID {
			return offered, true
		}
	}
	return offer{}, false
}

// SystemNamed returns the system that one of the cache's images holds under a name, if any does.
// It needs no index, and so works where there is no network.
func (w *Workspace) SystemNamed(ctx context.Context, name string) (system System, found bool, err error) {
	described := w.offered(ctx).systems[name]
	identity, err := jail.CurrentIdentity()
	if len(described) == 0 || err != nil {
		return System{}, false, err
	}
	var chain []*link
	var parent string
	for _, layer := range described {
		layer.Key, layer.Parent, layer.Reused = keyOf(identity, layer.ID), parent, true
		chain, parent = append(chain, &link{Layer: layer}), layer.Key
	}
	missing, err := w.gather(ctx, chain)
	return w.systemOf(chain), len(missing) == 0 && err == nil, err
}

// FilesNamed unpacks the [Image.Files] of the image whose first system has the name, if any has, into scratch space.
// A top directory that holds them all is left out.
func (w *Workspace) FilesNamed(ctx context.Context, name string) (dir string, found bool, err error) {
	offered, found := w.offered(ctx).files[name]
	if !found {
		return "", false, nil
	}
	room, err := w.room()
	if err != nil {
		return "", false, err
	}
	packed, err := os.CreateTemp(w.scratch, "files*.tar")
	if err != nil {
		return "", false, err
	}
	defer packed.Close()
	err = offered.from.ReadLayer(ctx, offered.blob, func(int64) {}, func(stream io.Reader) error {
		_, err := io.Copy(packed, io.LimitReader(stream, room/2))
		return err
	})
	dir = strings.TrimSuffix(packed.Name(), ".tar")
	if err == nil {
		err = tarball.Extract(ctx, packed.Name(), dir)
	}
	if err != nil {
		w.warn(finding.Warnf("image-refused", "the files of the image %s are refused: %v", offered.Image, err).
			Remedyf("write the image again with gpudeb image"))
	}
	return dir, err == nil, ctx.Err()
}

// take puts a layer into the cache from the first image that has it intact. An image that fails is not asked again.
func (w *Workspace) take(ctx context.Context, l *link) (dir string, taken bool) {
	offers := w.offered(ctx)
	waiting := func() { w.Progress.Stepf("waiting for another build's download") }
	for ctx.Err() == nil {
		offered, found := offers.find(l)
		if !found || w.requireAccepted(offered.Licences) != nil { // installing the layer then says what to accept
			break
		}
		dir, err := w.cache.Make(ctx, cache.Layers, l.Key, waiting, func(dir string) error {
			return w.unpack(ctx, l, offered, dir)
		})
		if err == nil {
			w.rememberBlob(l.Key, oci.BlobOf(offered.blob))
			return dir, true
		}
		w.warn(finding.Warnf("image-refused", "the %s layer of the image %s is refused: %v", l.Kind, offered.Image, err).
			Remedyf("write the image again with gpudeb image"))
		offers.layers = slices.DeleteFunc(offers.layers, func(o offer) bool { return o.from == offered.from })
	}
	return "", false
}

// unpack fills a layer's new entry in the cache.
func (w *Workspace) unpack(ctx context.Context, l *link, offered offer, dir string) error {
	root := filepath.Join(dir, rootName)
	if err := errors.Join(os.Mkdir(root, 0o755), os.Chmod(root, 0o755)); err != nil {
		return err
	}
	room, err := w.room()
	if err != nil {
		return err
	}
	step := fmt.Sprintf("taking the %s layer from %s", l.Kind, offered.Image)
	advance := func(done int64) { w.Progress.Advance(step, done, offered.blob.Size) }
	err = offered.from.ReadLayer(ctx, offered.blob, advance, func(stream io.Reader) error {
		return jail.Unpack(ctx, stream, root, room)
	})
	if err != nil {
		return err
	}
	if err := checkInstalled(root, l.Packages); err != nil {
		return err
	}
	taken := l.Layer
	taken.Image, taken.Licences = offered.Image, offered.Licences
	l.Reused = false
	return describe(taken, dir)
}

// checkInstalled holds dpkg's record in a layer against the packages, as NAME=VERSION, that the layer should have.
func checkInstalled(root string, packages []string) error {
	status, err := os.OpenInRoot(root, "var/lib/dpkg/status")
	if err != nil {
		return err
	}
	defer status.Close()
	installed := map[string]bool{}
	err = deb822.Scan(io.LimitReader(status, limits.File), func(s deb822.Stanza) error {
		installed[s.Get("Package")+"="+s.Get("Version")] = strings.HasSuffix(s.Get("Status"), " installed")
		return nil
	})
	for _, p := range packages {
		if !installed[p] {
			return errors.Join(err, fmt.Errorf("it should hold %s, and does not", p))
		}
	}
	return err
}
