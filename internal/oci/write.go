package oci

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
)

// System is one root file system of an image.
type System struct {
	Platform    spec.Platform
	Config      spec.ImageConfig
	Annotations map[string]string
	Layers      []*Layer // from the bottom up; systems that share a layer share the pointer
}

// Layer is a layer to write.
type Layer struct {
	Annotations map[string]string
	Pack        func(io.Writer) error // writes its tar stream
	// Blob is set by Write. Given one from an earlier Write, a layer that the registry has is not packed again.
	Blob Blob
}

// Blob identifies a packed layer.
type Blob struct {
	Digest digest.Digest `json:"digest"`
	DiffID digest.Digest `json:"diff_id"` // the digest of the tar stream
	Size   int64         `json:"size"`
}

// Written describes a finished image.
type Written struct {
	Digest string
	Size   int64
}

// destination is where an image goes. Nothing shows there before finish.
type destination interface {
	has(ctx context.Context, blob spec.Descriptor) (bool, error)
	put(ctx context.Context, blob spec.Descriptor, data io.Reader) error
	finish(ctx context.Context, root spec.Descriptor, runnable spec.Manifest) error
	close()
}

// Write makes an image of the systems at a location, using the directory scratch. Container engines run the first
// system. The others are listed for no platform, so that engines pass them over.
func Write(ctx context.Context, location, scratch string, systems []System) (Written, error) {
	to, err := openDestination(ctx, location)
	if err != nil {
		return Written{}, err
	}
	defer to.close()
	w := writer{to: to, scratch: scratch, sizes: map[digest.Digest]int64{}}
	index := spec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: spec.MediaTypeImageIndex}
	var runnable spec.Manifest
	for i, system := range systems {
		if i > 0 {
			system.Platform = spec.Platform{OS: "unknown", Architecture: "unknown"}
		}
		manifest, err := w.putSystem(ctx, system)
		if err != nil {
			return Written{}, err
		}
		listed, err := w.putJSON(ctx, manifest.MediaType, manifest)
		if err != nil {
			return Written{}, err
		}
		listed.Platform = &system.Platform
		index.Manifests = append(index.Manifests, listed)
		if i == 0 {
			runnable = manifest
		}
	}
	root := index.Manifests[0]
	if len(systems) > 1 {
		root, err = w.putJSON(ctx, index.MediaType, index)
		if err != nil {
			return Written{}, err
		}
	}
	written := Written{Digest: root.Digest.String()}
	for _, size := range w.sizes {
		written.Size += size
	}
	return written, to.finish(ctx, root, runnable)
}

type writer struct {
	to      destination
	scratch string
	sizes   map[digest.Digest]int64
}

// putSystem puts what a system's manifest refers to, and returns the manifest.
func (w writer) putSystem(ctx context.Context, system System) (spec.Manifest, error) {
	manifest := spec.Manifest{
		Versioned:   specs.Versioned{SchemaVersion: 2},
		MediaType:   spec.MediaTypeImageManifest,
		Annotations: system.Annotations,
	}
	config := spec.Image{Platform: system.Platform, Config: system.Config, RootFS: spec.RootFS{Type: "layers"}}
	for _, layer := range system.Layers {
		if err := w.putLayer(ctx, layer); err != nil {
			return manifest, err
		}
		w.sizes[layer.Blob.Digest] = layer.Blob.Size
		manifest.Layers = append(manifest.Layers, layer.descriptor())
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, layer.Blob.DiffID)
	}
	var err error
	manifest.Config, err = w.putJSON(ctx, spec.MediaTypeImageConfig, config)
	return manifest, err
}

func (l *Layer) descriptor() spec.Descriptor {
	annotations := map[string]string{diffIDAnnotation: l.Blob.DiffID.String()}
	maps.Copy(annotations, l.Annotations)
	return spec.Descriptor{
		MediaType: spec.MediaTypeImageLayerZstd, Digest: l.Blob.Digest, Size: l.Blob.Size, Annotations: annotations,
	}
}

const diffIDAnnotation = "gpudeb.diff-id"

// BlobOf returns the blob that Write made for a layer of an image, or none if another tool has repacked the layer.
func BlobOf(layer spec.Descriptor) Blob {
	if layer.MediaType != spec.MediaTypeImageLayerZstd {
		return Blob{}
	}
	return Blob{Digest: layer.Digest, DiffID: digest.Digest(layer.Annotations[diffIDAnnotation]), Size: layer.Size}
}

func (w writer) putLayer(ctx context.Context, layer *Layer) error {
	if layer.Blob.Digest.Validate() == nil {
		if has, err := w.to.has(ctx, layer.descriptor()); has || err != nil {
			return err
		}
	}
	file, err := os.CreateTemp(w.scratch, "blob-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	layer.Blob, err = compress(file, layer.Pack)
	if err != nil {
		return err
	}
	return w.put(ctx, layer.descriptor(), io.NewSectionReader(file, 0, layer.Blob.Size))
}

func compress(file *os.File, pack func(io.Writer) error) (Blob, error) {
	packed, plain := digest.SHA256.Digester(), digest.SHA256.Digester()
	encoder, err := zstd.NewWriter(io.MultiWriter(file, packed.Hash()))
	if err != nil {
		return Blob{}, err
	}
	packErr := pack(io.MultiWriter(encoder, plain.Hash()))
	if err := errors.Join(packErr, encoder.Close()); err != nil {
		return Blob{}, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	return Blob{Digest: packed.Digest(), DiffID: plain.Digest(), Size: size}, err
}

func (w writer) putJSON(ctx context.Context, mediaType string, value any) (spec.Descriptor, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return spec.Descriptor{}, err
	}
	blob := content.NewDescriptorFromBytes(mediaType, data)
	return blob, w.put(ctx, blob, bytes.NewReader(data))
}

func (w writer) put(ctx context.Context, blob spec.Descriptor, data io.Reader) error {
	if has, err := w.to.has(ctx, blob); has || err != nil {
		return err
	}
	return w.to.put(ctx, blob, data)
}
