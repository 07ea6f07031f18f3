// Package setup makes a tree, ready to push, from archives and patches that a series file or an RPM spec file names.
package setup

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/tarball"
	"github.com/gpudeb/gpudeb/quilt"
)

// Recipe says what to unpack, and where the patches then apply. Its directories are relative to the destination.
type Recipe struct {
	Archives []Archive
	PatchDir string
	// SeriesFile is linked into the tree. Without one, Series is written there.
	SeriesFile string
	Series     string
}

// Archive is a tarball among the sources, and the directory in which it is unpacked.
type Archive struct{ Name, Dir string }

// Read reads a spec file or, by any other ending, a series with "# Source:", "# Sourcedir:" and "# Patchdir:" comments.
func Read(file string) (*Recipe, error) {
	text, err := plaintext.Read(file)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(file, ".spec") {
		return readSpec(file, text)
	}
	r, dir := &Recipe{SeriesFile: file, PatchDir: "."}, "."
	for line := range strings.Lines(text) {
		switch label, value, _ := strings.Cut(line, ":"); label {
		case "# Sourcedir":
			dir = strings.TrimSpace(value)
		case "# Source":
			r.Archives = append(r.Archives, Archive{strings.TrimSpace(value), dir})
		case "# Patchdir":
			r.PatchDir = strings.TrimSpace(value)
		}
	}
	return r, nil
}

// Options says where things are. The directories default to the current one.
type Options struct {
	SourceDir, Destination string
	// Stack names the links; see quilt.Options.
	Stack quilt.Options
	// Unpacking hears of each archive, and Taken of a link's name that the tree already uses.
	Unpacking, Taken func(path string)
}

// Run unpacks the archives and links the patches and the series into the tree. It only makes new files and replaces
// none, so it needs no journal: whatever stops it, nothing of the user's is lost.
func (r *Recipe) Run(ctx context.Context, o Options) error {
	if err := r.check(o); err != nil {
		return err
	}
	if err := os.MkdirAll(cmp.Or(o.Destination, "."), 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(cmp.Or(o.Destination, "."))
	if err != nil {
		return err
	}
	defer root.Close()
	for _, a := range r.Archives {
		file := filepath.Join(o.SourceDir, a.Name)
		if o.Unpacking != nil {
			o.Unpacking(file)
		}
		if err := unpack(ctx, file, root, a.Dir); err != nil {
			return err
		}
	}
	return r.link(ctx, root, o)
}

func (r *Recipe) check(o Options) error {
	if !filepath.IsLocal(r.PatchDir) {
		return finding.Errorf("setup-outside", "Directory %s is outside the destination", r.PatchDir)
	}
	for _, a := range r.Archives {
		if file := filepath.Join(o.SourceDir, a.Name); !files.Exists(file) {
			return finding.Errorf("setup-no-archive", "File %s not found", file)
		}
	}
	dir := filepath.Join(o.Destination, r.PatchDir)
	if len(r.Archives) > 0 && filepath.Clean(r.PatchDir) != "." && files.Exists(dir) {
		return finding.Errorf("setup-exists", "Directory %s exists", dir)
	}
	return nil
}

// unpack extracts an archive beside its place and then moves it in.
func unpack(ctx context.Context, file string, root *os.Root, dir string) error {
	scratch, err := os.MkdirTemp(root.Name(), ".setup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if _, err := tarball.ExtractWhole(ctx, file, filepath.Join(scratch, "tree")); err != nil {
		return err
	}
	if err := root.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return merge(root, filepath.Join(filepath.Base(scratch), "tree"), dir)
}

func merge(root *os.Root, from, to string) error {
	target, err := root.Lstat(to)
	if errors.Is(err, fs.ErrNotExist) {
		return root.Rename(from, to)
	} else if err != nil {
		return err
	}
	if source, err := root.Lstat(from); err != nil || !source.IsDir() || !target.IsDir() {
		return finding.Errorf("setup-exists", "File %s exists", filepath.Join(root.Name(), to))
	}
	entries, err := os.ReadDir(filepath.Join(root.Name(), from))
	for _, entry := range entries {
		if err := merge(root, filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return err
}

func (r *Recipe) link(ctx context.Context, root *os.Root, o Options) error {
	tree := filepath.Join(o.Destination, r.PatchDir)
	if _, err := root.Stat(r.PatchDir); err != nil {
		return finding.Errorf("setup-no-directory", "Directory %s not found", tree)
	}
	stack := o.Stack
	stack.Patches, stack.Series, stack.FollowLinks = cmp.Or(stack.Patches, "patches"), cmp.Or(stack.Series, "series"), true
	for _, name := range []string{stack.Patches, stack.Series} {
		if files.Exists(filepath.Join(tree, name)) {
			if o.Taken != nil {
				o.Taken(filepath.Join(tree, name))
			}
			stack.Patches, stack.Series = "quilt_patches", "quilt_series"
			break
		}
	}
	if err := symlink(root, cmp.Or(o.SourceDir, "."), filepath.Join(r.PatchDir, stack.Patches)); err != nil {
		return err
	}
	if err := r.placeSeries(root, filepath.Join(r.PatchDir, stack.Series)); err != nil {
		return err
	}
	s, err := quilt.Open(ctx, tree, stack)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Init()
	return s.Commit()
}

func (r *Recipe) placeSeries(root *os.Root, name string) error {
	if r.SeriesFile != "" {
		return symlink(root, r.SeriesFile, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(r.Series)
	return errors.Join(err, file.Close())
}

// symlink makes a link that is relative unless its target was given as absolute.
func symlink(root *os.Root, target, name string) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if !filepath.IsAbs(target) {
		from := files.Real(filepath.Join(root.Name(), filepath.Dir(name)))
		target, _ = filepath.Rel(from, files.Real(target)) // both are absolute
	}
	return root.Symlink(target, name)
}
