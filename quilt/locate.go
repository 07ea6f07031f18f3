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

// FindRoot returns the nearest directory at or above dir that has a stack, or else dir, which must be absolute.
func FindRoot(dir string, options Options) string {
	root, _ := Nearest(dir, cmp.Or(options.PC, ".pc")+"/", cmp.Or(options.Patches, "patches")+"/")
	return root
}

// Nearest returns the nearest directory at or above dir that has one of the marks, or else dir, which must be absolute.
// A mark that ends in a slash must be a directory.
func Nearest(dir string, marks ...string) (root string, found bool) {
	for root = dir; ; root = filepath.Dir(root) {
		if slices.ContainsFunc(marks, func(mark string) bool { return files.Exists(under(root, mark)) }) {
			return root, true
		}
		if root == filepath.Dir(root) {
			return dir, false
		}
	}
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
		if info, err := os.Lstat(path); o.Forget || err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
			return ""
		}
		data, _ := os.ReadFile(path)
		return strings.TrimRight(string(data), "\r\n")
	}
	o.Patches = relativeTo(root, cmp.Or(remembered(patchesRecord), o.Patches, "patches"))
	o.Series = cmp.Or(remembered(seriesRecord), o.Series, "series")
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
	case o.SeriesInPatches:
		return []string{path.Join(o.Patches, o.Series)}
	}
	return []string{path.Join(o.PC, o.Series), path.Clean(o.Series), path.Join(o.Patches, o.Series)}
}

func (s *Stack) readSeries() error {
	var name string
	for _, name = range s.options.seriesFiles() {
		file, err := s.tree.ReadThrough(name)
		if err != nil {
			return err
		}
		if file != nil && !file.Mode.IsDir() {
			s.hasSeries = true
			s.series, err = ParseSeries(name, file.Data)
			return err
		}
	}
	s.series = &Series{File: name}
	return nil
}
