package quilt

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// Incoming is a patch's file from anywhere, which may be compressed.
type Incoming struct {
	Path string
	info fs.FileInfo
	data []byte
}

// ReadIncoming reads files for Import. Call it before opening the stack: a pipe's writer may need the lock.
func ReadIncoming(paths ...string) ([]Incoming, error) {
	var all []Incoming
	for _, name := range paths {
		info, err := os.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, finding.Errorf("patch-missing", "Patch %s does not exist", name)
		}
		data, err := files.Read(files.Disk, name, limits.File)
		if err != nil {
			return nil, err
		}
		all = append(all, Incoming{name, info, data})
	}
	return all, nil
}

// ImportOptions says where an imported patch goes.
type ImportOptions struct {
	// SeriesOptions go on the patch's line of the series, just above the patch Before, or with "" at the end.
	SeriesOptions []string
	Before        string
	// Replace allows a new version of an unapplied patch, and Keep says which header that gets.
	Replace bool
	Keep    KeepHeader
}

// Imported says what Import did with the file.
type Imported int

// A file may already be in its place among the patches, be copied there, or replace an old version.
const (
	ImportedInPlace Imported = iota
	ImportedAsCopy
	ImportedOverOld
)

// Import makes a file the unapplied patch of the given name.
func (s *Stack) Import(file Incoming, name string, options ImportOptions) (how Imported, err error) {
	if err := s.CheckName(name); err != nil {
		return how, err
	}
	inSeries := s.series.Index(name) >= 0
	stored, _ := os.Stat(under(s.Root(), s.PatchFile(name)))
	switch inPlace := os.SameFile(stored, file.info); {
	case s.IsApplied(name):
		return how, finding.Errorf("patch-applied", "Patch %s is applied", s.Label(name))
	case inPlace && inSeries:
		return how, finding.Errorf("patch-exists", "Patch %s already exists in series.", s.Label(name))
	case inPlace:
	case !s.HasPatch(name):
		how = ImportedAsCopy
	case options.Replace:
		how = ImportedOverOld
	default:
		return how, finding.Errorf("patch-exists", "Patch %s exists. Replace with -f.", s.Label(name))
	}
	err = s.Atomically(func() error {
		if err := s.storeIncoming(file, name, how, options.Keep); err != nil || inSeries {
			return err
		}
		return s.Insert(name, options.SeriesOptions, options.Before)
	})
	if err == nil {
		s.Init()
	}
	return how, err
}

func (s *Stack) storeIncoming(file Incoming, name string, how Imported, keep KeepHeader) error {
	if how == ImportedInPlace {
		return nil
	}
	text, err := Decompress(file.Path, file.data)
	switch {
	case err != nil:
		return err
	case how == ImportedOverOld:
		return s.ReplacePatch(name, text, keep)
	case path.Ext(name) == path.Ext(file.Path):
		return s.Save(s.PatchFile(name), file.data)
	}
	return s.WritePatch(name, text)
}
