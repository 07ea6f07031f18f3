// Package tarball reads tar archives that nobody vouches for: no name leads outside, and none expands for ever.
package tarball

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/decompress"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/klauspost/readahead"
)

// Visit receives a directory, regular file, symbolic link or hard link. The header's Name, and a hard link's Linkname,
// are clean relative paths. content is valid until Visit returns.
type Visit func(header *tar.Header, content io.Reader) error

// Walk visits the members of the archive in file, which is compressed as its name says.
// A damaged, oversized or escaping archive is a finding. Devices and pipes are passed over.
func Walk(ctx context.Context, file string, visit Visit) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	plain, err := decompress.Reader(file, bufio.NewReaderSize(f, 1<<16))
	if err != nil {
		return damaged(file, err)
	}
	defer plain.Close()
	ahead := readahead.NewReader(plain) // decompresses while visit works
	defer ahead.Close()
	allowance := max(2*limits.File, limits.Expansion*info.Size())
	return WalkStream(ctx, file, tar.NewReader(struct{ io.Reader }{ahead}), allowance, visit)
}

// WalkStream is Walk for an archive that is already open, and may expand to allowance bytes. file is for messages.
func WalkStream(ctx context.Context, file string, members *tar.Reader, allowance int64, visit Visit) error {
	const headerSize = 512
	names, left := 0, allowance
	for count := 1; ctx.Err() == nil; count++ {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damaged(file, err)
		}
		names += len(header.Name) + len(header.Linkname)
		switch {
		case header.Size > left-headerSize:
			return limits.TooLarge("what the archive expands to", allowance).At(file, 0)
		case count > limits.Entries:
			return limits.TooMany("members", limits.Entries).At(file, 0)
		case names > limits.File: // visitors keep them in memory
			return limits.TooLarge("the list of members", limits.File).At(file, 0)
		case strings.Count(header.Name, "/") > limits.Depth:
			return limits.TooMany("directories within directories", limits.Depth).At(file, 0)
		}
		left -= headerSize + max(0, header.Size)
		header.Name = clean(header.Name)
		if header.Typeflag == tar.TypeLink {
			header.Linkname = clean(header.Linkname)
		}
		if !filepath.IsLocal(header.Name) || header.Typeflag == tar.TypeLink && !filepath.IsLocal(header.Linkname) {
			return finding.Errorf("unsafe-path", "the member %.200q leads outside the archive", header.Name).At(file, 0)
		}
		switch header.Typeflag {
		case tar.TypeGNUSparse, tar.TypeCont:
			header.Typeflag = tar.TypeReg
		case tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink:
		default:
			continue
		}
		if header.Name == "." {
			continue
		}
		if err := visit(header, content{file, members}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// clean drops a leading slash too, as tar does.
func clean(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

// content blames the archive for a failed read.
type content struct {
	file string
	r    io.Reader
}

func (c content) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(c.file, err)
	}
	return n, err
}

func damaged(file string, err error) error {
	return finding.Errorf("damaged-archive", "not a readable tar archive: %v", err).At(file, 0).
		Remedyf("fetch it again, and check that its name ends as its compression requires")
}

// Top finds the one directory that holds all of an archive, which dpkg-source strips from an upstream tarball.
type Top struct {
	name    string
	several bool
}

// See takes in one member.
func (t *Top) See(header *tar.Header) {
	first, _, nested := strings.Cut(header.Name, "/")
	if t.name == "" {
		t.name = first
	}
	t.several = t.several || first != t.name || !nested && header.Typeflag != tar.TypeDir
}

// Prefix returns the directory and a slash, or "" if the members seen have none in common.
func (t *Top) Prefix() string {
	if t.several || t.name == "" {
		return ""
	}
	return t.name + "/"
}
