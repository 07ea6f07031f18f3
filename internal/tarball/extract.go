package tarball

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/gpudeb/gpudeb/finding"
)

// Extract unpacks the archive in file as the new directory dir. As dpkg-source does, it strips a directory that holds
// everything else, and keeps of each mode only whether the file is executable. After a failure dir does not exist.
func Extract(ctx context.Context, file, dir string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(dir), ".unpack-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	inner := filepath.Join(scratch, "tree")
	top, err := ExtractWhole(ctx, file, inner)
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(inner, top), dir)
}

// ExtractWhole is Extract, but it only returns the directory that would be stripped, and leaves dir after a failure.
func ExtractWhole(ctx context.Context, file, dir string) (top string, err error) {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	e := extractor{file: file, root: root, dirs: map[string]bool{".": true}, buffer: make([]byte, 1<<17)}
	err = Walk(ctx, file, vetIfDense(ctx, file, e.member))
	return e.top.Prefix(), err
}

// vetIfDense reads the whole archive once, before visit goes on, if it has far more members for its size than source
// has. Making a million files only to refuse the next takes minutes, and reading so small an archive takes a second.
func vetIfDense(ctx context.Context, file string, visit Visit) Visit {
	const fewMembers, leastBytesEach = 10_000, 500
	left := int64(fewMembers)
	if info, err := os.Stat(file); err == nil {
		left += info.Size() / leastBytesEach
	}
	return func(header *tar.Header, content io.Reader) error {
		left--
		if left == 0 {
			if err := Walk(ctx, file, func(*tar.Header, io.Reader) error { return nil }); err != nil {
				return err
			}
		}
		return visit(header, content)
	}
}

type extractor struct {
	file   string
	root   *os.Root
	dirs   map[string]bool // those made so far; none is a symbolic link
	top    Top
	buffer []byte
}

func (e *extractor) member(header *tar.Header, content io.Reader) error {
	e.top.See(header)
	if header.Typeflag == tar.TypeDir {
		return e.makeDir(header.Name)
	}
	if err := e.makeDir(path.Dir(header.Name)); err != nil {
		return err
	}
	if e.dirs[header.Name] {
		return e.notDirectory(header.Name)
	}
	err := e.create(header, content)
	if errors.Is(err, fs.ErrExist) { // a later member replaces an earlier one
		_ = e.root.Remove(header.Name)
		return e.create(header, content)
	}
	return err
}

func (e *extractor) makeDir(name string) error {
	if e.dirs[name] {
		return nil
	}
	if err := e.makeDir(path.Dir(name)); err != nil {
		return err
	}
	e.dirs[name] = true
	err := e.root.Mkdir(name, 0o777)
	if errors.Is(err, fs.ErrExist) {
		return e.notDirectory(name)
	}
	return err
}

func (e *extractor) notDirectory(name string) error {
	return finding.Errorf("unsafe-path", "the archive uses %.200q both as a directory and as a file or link", name).
		At(e.file, 0)
}

func (e *extractor) create(header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeSymlink:
		return e.root.Symlink(header.Linkname, header.Name)
	case tar.TypeLink:
		return e.root.Link(header.Linkname, header.Name)
	}
	mode := fs.FileMode(0o666)
	if header.Mode&0o111 != 0 {
		mode = 0o777
	}
	f, err := e.root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, e.buffer) // File.ReadFrom would allocate each time
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return e.root.Chtimes(header.Name, header.ModTime, header.ModTime)
}
