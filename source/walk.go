package source

import (
	"archive/tar"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/tarball"
)

// maxWalked is the largest file that WalkUpstream reads. Larger ones are data, not sources.
const maxWalked = 32 << 20

// WalkUpstream visits the regular files that want accepts, as the cell's build will see them: with its patches applied,
// and without debian/. It reports false, and visits nothing, if that would take a large download or a missing tarball.
func (p *Package) WalkUpstream(ctx context.Context, spec Spec, want func(name string) bool, visit func(name string, data []byte)) (bool, error) {
	c, err := p.render(spec)
	if err != nil {
		return false, err
	}
	w := walker{want: want, visit: visit, patched: map[string]bool{}}
	if p.Format != FormatQuilt {
		return true, p.walkDirectory(ctx, w)
	}
	tree, notes, err := p.patched(ctx, c)
	if err != nil || tree == nil {
		return false, err
	}
	_, whole, _ := p.readSeries(p.files, c.Suite.Vendor)
	touched := touchedFiles(whole, c.patches, c.leftOut)
	for _, name := range touched {
		w.patched[name] = true
		if blob, _ := tree.Read(name); blob != nil && blob.Mode.IsRegular() && isUpstreamPath(name) && want(name) {
			visit(name, blob.Data)
		}
	}
	if p.Tree != "" {
		lacksFiles := slices.ContainsFunc(notes, func(f finding.Finding) bool { return f.Tag == tagDeleted })
		if found, err := p.readContent(ctx); err != nil || len(found.names) > 0 && !lacksFiles { // then it equals the origs
			return true, p.walkDirectory(ctx, w)
		}
	}
	return true, p.walkOrigs(ctx, w, touched)
}

// UpstreamKey identifies what WalkUpstream visits: cells with the same part of the series share it.
// It is "" where there is no orig to go by.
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
	origs, err := p.knownOrigs(ctx)
	if len(origs) == 0 {
		return "", err
	}
	key := origsKey(origs)
	for _, member := range c.patches {
		key += digest(string(member.Bytes()))
	}
	return digest(key), nil
}

type walker struct {
	want    func(string) bool
	visit   func(string, []byte)
	patched map[string]bool
}

func (w walker) wants(name string, size int64) bool {
	return !w.patched[name] && size <= maxWalked && isUpstreamPath(name) && w.want(name)
}

func (p *Package) walkDirectory(ctx context.Context, w walker) error {
	found, err := p.readContent(ctx)
	if err != nil {
		return err
	}
	for _, name := range found.names {
		if found.modes[name]&fs.ModeSymlink != 0 || !w.wants(name, 0) {
			continue
		}
		if info, err := os.Stat(path.Join(p.root, name)); err != nil || !w.wants(name, info.Size()) {
			continue
		}
		data, err := os.ReadFile(path.Join(p.root, name))
		if err != nil {
			return err
		}
		w.visit(name, data)
	}
	return ctx.Err()
}

func (p *Package) walkOrigs(ctx context.Context, w walker, touched []string) error {
	u, err := p.scanUpstream(ctx, touched)
	if err != nil {
		return err
	}
	origs, err := p.fetchOrigs(ctx)
	if err != nil {
		return err
	}
	for _, o := range slices.DeleteFunc(slices.Clone(origs), orig.isSignature) {
		err := tarball.Walk(ctx, o.path, func(header *tar.Header, content io.Reader) error {
			name := path.Join(o.component(), strings.TrimPrefix(header.Name, u.Prefixes[o.component()]))
			top, _, _ := strings.Cut(name, "/")
			_, replaced := u.Prefixes[top]
			if header.Typeflag != tar.TypeReg || replaced && top != o.component() || !w.wants(name, header.Size) {
				return nil
			}
			blob, err := memberBlob(header, content, new(allowance(MaxHeld)))
			if err == nil {
				w.visit(name, blob.Data)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
