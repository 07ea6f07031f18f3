package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/readahead"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	layout "oras.land/oras-go/v2/content/oci"

	"github.com/gpudeb/gpudeb/internal/decompress"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// patience is how long a registry may be silent. Tests shorten it.
var patience = 30 * time.Second

var errSilent = errors.New("the registry stopped answering")

// Image is an image whose layers can be read.
type Image struct {
	Manifests []spec.Manifest // the first is the one that a container engine runs
	blobs     content.Fetcher
}

// Open reads the manifests of the image at a location.
func Open(ctx context.Context, location string) (*Image, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	blobs, root, err := resolve(ctx, location)
	if err != nil {
		return nil, err
	}
	image := &Image{blobs: blobs}
	var document struct {
		spec.Manifest
		Manifests []spec.Descriptor `json:"manifests"`
	}
	if err := image.fetchJSON(ctx, root, &document); err != nil {
		return nil, err
	}
	if len(document.Manifests) > limits.Choices {
		return nil, limits.TooMany("manifests", limits.Choices)
	}
	if document.Manifests == nil {
		image.Manifests = []spec.Manifest{document.Manifest}
	}
	for _, listed := range document.Manifests {
		var manifest spec.Manifest
		if err := image.fetchJSON(ctx, listed, &manifest); err != nil {
			return nil, err
		}
		image.Manifests = append(image.Manifests, manifest)
	}
	return image, nil
}

func resolve(ctx context.Context, location string) (content.Fetcher, spec.Descriptor, error) {
	if !IsFile(location) {
		repository, err := connect(location)
		if err != nil {
			return nil, spec.Descriptor{}, err
		}
		root, err := repository.Resolve(ctx, repository.Reference.Reference)
		return repository, root, err
	}
	archive, err := layout.NewFromTar(ctx, location)
	if err != nil {
		return nil, spec.Descriptor{}, err
	}
	var tags []string
	err = archive.Tags(ctx, "", func(found []string) error {
		tags = append(tags, found...)
		return nil
	})
	if err != nil || len(tags) == 0 {
		return nil, spec.Descriptor{}, errors.Join(err, errors.New("the archive holds no tagged image"))
	}
	root, err := archive.Resolve(ctx, tags[0])
	return archive, root, err
}

func (i *Image) fetchJSON(ctx context.Context, blob spec.Descriptor, value any) error {
	if blob.Size > limits.Text {
		return limits.TooLarge("a manifest", limits.Text)
	}
	data, err := content.FetchAll(ctx, i.blobs, blob)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// ReadLayer gives a layer's tar stream to use, and tells advance how many of the layer's bytes have arrived.
// The stream is known to be whole only when ReadLayer has returned nil.
func (i *Image) ReadLayer(
	ctx context.Context, layer spec.Descriptor, advance func(done int64), use func(io.Reader) error,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(errSilent) })
	defer silence.Stop()
	body, err := i.blobs.Fetch(ctx, layer)
	if err != nil {
		return err
	}
	defer body.Close()
	verified := content.NewVerifyReader(&watched{ctx: ctx, body: body, silence: silence, advance: advance}, layer)
	ahead := readahead.NewReader(verified) // hashes while the rest decompresses
	defer ahead.Close()
	plain, err := decompressor(layer.MediaType, ahead)
	if err != nil {
		return err
	}
	defer plain.Close()
	if err := use(plain); err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, plain, limits.Text); !errors.Is(err, io.EOF) {
		return errors.Join(err, errors.New("the layer does not end where its files do"))
	}
	return verified.Verify()
}

// decompressor also knows gzip, into which tools may turn a layer that they copy.
func decompressor(mediaType string, r io.Reader) (io.ReadCloser, error) {
	switch mediaType {
	case spec.MediaTypeImageLayerZstd:
		return decompress.Reader(".zst", r)
	case spec.MediaTypeImageLayerGzip:
		return decompress.Reader(".gz", r)
	}
	return nil, fmt.Errorf("the layer has the unknown type %q", mediaType)
}

// watched is a download that is given up when one read takes too long.
type watched struct {
	ctx     context.Context
	body    io.Reader
	silence *time.Timer
	advance func(int64)
	done    int64
}

func (w *watched) Read(p []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	w.silence.Reset(patience)
	n, err := w.body.Read(p)
	w.silence.Stop()
	w.done += int64(n)
	w.advance(w.done)
	return n, err
}
