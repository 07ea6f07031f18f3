package source

import (
	"archive/tar"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/tarball"
)

// WalkUpstream visits the regular files that want accepts, as the cell's build will see them: with its patches applied,
// and without debian/. It reports false, and visits nothing, if that would take a large download.
func (p *Package) WalkUpstream(
	ctx context.Context, spec Spec, want func(name string) bool, visit func(name string, data []byte),
) (bool, error) {
	c, err := p.check(ctx, spec)
	if err != nil {
		return false, err
	}
	origs, _ := p.locateOrigs(ctx) // check has found them
	if largeDownload(origs) > 0 && c.upstream == nil {
		return false, nil
	}
	return true, p.walkPatched(ctx, c, want, visit)
}

// Walk visits the regular files that want accepts, as dpkg-source would unpack them on Debian: with debian/, and with
// the whole series applied. It downloads the origs, however large they are.
func (p *Package) Walk(ctx context.Context, want func(name string) bool, visit func(name string, data []byte)) error {
	c := &checked{}
	if p.Format == FormatQuilt {
		whole, err := readSeries(p.files, archive.Debian)
		if err != nil {
			return err
		}
		c, err = p.checkWhole(ctx, whole.members, touchedFiles(whole.members, nil))
		if err != nil {
			return err
		}
	}
	for name := range p.files {
		if want(name) {
			visit(name, p.PackagingFile(name))
		}
	}
	return p.walkPatched(ctx, c, want, visit)
}

// PackagingFile returns the content of a file such as "debian/rules", or nil.
func (p *Package) PackagingFile(name string) []byte { return p.files.Follow(name).Content() }

func (p *Package) walkPatched(
	ctx context.Context, c *checked, want func(string) bool, visit func(string, []byte),
) error {
	changed := map[string]bool{}
	wants := func(name string, size int64) bool { // a larger file is data, not source
		return !changed[name] && size <= limits.Text && isUpstreamPath(name) && want(name)
	}
	if p.Format != FormatQuilt {
		return p.walkDirectory(ctx, wants, visit)
	}
	for _, change := range c.tree.Changes {
		if change.New != nil && change.New.Mode.IsRegular() && wants(change.Name, 0) {
			visit(change.Name, change.New.Data)
		}
		changed[change.Name] = true
	}
	return p.walkOrigs(ctx, c.upstream, wants, visit)
}

// UpstreamKey identifies what WalkUpstream visits: cells with the same part of the series share it.
func (p *Package) UpstreamKey(ctx context.Context, spec Spec) (string, error) {
	if p.Format != FormatQuilt {
		found, err := p.readContent(ctx)
		if err != nil {
			return "", err
		}
		return found.digest, nil
	}
	c, err := p.render(spec)
	if err != nil {
		return "", err
	}
	origs, err := p.locateOrigs(ctx)
	key := origsKey(origs)
	for _, member := range c.patches {
		key += digest(string(member.stored.Data))
	}
	return digest(key), err
}

func (p *Package) walkDirectory(ctx context.Context, wants func(string, int64) bool, visit func(string, []byte)) error {
	found, err := p.readContent(ctx)
	if err != nil {
		return err
	}
	for _, name := range found.names {
		info, err := os.Lstat(filepath.Join(p.root, name))
		if err != nil || !info.Mode().IsRegular() || !wants(name, info.Size()) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(p.root, name))
		if err != nil {
			return err
		}
		visit(name, data)
	}
	return ctx.Err()
}

// walkOrigs needs a scan, for the directory that each tarball is stripped of. It makes one if u is nil.
func (p *Package) walkOrigs(
	ctx context.Context, u *upstream, wants func(string, int64) bool, visit func(string, []byte),
) error {
	origs, err := p.fetchOrigs(ctx)
	if err == nil && u == nil {
		u, err = p.scanUpstream(ctx, nil)
	}
	if err != nil {
		return err
	}
	for _, o := range origs {
		if o.Signature {
			continue
		}
		err := tarball.Walk(ctx, o.path, func(header *tar.Header, content io.Reader) error {
			name := path.Join(o.Component, strings.TrimPrefix(header.Name, u.Prefixes[o.Component]))
			top, _, _ := strings.Cut(name, "/")
			_, replaced := u.Prefixes[top]
			if header.Typeflag != tar.TypeReg || replaced && top != o.Component || !wants(name, header.Size) {
				return nil
			}
			blob, err := memberBlob(header, content, new(allowance))
			if err == nil {
				visit(name, blob.Data)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
