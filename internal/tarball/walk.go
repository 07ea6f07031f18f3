// Package tarball reads tar archives that nobody vouches for: no name leads outside, and no archive expands without bound.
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

	"github.com/dustin/go-humanize"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/decompress"
	"github.com/klauspost/readahead"
)

// An archive may hold MaxEntries members, with names of MaxName bytes and MaxDepth directories, and of MaxNames bytes together.
// It may expand to MaxRatio times its size, though always to MinAllowance.
const (
	MaxEntries   = 1_000_000
	MaxName      = 4096
	MaxNames     = 64 << 20
	MaxDepth     = 100
	MaxRatio     = 500
	MinAllowance = 512 << 20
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
	return walk(ctx, file, tar.NewReader(struct{ io.Reader }{ahead}), max(MinAllowance, MaxRatio*info.Size()), visit)
}

func walk(ctx context.Context, file string, members *tar.Reader, allowance int64, visit Visit) error {
	const headerSize = 512
	names := 0
	for count, left := 1, allowance; ctx.Err() == nil; count++ {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damaged(file, err)
		}
		left -= headerSize + int64(len(header.Name)+len(header.Linkname))
		if count > MaxEntries || header.Size > left {
			return finding.Errorf("too-large", "the archive expands past its limit of %s or %d files",
				humanize.IBytes(uint64(allowance)), MaxEntries).At(file, 0)
		}
		left -= max(0, header.Size)
		if len(header.Name) > MaxName || strings.Count(header.Name, "/") > MaxDepth {
			return finding.Errorf("too-large", "the name %.80q... is past the limit of %d bytes or %d directories", header.Name, MaxName, MaxDepth).At(file, 0)
		}
		if names += len(header.Name) + len(header.Linkname); names > MaxNames {
			return finding.Errorf("too-large", "the members' names together are past the limit of %d MiB", MaxNames>>20).At(file, 0)
		}
		if !confine(header) {
			return finding.Errorf("unsafe-path", "the member %.200q leads outside the archive", header.Name).At(file, 0)
		}
		if header.Name != "." && isPlain(header) {
			if err := visit(header, content{file, members}); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// confine cleans the header's paths, and reports whether they stay inside. As in tar, a leading slash is dropped.
func confine(header *tar.Header) bool {
	clean := func(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }
	header.Name = clean(header.Name)
	if header.Typeflag == tar.TypeLink {
		header.Linkname = clean(header.Linkname)
		return filepath.IsLocal(header.Name) && filepath.IsLocal(header.Linkname)
	}
	return filepath.IsLocal(header.Name)
}

func isPlain(header *tar.Header) bool {
	switch header.Typeflag {
	case tar.TypeGNUSparse, tar.TypeCont:
		header.Typeflag = tar.TypeReg
	case tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink:
	default:
		return false
	}
	return true
}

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
