package devicecode

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/decompress"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/tarball"
)

// maxNesting is how many archives deep a file is looked for.
const maxNesting = 3

func isZip(name string) bool {
	return slices.Contains([]string{".whl", ".zip", ".jar", ".egg", ".nupkg"}, strings.ToLower(path.Ext(name)))
}

func isTarball(name string) bool {
	name = strings.ToLower(name)
	plain := strings.TrimSuffix(name, path.Ext(name))
	return path.Ext(plain) == ".tar" || slices.Contains([]string{".tar", ".tgz", ".txz", ".tzst"}, path.Ext(name))
}

// archive reads the members of a wheel, a zip file or a tarball. Each has the archive's path before its own.
// One that cannot be read gets a warning, as packages ship damaged archives for their tests.
func (in *inspection) archive(file File, r io.Reader) error {
	packed, done, err := onDisk(r)
	if err != nil {
		return err
	}
	defer done()
	if in.depth == 0 {
		in.allowance = max(2*limits.File, limits.Expansion*packed.Size())
	}
	in.depth++
	defer func() { in.depth-- }()
	visit := func(name string, size int64, content io.Reader) error {
		in.allowance -= max(size, 1<<10)
		if in.allowance < 0 {
			return errors.New("it expands too far")
		}
		return in.contents(File{Package: file.Package, Path: file.Path + path.Clean("/"+name)}, content)
	}
	switch {
	case in.depth > maxNesting:
		err = errors.New("it lies within too many other archives")
	case isZip(file.Path):
		err = walkZip(packed, visit)
	default:
		err = in.walkTarball(file.Path, packed, visit)
	}
	if _, ours := errors.AsType[*fs.PathError](err); ours || err == nil || in.ctx.Err() != nil {
		return err
	}
	if problem, placed := errors.AsType[finding.Finding](err); placed {
		err = errors.New(problem.Message)
	}
	in.note(file, finding.Warnf("not-inspected", "this archive may hold device code, and was passed over: %v", err))
	return nil
}

type visitMember func(name string, size int64, content io.Reader) error

func walkZip(packed *io.SectionReader, visit visitMember) error {
	members, err := zip.NewReader(packed, packed.Size())
	if err != nil {
		return err
	}
	for _, member := range members.File {
		content, err := member.Open()
		if err != nil {
			return err
		}
		err = visit(member.Name, int64(min(member.UncompressedSize64, limits.Binary)), content)
		content.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) walkTarball(name string, packed io.Reader, visit visitMember) error {
	plain, err := decompress.Reader(strings.ToLower(name), packed)
	if err != nil {
		return err
	}
	defer plain.Close()
	return tarball.WalkStream(in.ctx, name, tar.NewReader(plain), in.allowance,
		func(member *tar.Header, content io.Reader) error { return visit(member.Name, member.Size, content) })
}

// onDisk returns r if it is a file already, and otherwise a copy in a temporary one, which done removes.
func onDisk(r io.Reader) (file *io.SectionReader, done func(), err error) {
	if file, is := r.(*io.SectionReader); is {
		return file, func() {}, nil
	}
	spool, err := os.CreateTemp("", "gpudeb-inspect-")
	if err != nil {
		return nil, nil, err
	}
	_ = os.Remove(spool.Name())
	size, err := io.Copy(spool, io.LimitReader(r, limits.Binary+1))
	if err != nil {
		spool.Close()
		return nil, nil, err
	}
	return io.NewSectionReader(spool, 0, size), func() { spool.Close() }, nil
}
