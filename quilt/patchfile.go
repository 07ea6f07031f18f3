package quilt

import (
	"bytes"
	"io/fs"
	"path"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/decompress"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/patches"
)

// PatchFile is where a patch is kept, from the root.
func (s *Stack) PatchFile(name string) string { return s.options.Patches + "/" + name }

// storedPatch returns a patch's file as it is on the disk, or nil if there is none.
func (s *Stack) storedPatch(name string) (*stage.File, error) {
	if err := s.checkEntry(name); err != nil {
		return nil, err
	}
	file, err := s.tree.ReadThrough(s.PatchFile(name))
	if file != nil && file.Mode.IsDir() {
		return nil, finding.Errorf("patch-is-directory", "%s is a directory, not a patch", s.PatchFile(name))
	}
	return file, err
}

// HasPatch reports whether the patch has a file. One that was never refreshed has none.
func (s *Stack) HasPatch(name string) bool {
	file, err := s.storedPatch(name)
	return file != nil || err != nil
}

// ReadPatch returns a patch's text, decompressed. It is nil for a patch that has no file.
func (s *Stack) ReadPatch(name string) ([]byte, error) {
	file, err := s.storedPatch(name)
	if file == nil || err != nil {
		return nil, err
	}
	return Decompress(s.PatchFile(name), file.Data)
}

// parsedPatch remembers the parsing of one version of a file.
type parsedPatch struct {
	stored []byte
	patch  *patches.Patch
	err    error
}

// Patch is ReadPatch, parsed. A patch without a file is empty. The result is shared, so copy it to change it.
// It is nil only if the file cannot be read; see [patches.Parse].
func (s *Stack) Patch(name string) (*patches.Patch, error) {
	file, err := s.storedPatch(name)
	if err != nil {
		return nil, err
	}
	if file == nil || len(file.Data) == 0 {
		return &patches.Patch{Name: s.PatchFile(name)}, nil
	}
	if cached, ok := s.parsed.Load(name); ok {
		if known := cached.(*parsedPatch); bytes.Equal(known.stored, file.Data) {
			return known.patch, known.err
		}
	}
	if s.unpacked.Load() > limits.File && compressorOf(name) != nil {
		return nil, patchTooLarge("the text of the compressed patches before this one", s.PatchFile(name))
	}
	text, err := Decompress(s.PatchFile(name), file.Data)
	if err != nil {
		return nil, err
	}
	s.unpacked.Add(int64(len(text) - len(file.Data)))
	parsed := &parsedPatch{stored: file.Data}
	parsed.patch, parsed.err = patches.Parse(s.PatchFile(name), text)
	s.parsed.Store(name, parsed)
	return parsed.patch, parsed.err
}

// WritePatch replaces a patch's text, compressed as its name says.
// As in quilt, it writes through a symbolic link, but replaces a link to a read-only file.
func (s *Stack) WritePatch(name string, text []byte) error {
	old, err := s.storedPatch(name)
	data := text
	if compressor := compressorOf(name); compressor != nil && err == nil {
		data, err = compressor.Filter(s.ctx, text, "-c")
	}
	if err != nil {
		return err
	}
	if link, _ := s.tree.Stat(s.PatchFile(name)); old != nil && old.Mode&0o200 == 0 && link.Mode&fs.ModeSymlink != 0 {
		return s.tree.Write(s.PatchFile(name), stage.File{Data: data, Sync: true})
	}
	return s.tree.Save(s.PatchFile(name), data)
}

// BackUpPatch copies a patch's file, if it has one, to the same name with "~" added.
func (s *Stack) BackUpPatch(name string) error {
	old, err := s.storedPatch(name)
	if old == nil || err != nil {
		return err
	}
	return s.tree.Write(s.PatchFile(name)+"~", stage.File{Data: old.Data, Mode: old.Mode, ModTime: old.ModTime})
}

// compressors has the program that compresses a patch, by the ending of its name.
var compressors = map[string]*tool.Tool{
	".gz":   {Name: "gzip", Package: "gzip"},
	".bz2":  {Name: "bzip2", Package: "bzip2"},
	".xz":   &tool.Xz,
	".lzma": {Name: "lzma", Package: "xz-utils"},
	".lz":   &tool.Lzip,
	".zst":  {Name: "zstd", Package: "zstd"},
}

func compressorOf(name string) *tool.Tool { return compressors[path.Ext(name)] }

// Decompress returns the text of a patch that is stored in a file of the given name.
func Decompress(file string, data []byte) ([]byte, error) {
	if compressorOf(file) == nil || len(data) == 0 {
		return data, nil
	}
	text, err := decompress.ReadAll(file, bytes.NewReader(data))
	if finding.Is(err, finding.TagTooLarge) {
		return nil, patchTooLarge("the patch's text", file)
	} else if err != nil {
		return nil, finding.Errorf("patch-unreadable", "cannot decompress the patch: %v", err).At(file, 0)
	}
	return text, nil
}

func patchTooLarge(what, file string) error {
	refusal := limits.TooLarge(what, limits.File).At(file, 0)
	refusal.Tag = finding.TagPatchTooLarge
	return refusal
}
