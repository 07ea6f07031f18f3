package source

import (
	"archive/tar"
	"context"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/tarball"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source/dsc"
)

func isDebianTarball(name string) bool { return strings.Contains(name, ".debian.tar.") }

// loadDsc reads the packaging of a .dsc. remote says where its files can be fetched, if they are not beside it.
func (p *Package) loadDsc(ctx context.Context, file string, remote []archive.File) error {
	manifest, err := dsc.Read(file)
	if err != nil {
		return err
	}
	p.Format = manifest.Get("Format")
	if err := checkFormat(p.Format, file); err != nil {
		return err
	}
	if manifest.Signed && remote == nil {
		p.notes = append(p.notes, finding.Warnf("signature-not-checked", "gpudeb does not check who signed this file").
			At(file, 0).Remedyf("check it with dscverify, or give NAME/SUITE, which apt verifies"))
	}
	var debianTarball string
	for _, part := range manifest.Files {
		if name, _ := dsc.ParseOrig(part.Name); dpkgTakes(name) && p.Format != FormatNative {
			o := orig{archive.File{Name: part.Name, Size: part.Size, SHA256: part.SHA256}, name, manifest.Beside(part.Name)}
			if at := slices.IndexFunc(remote, func(f archive.File) bool { return f.Name == part.Name }); at >= 0 {
				o.File = remote[at]
			}
			p.listed = append(p.listed, o)
			continue
		}
		if err := verify(manifest.Beside(part.Name), part.SHA256); err != nil {
			return err
		}
		if isDebianTarball(part.Name) {
			debianTarball = manifest.Beside(part.Name)
		}
	}
	if p.Format != FormatQuilt {
		return p.unpackDsc(ctx, manifest)
	}
	if debianTarball == "" || len(p.listed) == 0 {
		return finding.Errorf("dsc-syntax", "a %s package needs an orig and a debian tarball", p.Format).At(file, 0)
	}
	return p.readDebianTarball(ctx, debianTarball)
}

// origsOfDsc checks the origs that lie beside a .dsc, or where --orig says, against it.
func (p *Package) origsOfDsc() ([]orig, error) {
	origs, given := slices.Clone(p.listed), p.options.Orig
	for i, o := range origs {
		switch {
		case o.URI != "":
			continue
		case files.IsDir(given):
			origs[i].path = filepath.Join(given, o.Name)
		case given != "" && o.isMain():
			origs[i].path = given
		}
		if err := verify(origs[i].path, o.SHA256); err != nil {
			return nil, err
		}
	}
	return origs, nil
}

func verify(file, want string) error {
	sum, _, err := files.SHA256(file)
	switch {
	case want == "":
		return finding.Errorf("dsc-syntax", "the .dsc gives no SHA-256 checksum for this file").At(file, 0)
	case os.IsNotExist(err):
		return finding.Errorf("missing-file", "the .dsc lists this file, but it is missing").At(file, 0).
			Remedyf("put it beside the .dsc")
	case err == nil && sum != want:
		return finding.Errorf("checksum", "the file is not the one that the .dsc lists: its checksum differs").At(file, 0).
			Remedyf("fetch it again")
	}
	return err
}

func (p *Package) readDebianTarball(ctx context.Context, file string) error {
	var held allowance
	var dirs []string
	inUse := map[string]bool{}
	err := tarball.Walk(ctx, file, func(header *tar.Header, content io.Reader) (err error) {
		inUse[path.Dir(header.Name)+"/"] = true
		switch {
		case header.Typeflag == tar.TypeDir:
			dirs = append(dirs, header.Name+"/")
		case header.Typeflag != tar.TypeLink:
			p.files[header.Name], err = memberBlob(header, content, &held)
		case p.files[header.Linkname] != nil:
			p.files[header.Name] = p.files[header.Linkname]
		}
		return err
	})
	if err != nil {
		return err
	}
	p.keepEmpty(slices.DeleteFunc(dirs, func(dir string) bool { return inUse[dir] }))
	for _, name := range slices.AppendSeq(slices.Clone(p.emptyDirs), maps.Keys(p.files)) {
		if link := linkAt(patches.MapTree(p.files), path.Dir(name)); link != "" {
			return finding.Errorf("unsafe-path", "the member %.200q lies below the link %.200q", name, link).At(file, 0)
		}
	}
	p.files.Put(formatFile, []byte(p.Format+"\n"))
	return nil
}

func memberBlob(header *tar.Header, content io.Reader, held *allowance) (*patches.Blob, error) {
	blob := &patches.Blob{Data: []byte(header.Linkname), Mode: plainMode(header.FileInfo().Mode())}
	err := held.add(header.Name, header.Size+int64(len(header.Linkname)))
	if err != nil || header.Typeflag == tar.TypeSymlink {
		return blob, err
	}
	blob.Data = make([]byte, header.Size)
	_, err = io.ReadFull(content, blob.Data)
	return blob, err
}

// unpackDsc lets dpkg-source unpack a native or 1.0 package into the cache, and reads it as a tree from there.
func (p *Package) unpackDsc(ctx context.Context, manifest *dsc.Manifest) error {
	entry, err := p.cache.Make(ctx, cache.Upstream, "tree-"+plaintext.Digest(manifest.Files), nil, func(dir string) error {
		p.options.Progress.Stepf("unpacking %s", filepath.Base(manifest.Path))
		for _, part := range manifest.Files {
			if !strings.Contains(part.Name, ".tar.") || strings.HasSuffix(part.Name, ".asc") {
				continue
			}
			holdToLimits := func(*tar.Header, io.Reader) error { return nil }
			if err := tarball.Walk(ctx, manifest.Beside(part.Name), holdToLimits); err != nil {
				return err
			}
		}
		file := filepath.Join(files.Real(filepath.Dir(manifest.Path)), filepath.Base(manifest.Path))
		return runDpkg(ctx, dpkgSource, dir, time.Now(), "--no-copy", "--no-check", "--extract", file, "tree")
	})
	if err != nil {
		return err
	}
	p.root = filepath.Join(entry, "tree")
	return p.readDebian()
}
