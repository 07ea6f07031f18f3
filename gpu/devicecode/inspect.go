package devicecode

import (
	"archive/tar"
	"bytes"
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
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/progress"
	"golang.org/x/sys/unix"
)

// The limits on what is read. The largest real libraries hold 2 GiB and 10,000 modules.
const (
	MaxFileSize     = 16 << 30  // one file, unpacked
	MaxPackageSize  = 64 << 30  // all of a package's files, unpacked
	MaxPackageFiles = 1_000_000 // files in one package
	MaxReported     = 100_000   // files with device code
	MaxPieces       = 1_000_000 // fat binaries, bundles and their entries in one file
	MaxTargets      = 256       // different targets in one file
)

// Inspect reads packages (.deb), programs, shared and static libraries, objects, loose device code,
// and directories of these. What is damaged or past a limit becomes a finding of the report.
func Inspect(ctx context.Context, sink progress.Sink, paths ...string) (Report, error) {
	in := inspection{ctx: ctx, sink: sink, window: newWindow(ctx), report: Report{Files: []File{}}}
	defer in.unzip.close()
	for _, name := range paths {
		if err := in.named(name); err != nil {
			return Report{}, err
		}
	}
	return in.report, nil
}

// inspection holds the report so far, and the buffers that one file passes on to the next.
type inspection struct {
	ctx    context.Context
	sink   progress.Sink
	window *window
	unzip  unzipper
	report Report
}

func (in *inspection) named(name string) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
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
	head := make([]byte, len(debMagic))
	n, _ := io.ReadFull(f, head)
	var whole io.Reader = f
	if _, err := f.Seek(0, io.SeekStart); err != nil { // a pipe
		whole = io.MultiReader(bytes.NewReader(head[:n]), f)
	}
	if string(head) != debMagic {
		return in.contents(File{Path: name, named: named || strings.HasSuffix(name, ".deb")}, whole)
	}
	if info.Size() > noticeable {
		in.sink.Stepf("reading %s", filepath.Base(name))
	}
	return in.deb(name, whole)
}

// contents adds one file to the report.
func (in *inspection) contents(file File, r io.Reader) error {
	if len(in.report.Files) >= MaxReported {
		return tooLarge("more than %d files hold device code", MaxReported)
	}
	p := parser{window: in.window, unzip: &in.unzip, file: file}
	err := p.parse(r)
	if errors.Is(err, errUnknownFormat) && !file.named {
		return nil
	}
	if problem, ok := errors.AsType[finding.Finding](err); ok {
		p.findings = append(p.findings, problem)
	} else if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	for _, problem := range p.findings {
		in.report.Findings = append(in.report.Findings, problem.At(file.Name(), 0))
	}
	if len(p.file.modules) > 0 || (file.named && err == nil) {
		p.file.summarise()
		in.report.Files = append(in.report.Files, p.file)
	}
	if p.object != nil {
		p.object.Package, p.object.Path = file.Package, file.Path
		in.report.Objects = append(in.report.Objects, *p.object)
	}
	return nil
}

// deb reads a package's files as dpkg-deb unpacks them. Nearly all the time goes on xz,
// which dpkg-deb decodes on several cores and faster than any Go library.
func (in *inspection) deb(name string, packed io.Reader) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	_, _ = unix.FcntlInt(reader.Fd(), unix.F_SETPIPE_SZ, 1<<20) // only for speed
	var stderr bytes.Buffer
	cmd := tool.DpkgDeb.Command(in.ctx, "--fsys-tarfile", "-")
	cmd.Env = append(cmd.Env, "DPKG_DEB_THREADS_MAX=2") // each holds up to 80 MB
	cmd.Stdin, cmd.Stdout, cmd.Stderr = packed, writer, &stderr
	err = cmd.Start()
	writer.Close()
	if err != nil {
		reader.Close()
		return err
	}
	readErr := in.tar(name, reader)
	if readErr == nil {
		_, readErr = io.CopyN(io.Discard, reader, 1<<20) // the padding, after which dpkg-deb checks the checksum
		if errors.Is(readErr, io.EOF) {
			readErr = nil
		}
	}
	reader.Close()
	waitErr := cmd.Wait()
	if in.ctx.Err() != nil || (readErr == nil && waitErr == nil) {
		return in.ctx.Err()
	}
	problem, refused := errors.AsType[finding.Finding](readErr)
	if !refused {
		reason, _, _ := strings.Cut(stderr.String(), "\n")
		if reason == "" {
			reason = errors.Join(readErr, waitErr).Error()
		}
		problem = finding.Errorf("damaged-package", "the package cannot be unpacked: %s", reason).Remedyf("download or build it again")
	}
	in.report.Findings = append(in.report.Findings, problem.At(name, 0))
	return nil
}

func (in *inspection) tar(deb string, r io.Reader) error {
	archive := tar.NewReader(r)
	var total int64
	for count := 1; ; count++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch total += header.Size; {
		case header.Size > MaxFileSize:
			return tooLarge("%s is larger than %d GiB", header.Name, MaxFileSize>>30)
		case total > MaxPackageSize || count > MaxPackageFiles:
			return tooLarge("the package holds more than %d GiB or %d files", MaxPackageSize>>30, MaxPackageFiles)
		case header.Typeflag != tar.TypeReg:
			continue
		}
		if err := in.contents(File{Package: deb, Path: path.Clean("/" + header.Name)}, archive); err != nil {
			return err
		}
	}
}

func tooLarge(format string, args ...any) finding.Finding {
	return finding.Errorf("too-large-to-inspect", format+", which is past the limit", args...)
}
