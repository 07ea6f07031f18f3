package oci

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry/remote"
)

func openDestination(ctx context.Context, location string) (destination, error) {
	if IsFile(location) {
		file, err := renameio.NewPendingFile(location,
			renameio.WithTempDir(filepath.Dir(location)), renameio.WithPermissions(0o666))
		if err != nil {
			return nil, err
		}
		written := map[digest.Digest]bool{}
		return &archive{name: imageName(location), file: file, members: tar.NewWriter(file), written: written}, nil
	}
	repository, err := connect(location)
	if err != nil {
		return nil, err
	}
	if repository.Reference.ValidateReferenceAsTag() != nil {
		return nil, errors.New("an image is written under a tag, not a digest")
	}
	// A registry that is down or refuses the user shows now, and not after minutes of packing.
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	_, err = repository.Exists(ctx, spec.DescriptorEmptyJSON)
	return registry{repository}, err
}

type registry struct{ *remote.Repository }

func (r registry) has(ctx context.Context, blob spec.Descriptor) (bool, error) {
	return r.Exists(ctx, blob)
}

func (r registry) put(ctx context.Context, blob spec.Descriptor, data io.Reader) error {
	return r.Push(ctx, blob, data)
}

func (r registry) finish(ctx context.Context, root spec.Descriptor, _ spec.Manifest) error {
	return r.Tag(ctx, root, r.Reference.Reference)
}

func (registry) close() {}

// archive is an OCI image layout in a tar file.
type archive struct {
	name    string
	file    *renameio.PendingFile
	members *tar.Writer
	written map[digest.Digest]bool
}

// imageName is what a container engine calls the image in a file: gpudeb/my-system:latest for My_System.tar.
func imageName(file string) string {
	isOther := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	words := strings.FieldsFunc(strings.TrimSuffix(strings.ToLower(filepath.Base(file)), ".tar"), isOther)
	return path.Join("gpudeb", strings.Join(words, "-")) + ":latest"
}

func blobPath(blob spec.Descriptor) string {
	return path.Join(spec.ImageBlobsDir, blob.Digest.Algorithm().String(), blob.Digest.Encoded())
}

func (a *archive) has(_ context.Context, blob spec.Descriptor) (bool, error) {
	return a.written[blob.Digest], nil
}

func (a *archive) put(_ context.Context, blob spec.Descriptor, data io.Reader) error {
	a.written[blob.Digest] = true
	if err := a.members.WriteHeader(&tar.Header{Name: blobPath(blob), Mode: 0o644, Size: blob.Size}); err != nil {
		return err
	}
	_, err := io.Copy(a.members, data)
	return err
}

func (a *archive) finish(_ context.Context, root spec.Descriptor, runnable spec.Manifest) error {
	root.Annotations = map[string]string{spec.AnnotationRefName: a.name}
	layers := lists.Map(runnable.Layers, blobPath)
	documents := []struct {
		name  string
		value any
	}{
		{spec.ImageLayoutFile, spec.ImageLayout{Version: spec.ImageLayoutVersion}},
		{spec.ImageIndexFile, spec.Index{
			Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: spec.MediaTypeImageIndex,
			Manifests: []spec.Descriptor{root},
		}},
		// This is what docker load reads.
		{"manifest.json", []map[string]any{
			{"Config": blobPath(runnable.Config), "Layers": layers, "RepoTags": []string{a.name}},
		}},
	}
	for _, document := range documents {
		if err := a.putJSON(document.name, document.value); err != nil {
			return err
		}
	}
	if err := a.members.Close(); err != nil {
		return err
	}
	return a.file.CloseAtomicallyReplace()
}

func (a *archive) putJSON(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := a.members.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err = a.members.Write(data)
	return err
}

func (a *archive) close() { _ = a.file.Cleanup() }
