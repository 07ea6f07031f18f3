// Package source owns the Debian source package: a tree's root, format and series, its orig tarballs, and the rules
// of dpkg-source. It loads a package from a tree in any state, a .dsc or the archive, and writes the self-contained
// source package of each of its cells. It never changes the tree, and runs none of the package's code.
//
// A 3.0 (quilt) package is never unpacked. Its debian/ is held in memory, the series is applied to just the files
// that it touches, and dpkg-source only writes the .dsc.
package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source/checkout"
)

// Options says where a package's parts may come from. Only CacheDir is needed.
type Options struct {
	CacheDir string
	// Orig is the upstream tarball, or a directory that holds it.
	Orig string
	// Archive supplies NAME/SUITE, and an orig tarball that is nowhere else.
	Archive *archive.Client
	// Ref names a commit of the tree's git repository, which is read in place of the tree's own files.
	Ref string
	// Exclude names the directories that results go to. Those are no part of the source even if they lie in the tree.
	Exclude []string
	// RecordEdits puts upstream edits that no patch records into a last patch, as dpkg-source's auto-commit does.
	RecordEdits bool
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
	// Adaptations lists the edits in the Packaging of a package that [Package.Adapted] has returned.
	Adaptations []adapt.Adaptation

	options   Options
	cache     *cache.Cache
	files     control.Files
	emptyDirs []string  // in debian/
	root      string    // a directory with upstream's files, if there is one
	listed    []orig    // the origs of a .dsc
	rules     treeRules // zero for a .dsc, all of whose files count
	known     *memo.Map[any]
	// fetchedFrom is the suite of a package from the archive.
	fetchedFrom archive.Suite

	checkout   *checkout.Checkout // nil if git does not track the tree
	gitIgnores map[string]bool    // files and directories
	tarballDir string             // where gbp.conf says that origs are

	notes         finding.List // what loading has to tell of every cell
	editsRecorded bool         // in the automatic patch, so that the tree need not match any state of the series
}

// once computes what key stands for only the first time that it is asked for.
func once[T any](p *Package, key string, compute func() (T, error)) (T, error) {
	value, err := p.known.Get(key, func() (any, error) { return compute() })
	return value.(T), err
}

const whatToGive = "give a source tree, a .dsc, or NAME/SUITE such as gpu-burn/trixie"

// Load reads the packaging of a source tree, a .dsc, NAME/SUITE or NAME=VERSION. It leaves the origs for later.
func Load(ctx context.Context, name string, options Options) (*Package, error) {
	p := &Package{options: options, cache: cache.Open(options.CacheDir), files: control.Files{}, known: &memo.Map[any]{}}
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		err = p.loadTree(ctx, name)
	case options.Ref != "":
		err = fmt.Errorf("--ref needs a source tree in git, which %s is not", name)
	case err == nil && strings.HasSuffix(name, ".dsc"):
		err = p.loadDsc(ctx, name, nil)
	case err == nil:
		err = fmt.Errorf("%s is neither a source tree nor a .dsc", name)
	case looksLikeArchiveName(name) && options.Archive != nil:
		err = p.loadFromArchive(ctx, name)
	default:
		err = fmt.Errorf("%w\n  %s", err, whatToGive)
	}
	if err != nil {
		return nil, err
	}
	return p, p.readPackaging(ctx)
}

func (p *Package) readPackaging(ctx context.Context) error {
	text, err := p.files.Content(changelogFile)
	if err != nil {
		return err
	}
	p.Changelog, err = changelog.Parse(changelogFile, []byte(plaintext.Clean(string(text))))
	if err != nil {
		return err
	}
	top := p.Changelog.Top()
	p.Name, p.Version = top.Source, top.Version
	if name := p.autoPatchName(); name != "" && HasUpstream(p.root) {
		if err := p.recordEdits(ctx, name); err != nil {
			return err
		}
	}
	p.Packaging, err = control.Read(p.files)
	if err != nil {
		return err
	}
	switch {
	case p.Name != p.Packaging.Source:
		return finding.Errorf("source-name", "the source is %s here, but %s in debian/control", p.Name, p.Packaging.Source).
			At(changelogFile, top.Line)
	case p.Format == FormatQuilt && !p.hasRevision():
		return finding.Errorf("version-format", "a %s package needs a Debian revision", p.Format).At(changelogFile, top.Line).
			Remedyf("write %s-1, or make the format %s", p.Version, FormatNative)
	}
	return nil
}

func (p *Package) hasRevision() bool { return strings.Contains(p.Version, "-") }

func checkFormat(format, file string) error {
	if format == FormatQuilt || format == FormatNative || format == FormatOld {
		return nil
	}
	return finding.Errorf("source-format", "the source format %.40q cannot be built", format).At(file, 0).
		Remedyf("use %s, %s or %s", FormatQuilt, FormatNative, FormatOld)
}

// digest is part of the input hashes that results and repositories store, so it cannot change.
func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
