// Package source loads a Debian source package, from a tree in any state, a .dsc or the archive, and writes the
// self-contained source package of each of its cells. It never changes the tree, and runs none of the package's code.
//
// A 3.0 (quilt) package is never unpacked. Its debian/ is held in memory, the series is applied to just the files
// that it touches, and dpkg-source only writes the .dsc.
package source

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/quilt"
)

// Options says where a package's parts may come from. Only CacheDir is needed.
type Options struct {
	// CacheDir gets the directory upstream, whose content may be deleted between runs.
	CacheDir string
	// Orig is the upstream tarball, or a directory that holds it.
	Orig string
	// Archive supplies NAME/SUITE, and an orig tarball that is nowhere else.
	Archive *archive.Client
	// Exclude names directories that are no part of the source even if they lie in the tree, such as the results'.
	Exclude []string
	// Author signs generated changelog entries. The default is the author of the entry before.
	Author   string
	Progress progress.Sink
}

// Package is a source package. It is safe for concurrent use.
type Package struct {
	Name, Version string
	Format        string
	// Tree is the absolute path of the user's tree, or "" for a .dsc.
	Tree      string
	Changelog *changelog.File
	Packaging *control.Packaging

	options  Options
	files    control.Files
	root     string // a directory with upstream's files, if there is one
	ignore   *ignore
	find     func(context.Context) ([]orig, error) // of the origs
	origs    memo.Map[[]orig]
	content  memo.Map[*content]
	unpacked quilt.Unpacked
	parsed   memo.Map[*patch]
	scans    memo.Map[*upstream]
	checks   memo.Map[finding.List]
}

// Load reads the packaging of a source tree, a .dsc, or NAME/SUITE. It leaves upstream's tarballs for when they are needed.
func Load(ctx context.Context, name string, options Options) (*Package, error) {
	p := &Package{options: options}
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		err = p.loadTree(name)
	case err == nil && strings.HasSuffix(name, ".dsc"):
		err = p.loadDsc(ctx, name, nil)
	case err == nil:
		err = fmt.Errorf("%s is neither a source tree nor a .dsc", name)
	case looksLikeArchiveName(name) && options.Archive != nil:
		err = p.loadFromArchive(ctx, name)
	default:
		err = fmt.Errorf("%w\n  give a source tree, a .dsc, or NAME/SUITE such as gpu-burn/trixie", err)
	}
	if err != nil {
		return nil, err
	}
	return p, p.readPackaging()
}

func looksLikeArchiveName(name string) bool {
	source, suite, _ := strings.Cut(name, "/")
	if source == "" || source[0] == '.' || suite == "" || strings.Contains(suite, "/") || strings.HasSuffix(suite, ".dsc") {
		return false
	}
	_, notSuite := archive.LookupSuite(suite)
	_, notDirectory := os.Stat(source)
	return notSuite == nil || notDirectory != nil // or else it is a mistyped path
}

func (p *Package) readPackaging() error {
	text, err := p.files.Content(changelogFile)
	if err != nil {
		return err
	}
	if p.Changelog, err = changelog.Parse(changelogFile, []byte(plaintext.Clean(string(text)))); err != nil {
		return err
	}
	if p.Packaging, err = control.Read(p.files); err != nil {
		return err
	}
	top := p.Changelog.Top()
	p.Name, p.Version = top.Source, top.Version
	switch hasRevision := strings.Contains(p.Version, "-"); {
	case p.Name != p.Packaging.Source:
		return finding.Errorf("source-name", "the source is %s here, but %s in debian/control", p.Name, p.Packaging.Source).At(changelogFile, top.Line)
	case p.Format == FormatQuilt && !hasRevision:
		return finding.Errorf("version-format", "a %s package needs a Debian revision", p.Format).At(changelogFile, top.Line).
			Remedyf("write %s-1, or make the format %s", p.Version, FormatNative)
	}
	return nil
}

func checkFormat(format, file string) error {
	if format == FormatQuilt || format == FormatNative || format == FormatOld {
		return nil
	}
	return finding.Errorf("source-format", "the source format %.40q cannot be built", format).At(file, 0).
		Remedyf("use %s, %s or %s", FormatQuilt, FormatNative, FormatOld)
}

// withoutEpoch is a version as it appears in file names.
func withoutEpoch(version string) string { return version[strings.IndexByte(version, ':')+1:] }

// upstreamVersion is the part of the version that an orig tarball is named after.
func (p *Package) upstreamVersion() string {
	version := withoutEpoch(p.Version)
	if hyphen := strings.LastIndexByte(version, '-'); hyphen >= 0 {
		return version[:hyphen]
	}
	return version
}
