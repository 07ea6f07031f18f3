package source

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// orig is an upstream tarball, a component of it, or a signature of either.
type orig struct {
	archive.File // with a URI if it can be fetched
	dsc.Orig
	path string // where it is, or will be
}

func (o orig) isMain() bool { return o.Component == "" && !o.Signature }

// dpkgTakes reports whether dpkg-source takes a file of this name for an orig.
func dpkgTakes(o dsc.Orig) bool {
	return o.Compression != "" && o.Compression != "zst" && !strings.ContainsAny(o.Component, "_+~ ")
}

// origStem begins the names of the origs of the source package called source.
func (p *Package) origStem(source string) string {
	return source + "_" + dsc.UpstreamVersion(p.Version)
}

func (p *Package) isOwnOrig(o dsc.Orig) bool { return dpkgTakes(o) && o.Stem == p.origStem(p.Name) }

// OrigFiles returns the orig tarballs, components and signatures, named as the source package called source has them.
// It fetches none of them. The result is empty for a native package, and where no orig can be found.
func (p *Package) OrigFiles(ctx context.Context, source string) ([]archive.File, error) {
	origs, err := p.knownOrigs(ctx)
	return lists.Map(origs, func(o orig) archive.File {
		return archive.File{Name: p.origStem(source) + o.Suffix(), Size: o.Size, SHA256: o.SHA256}
	}), err
}

// locateOrigs returns the origs, with the main tarball first.
func (p *Package) locateOrigs(ctx context.Context) ([]orig, error) {
	return once(p, "origs", func() ([]orig, error) {
		origs, err := p.searchOrigs(ctx)
		slices.SortFunc(origs, func(a, b orig) int {
			return strings.Compare(a.Component+" "+a.Suffix(), b.Component+" "+b.Suffix())
		})
		tooNew := func(o orig) bool { return o.Component != "" || o.Compression != "gz" }
		if p.Format == FormatOld && slices.ContainsFunc(origs, tooNew) {
			return nil, finding.Errorf("source-format", "the format 1.0 takes one .orig.tar.gz, and no other tarball").
				Remedyf("write %s into %s", FormatQuilt, formatFile)
		}
		return origs, err
	})
}

// knownOrigs is locateOrigs for those that can do without.
func (p *Package) knownOrigs(ctx context.Context) ([]orig, error) {
	origs, err := p.locateOrigs(ctx)
	if finding.Is(err, finding.TagOrigMissing) {
		return nil, nil
	}
	return origs, err
}

// fetchOrigs returns the origs, with each at its path. Those that were fetched earlier are checked again.
func (p *Package) fetchOrigs(ctx context.Context) ([]orig, error) {
	return once(p, "fetched origs", func() ([]orig, error) {
		origs, err := p.locateOrigs(ctx)
		if err != nil || len(origs) == 0 || origs[0].URI == "" {
			return origs, err
		}
		remote := lists.Map(origs, func(o orig) archive.File { return o.File })
		return origs, p.options.Archive.Download(ctx, remote, filepath.Dir(origs[0].path), p.options.Progress)
	})
}

// largeDownload returns the size of the origs that are yet to be fetched, or 0 if that takes only a moment.
func largeDownload(origs []orig) (size int64) {
	const small = 50_000_000
	for _, o := range origs {
		if !files.Exists(o.path) {
			size += o.Size
		}
	}
	if size <= small {
		return 0
	}
	return size
}

// origsKey identifies origs by their content, whatever the package is called.
func origsKey(origs []orig) string {
	var text strings.Builder
	for _, o := range origs {
		text.WriteString(o.Suffix() + " " + o.SHA256 + "\n")
	}
	return digest(text.String())
}
