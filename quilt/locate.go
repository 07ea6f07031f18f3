package quilt

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/files"
)

// DebianPatches is where a Debian source package keeps its patches.
const DebianPatches = "debian/patches"

// FindRoot returns the nearest directory at or above dir that has a stack, or else dir, which must be absolute.
// With options.Debian, a Debian source tree has one, and beats a nearer directory that is merely called "patches".
func FindRoot(dir string, options Options) string {
	pc := cmp.Or(options.PC, ".pc")
	searches := [][]string{{pc, cmp.Or(options.Patches, "patches")}}
	if options.Debian {
		searches = slices.Insert(searches, 0, []string{pc, DebianPatches, "debian/source"})
	}
	for _, marks := range searches {
		for candidate := dir; ; candidate = filepath.Dir(candidate) {
			if slices.ContainsFunc(marks, func(mark string) bool { return files.IsDir(under(candidate, mark)) }) {
				return candidate
			}
			if candidate == filepath.Dir(candidate) {
				break
			}
		}
	}
	return dir
}

// IsDebian reports whether root is a Debian source tree that has, or can have, a series.
func IsDebian(root string) bool {
	return files.IsDir(under(root, "debian/source")) || files.IsDir(under(root, DebianPatches))
}

func under(root, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return root + "/" + name
}

// settled fills in the locations. They say what the lock covers, so they are read before it is taken.
func (o Options) settled(root string) Options {
	o.PC = relativeTo(root, cmp.Or(o.PC, ".pc"))
	remembered := func(file string) string {
		path := under(root, o.PC+"/"+file)
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
			return ""
		}
		data, _ := os.ReadFile(path)
		return strings.TrimRight(string(data), "\r\n")
	}
	usual := "patches"
	if o.Debian {
		usual = DebianPatches
	}
	o.Patches = relativeTo(root, cmp.Or(remembered(patchesRecord), o.Patches, usual))
	if o.Series = cmp.Or(remembered(seriesRecord), o.Series); o.Series == "" && o.Debian {
		if _, err := os.Stat(under(root, o.Patches+"/"+vendorSeries)); err == nil {
			o.Series = vendorSeries
		}
	}
	o.Series = cmp.Or(o.Series, "series")
	return o
}

// relativeTo gives one spelling to a location inside root.
func relativeTo(root, name string) string {
	if filepath.IsAbs(name) {
		absolute, _ := filepath.Abs(root)
		if relative, err := filepath.Rel(absolute, name); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path.Clean(name)
}

// seriesFiles lists where the series is looked for. A new one is made in the last place.
func (o Options) seriesFiles() []string {
	switch {
	case filepath.IsAbs(o.Series):
		return []string{path.Clean(o.Series)}
	case o.Debian:
		return []string{path.Join(o.Patches, o.Series)}
	}
	return []string{path.Join(o.PC, o.Series), path.Clean(o.Series), path.Join(o.Patches, o.Series)}
}

func (s *Stack) readSeries() error {
	var name string
	for _, name = range s.options.seriesFiles() {
		file, err := s.tree.ReadThrough(name)
		if err != nil {
			return inputError(err)
		}
		if file != nil && !file.Mode.IsDir() {
			s.hasSeries = true
			s.series, err = parseSeries(name, file)
			return err
		}
	}
	s.series = &Series{File: name}
	return nil
}
