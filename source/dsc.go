package source

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/tarball"
	"github.com/gpudeb/gpudeb/patches"
)

func (p *Package) loadFromArchive(ctx context.Context, name string) error {
	name, suiteName, _ := strings.Cut(name, "/")
	suite, err := archive.LookupSuite(suiteName)
	if err != nil {
		return err
	}
	source, err := p.options.Archive.FindSource(ctx, name, suite)
	if err != nil {
		return err
	}
	isQuilt := slices.ContainsFunc(source.Files, func(f archive.File) bool { return isDebianTarball(f.Name) })
	dsc, err := p.options.Archive.FetchSource(ctx, source, !isQuilt, p.options.Progress)
	if err != nil {
		return err
	}
	return p.loadDsc(ctx, dsc, source.Files)
}

func isDebianTarball(name string) bool { return strings.Contains(name, ".debian.tar.") }

// loadDsc reads the packaging of a .dsc. remote says where its files can be fetched, if they are not beside it.
func (p *Package) loadDsc(ctx context.Context, dsc string, remote []archive.File) error {
	stanza, parts, err := readDsc(dsc)
	if err != nil {
		return err
	}
	p.Format = stanza.Get("Format")
	if err := checkFormat(p.Format, dsc); err != nil {
		return err
	}
	var origs []orig
	for _, part := range parts {
		if suffix := origSuffix(part.Name); suffix != "" && p.Format != FormatNative {
			o := orig{File: part, suffix: suffix, path: filepath.Join(filepath.Dir(dsc), part.Name)}
			if at := slices.IndexFunc(remote, func(f archive.File) bool { return f.Name == part.Name }); at >= 0 {
				o.File = remote[at]
			}
			origs = append(origs, o)
		} else if err := verify(filepath.Join(filepath.Dir(dsc), part.Name), part); err != nil {
			return err
		}
	}
	p.find = func(context.Context) ([]orig, error) { return p.origsOfDsc(origs) }
	if p.Format != FormatQuilt {
		return p.unpackDsc(ctx, dsc, parts)
	}
	at := slices.IndexFunc(parts, func(f archive.File) bool { return isDebianTarball(f.Name) })
	if at < 0 || len(origs) == 0 {
		return finding.Errorf("dsc-syntax", "a %s package needs an orig and a debian tarball", p.Format).At(dsc, 0)
	}
	return p.readDebianTarball(ctx, filepath.Join(filepath.Dir(dsc), parts[at].Name))
}

// origsOfDsc checks the origs that lie beside a .dsc, or where --orig says, against it.
func (p *Package) origsOfDsc(origs []orig) ([]orig, error) {
	for i, o := range origs {
		if o.URI != "" {
			continue
		}
		if info, err := os.Stat(p.options.Orig); err == nil && !info.IsDir() && strings.HasPrefix(o.suffix, ".orig.tar.") && !o.isSignature() {
			origs[i].path = p.options.Orig
		} else if err == nil && info.IsDir() {
			origs[i].path = filepath.Join(p.options.Orig, o.Name)
		}
		if err := verify(origs[i].path, o.File); err != nil {
			return nil, err
		}
	}
	return origs, nil
}

func readDsc(dsc string) (*deb822.Paragraph, []archive.File, error) {
	data, err := files.ReadUpTo(dsc, limits.Text)
	if err != nil {
		return nil, nil, err
	}
	file, err := deb822.Parse(dsc, data)
	if err != nil {
		return nil, nil, err
	}
	if len(file.Paragraphs) != 1 || file.Paragraphs[0].Get("Checksums-Sha256") == "" {
		return nil, nil, finding.Errorf("dsc-syntax", "expected one stanza, with a Checksums-Sha256 field").At(dsc, 0)
	}
	var parts []archive.File
	field := file.Paragraphs[0].Field("Checksums-Sha256")
	for line := range strings.Lines(field.Value()) {
		words := append(strings.Fields(line), "", "", "")
		size, err := strconv.ParseInt(words[1], 10, 64)
		if name := words[2]; err != nil || words[3] != "" || name == "." || !filepath.IsLocal(name) || strings.Contains(name, "/") {
			return nil, nil, finding.Errorf("dsc-syntax", "expected a checksum, a size and a plain file name, found %.200q", strings.TrimSpace(line)).
				At(dsc, field.Line)
		}
		parts = append(parts, archive.File{Name: words[2], Size: size, SHA256: strings.ToLower(words[0])})
	}
	return file.Paragraphs[0], parts, nil
}

func verify(path string, want archive.File) error {
	got, err := describe(path)
	switch {
	case os.IsNotExist(err):
		return finding.Errorf("missing-file", "the .dsc lists this file, but it is missing").At(path, 0).Remedyf("put it beside the .dsc")
	case err == nil && got.SHA256 != want.SHA256:
		return finding.Errorf("checksum", "the file is not the one that the .dsc lists: its checksum differs").At(path, 0).Remedyf("fetch it again")
	}
	return err
}

func (p *Package) readDebianTarball(ctx context.Context, file string) error {
	p.files = control.Files{}
	room := allowance(MaxHeld)
	err := tarball.Walk(ctx, file, func(header *tar.Header, content io.Reader) (err error) {
		switch header.Typeflag {
		case tar.TypeDir:
		case tar.TypeLink:
			if earlier := p.files[header.Linkname]; earlier != nil {
				p.files[header.Name] = earlier
			}
		default:
			p.files[header.Name], err = memberBlob(header, content, &room)
		}
		return err
	})
	for name := range p.files {
		if link := linkAbove(patches.MapTree(p.files), name); link != "" && err == nil {
			err = finding.Errorf("unsafe-path", "the member %.200q lies below the link %.200q", name, link).At(file, 0)
		}
	}
	p.files.Put(formatFile, []byte(p.Format+"\n"))
	return err
}

// linkAbove returns the parent of name that is in files, and so is no directory, or "".
func linkAbove(files patches.MapTree, name string) string {
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if files[dir] != nil {
			return dir
		}
	}
	return ""
}

func memberBlob(header *tar.Header, content io.Reader, room *allowance) (*patches.Blob, error) {
	size := header.Size
	if header.Typeflag == tar.TypeSymlink {
		size, content = int64(len(header.Linkname)), strings.NewReader(header.Linkname)
	}
	data, err := room.read(header.Name, size, content)
	return &patches.Blob{Data: data, Mode: plainMode(header.FileInfo().Mode())}, err
}

// unpackDsc lets dpkg-source unpack a native or 1.0 package into the cache, and reads it as a tree from there.
func (p *Package) unpackDsc(ctx context.Context, dsc string, parts []archive.File) (err error) {
	p.root, err = p.cached("tree-"+digest(fmt.Sprint(parts)), func(dir string) error {
		p.options.Progress.Stepf("unpacking %s", filepath.Base(dsc))
		for _, part := range parts {
			if strings.Contains(part.Name, ".tar.") && !strings.HasSuffix(part.Name, ".asc") { // holds it to the limits first
				if err := tarball.Walk(ctx, filepath.Join(filepath.Dir(dsc), part.Name), func(*tar.Header, io.Reader) error { return nil }); err != nil {
					return err
				}
			}
		}
		absolute, err := filepath.Abs(dsc)
		if err != nil {
			return err
		}
		return runDpkg(ctx, dpkgSource, filepath.Dir(dir), time.Now(), "--no-copy", "--no-check", "--extract", absolute, dir)
	})
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return err
	}
	defer root.Close()
	return p.readDebian(root)
}
