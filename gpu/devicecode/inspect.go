package devicecode

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/tarball"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/progress"
)

// Inspect reads packages (.deb), programs, shared and static libraries, objects, loose device code,
// wheels, and directories of these. What is damaged or past a limit becomes a finding of the report.
func Inspect(ctx context.Context, sink progress.Sink, paths ...string) (Report, error) {
	in := inspection{ctx: ctx, sink: sink, report: Report{Files: []File{}}}
	for _, name := range paths {
		if err := in.named(name); err != nil {
			return Report{}, err
		}
	}
	return in.report, nil
}

// inspection holds the report so far.
type inspection struct {
	ctx    context.Context
	sink   progress.Sink
	report Report

	depth     int   // of the archives that are being read
	allowance int64 // how much more the outermost of them may expand to
}

func (in *inspection) named(name string) error {
	if !files.IsDir(name) {
		return in.file(name, true)
	}
	// The final separator makes WalkDir follow a link to a directory.
	return filepath.WalkDir(name+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return in.file(name, false)
	})
}

// file reads a file on disk. One that the user named is reported even if it holds no device code.
func (in *inspection) file(name string, named bool) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	const debMagic, noticeable = "!<arch>\ndebian-binary", 16 << 20
	file, stream := File{Path: name, named: named || strings.HasSuffix(name, ".deb")}, bufio.NewReader(f)
	switch head, _ := stream.Peek(len(debMagic)); {
	case isTarball(name) && !named: // beside packages, it is their source
		return nil
	case string(head) == debMagic:
		if info.Size() > noticeable {
			in.sink.Stepf("reading %s", filepath.Base(name))
		}
		return in.deb(name, stream)
	case info.Mode().IsRegular():
		return in.contents(file, io.NewSectionReader(f, 0, info.Size()))
	}
	return in.contents(file, stream)
}

// contents adds one file to the report.
func (in *inspection) contents(file File, r io.Reader) error {
	if len(in.report.Files) >= limits.Items {
		return limits.TooMany("files with device code", limits.Items)
	}
	if isZip(file.Path) || isTarball(file.Path) {
		return in.archive(file, r)
	}
	if file.Package != "" && strings.HasSuffix(file.Path, ".deb") {
		in.note(file, finding.Warnf("not-inspected", "this package within a package was passed over"))
	}
	p := parser{inspection: in, file: file}
	err := p.parse(r)
	if errors.Is(err, errUnknownFormat) && !file.named {
		return nil
	}
	if problem, ok := errors.AsType[finding.Finding](err); ok {
		in.note(file, problem)
	} else if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	p.file.summarise()
	if len(p.file.Code)+len(p.file.PTX) > 0 || (file.named && err == nil) {
		in.report.Files = append(in.report.Files, p.file)
	}
	return nil
}

func (in *inspection) note(file File, problem finding.Finding) {
	in.report.Findings = append(in.report.Findings, problem.At(file.Name(), 0))
}

// deb reads a package's files as dpkg-deb unpacks them. Nearly all the time goes on xz,
// which dpkg-deb decodes on several cores and faster than any Go library.
// tool.Stream would lose dpkg-deb's complaint inside the tar reader's error.
func (in *inspection) deb(name string, packed io.Reader) error {
	var stderr bytes.Buffer
	cmd := tool.DpkgDeb.Command(in.ctx, "--fsys-tarfile", "-")
	cmd.Env = append(cmd.Env, "DPKG_DEB_THREADS_MAX=2") // each holds up to 80 MB
	cmd.Stdin, cmd.Stderr = packed, &stderr
	unpacked, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	readErr := tarball.WalkStream(in.ctx, name, tar.NewReader(unpacked), limits.Binary,
		func(member *tar.Header, content io.Reader) error {
			if soname := path.Base(member.Name); isDriver(soname) && strings.Contains(member.Linkname, "stubs/") {
				link := Object{Package: name, Path: "/" + member.Name, Soname: soname, Stub: true}
				in.report.Objects = append(in.report.Objects, link)
			}
			if member.Typeflag != tar.TypeReg {
				return nil
			}
			return in.contents(File{Package: name, Path: "/" + member.Name}, content)
		})
	if readErr == nil { // dpkg-deb checks the checksum after the padding
		_, readErr = io.Copy(io.Discard, io.LimitReader(unpacked, 1<<20))
	}
	unpacked.Close()
	waitErr := cmd.Wait()
	if in.ctx.Err() != nil || (readErr == nil && waitErr == nil) {
		return in.ctx.Err()
	}
	if _, ours := errors.AsType[*fs.PathError](readErr); ours { // such as a full disk
		return readErr
	}
	problem, _ := errors.AsType[finding.Finding](readErr)
	if problem.Tag != finding.TagTooLarge {
		reason, _, _ := strings.Cut(cmp.Or(stderr.String(), problem.Message, fmt.Sprint(waitErr)), "\n")
		problem = finding.Errorf("damaged-package", "the package cannot be unpacked: %s", reason).
			Remedyf("download or build it again")
	}
	in.note(File{Path: name}, problem)
	return nil
}
