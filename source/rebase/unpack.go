package rebase

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/tarball"
	"github.com/gpudeb/gpudeb/progress"
)

// unpack puts a release into the new directory dir. Like dpkg-source, it adds the components that lie
// beside an orig tarball.
func unpack(ctx context.Context, upstream, dir string, sink progress.Sink) error {
	sink.Stepf("unpacking %s", filepath.Base(upstream))
	if files.IsDir(upstream) {
		if applied, err := os.Stat(filepath.Join(upstream, ".pc/applied-patches")); err == nil && applied.Size() > 0 {
			return finding.Errorf("upstream-patched", "%s has patches applied, so it is not upstream's release", upstream).
				Remedyf("pop them there, or give the tarball")
		}
		return copyTree(ctx, upstream, dir, append([]string{".pc"}, notUpstream...))
	}
	if err := tarball.Extract(ctx, upstream, dir); err != nil {
		return err
	}
	stem, _, isOrig := strings.Cut(filepath.Base(upstream), ".orig.tar")
	if !isOrig {
		return nil
	}
	siblings, err := os.ReadDir(filepath.Dir(upstream))
	for _, sibling := range siblings {
		rest, isComponent := strings.CutPrefix(sibling.Name(), stem+".orig-")
		component, ending, _ := strings.Cut(rest, ".")
		if err == nil && isComponent && component != "" && slices.Contains([]string{"tar.gz", "tar.xz", "tar.bz2", "tar.zst"}, ending) {
			if err = os.RemoveAll(filepath.Join(dir, component)); err == nil {
				err = tarball.Extract(ctx, filepath.Join(filepath.Dir(upstream), sibling.Name()), filepath.Join(dir, component))
			}
		}
	}
	return err
}

// copyTree copies all but the names in skip. Files keep their times, by which make knows what to generate again.
func copyTree(ctx context.Context, from, to string, skip []string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		name := strings.TrimPrefix(strings.TrimPrefix(source, from), "/")
		target := filepath.Join(to, name)
		switch {
		case slices.Contains(skip, name):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			return os.MkdirAll(target, 0o777)
		case entry.Type().IsRegular():
			return copyFile(source, target)
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(source)
			if err != nil {
				return err
			}
			return os.Symlink(link, target)
		}
		return nil
	})
}

// copyFile keeps the file's exact permissions and its time.
func copyFile(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if err := files.Copy(source, target, 0o600); err != nil {
		return err
	}
	return errors.Join(os.Chmod(target, info.Mode().Perm()), os.Chtimes(target, info.ModTime(), info.ModTime()))
}
