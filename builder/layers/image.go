package layers

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/oci"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
)

// The annotations in an image: a layer's description, and a system's name.
const (
	layerAnnotation  = "gpudeb.layer"
	systemAnnotation = "gpudeb.system"
)

// programPath is where an image has the program that wrote it.
const programPath = "usr/local/bin/gpudeb"

// Image is systems, as an OCI image holds them.
type Image struct {
	// Systems has first the one that a container engine runs.
	Systems []NamedSystem
	// Files go on top of the first system, in a layer of their own. Each key is a path there, without the first slash.
	Files map[string]ImageFile
	// WithProgram adds the running program to the files, as gpudeb.
	WithProgram bool
	Command     []string // default: bash
}

// NamedSystem is a system, and the name, if any, by which [Workspace.SystemNamed] finds it in the image.
type NamedSystem struct {
	System
	Name string
}

// ImageFile is a text, or else a copy of the file From.
type ImageFile struct {
	Text, From string
	Executable bool
}

// WrittenImage says what went where.
type WrittenImage struct {
	To       string       `json:"to"`
	Digest   string       `json:"digest"`
	Size     int64        `json:"size"` // compressed, in bytes
	Layers   []Layer      `json:"layers"`
	Findings finding.List `json:"findings"` // the workspace's warnings
}

// CheckImageName says what is wrong with the name of an image: a registry's reference, or a file ending in .tar.
func CheckImageName(name string) error { return oci.Check(name) }

// WriteImage writes an image to a registry or a file.
func (w *Workspace) WriteImage(ctx context.Context, to string, image Image) (WrittenImage, error) {
	written := WrittenImage{To: to, Findings: w.Warnings}
	packed := map[string]*oci.Layer{}
	var systems []oci.System
	for _, named := range image.Systems {
		system := oci.System{Annotations: map[string]string{systemAnnotation: named.Name}}
		for i, l := range named.Layers {
			if packed[l.Key] == nil {
				packed[l.Key] = w.imageLayer(ctx, named.Layers[:i+1])
				written.Layers = append(written.Layers, l)
			}
			system.Layers = append(system.Layers, packed[l.Key])
		}
		systems = append(systems, system)
	}
	run := &systems[0]
	run.Platform = platform(w.Target.Arch)
	run.Config = spec.ImageConfig{Env: []string{"PATH=" + Path, "LANG=C.UTF-8"}, Cmd: image.Command}
	if image.Command == nil {
		run.Config.Cmd = []string{"bash"}
	}
	run.Layers = append(run.Layers, &oci.Layer{Pack: image.packFiles})

	done, err := oci.Write(ctx, to, w.scratch, systems)
	if err != nil {
		return written, fmt.Errorf("cannot write the image %s: %w", to, err)
	}
	for key, layer := range packed {
		w.rememberBlob(key, layer.Blob)
	}
	written.Digest, written.Size = done.Digest, done.Size
	return written, nil
}

// imageLayer describes the topmost of some layers, without what is particular to this user.
func (w *Workspace) imageLayer(ctx context.Context, stack []Layer) *oci.Layer {
	top := stack[len(stack)-1]
	neutral := top
	neutral.Key, neutral.Parent, neutral.Image, neutral.Size = "", "", "", 0
	description, _ := json.Marshal(neutral)
	layer := &oci.Layer{Annotations: map[string]string{layerAnnotation: string(description)}}
	if record, found := w.cache.Read(cache.Solutions, blobRecord(top.Key)); found {
		_ = json.Unmarshal(record, &layer.Blob)
	}
	layer.Pack = func(stream io.Writer) error {
		w.Progress.Stepf("packing the %s layer (%s)", top.Kind, countPackages(len(top.Packages)))
		scratch, err := w.NewDir("pack")
		if err != nil {
			return err
		}
		return jail.Pack(ctx, stream, System{Layers: stack}.Roots(), scratch)
	}
	return layer
}

// rememberBlob saves packing a layer again for a registry that has it.
func (w *Workspace) rememberBlob(key string, blob oci.Blob) {
	record, _ := json.Marshal(blob)
	w.cache.Write(cache.Solutions, blobRecord(key), record)
}

func blobRecord(key string) string { return "blob-" + key }

// packFiles leaves out the files' directories, so that those of the system keep their owners and modes.
func (image Image) packFiles(stream io.Writer) error {
	all := map[string]ImageFile{}
	maps.Copy(all, image.Files)
	if image.WithProgram {
		all[programPath] = ImageFile{From: "/proc/self/exe", Executable: true}
	}
	members := tar.NewWriter(stream)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := all[name].pack(members, name); err != nil {
			return err
		}
	}
	return members.Close()
}

func (f ImageFile) pack(members *tar.Writer, name string) error {
	header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(f.Text))}
	if f.Executable {
		header.Mode = 0o755
	}
	var content io.Reader = strings.NewReader(f.Text)
	if f.From != "" {
		file, err := os.Open(f.From)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		content, header.Size = file, info.Size()
	}
	if err := members.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(members, content)
	return err
}

// platform gives a Debian architecture the name that it has in OCI, which takes Go's names.
func platform(arch string) spec.Platform {
	renamed := map[string]string{
		"i386": "386", "ppc64el": "ppc64le", "mips64el": "mips64le", "armhf": "arm/v7", "armel": "arm/v5",
	}
	name, variant, _ := strings.Cut(cmp.Or(renamed[arch], arch), "/")
	return spec.Platform{OS: "linux", Architecture: name, Variant: variant}
}
