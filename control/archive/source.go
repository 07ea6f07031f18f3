package archive

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// Source is one version of a source package.
type Source struct {
	Name, Version string
	// Suite is the repository's suite, such as "bookworm-security", or InRepo.
	Suite string
	// Architectures is the Architecture field.
	Architectures relation.Archs
	// BuildDepends and BuildConflicts include the -Arch and -Indep fields.
	BuildDepends, BuildConflicts relation.List
	// Binaries names the packages that it builds, on any architecture.
	Binaries []string
	// InputHash identifies the inputs from which gpudeb generated the package, if it did.
	InputHash string
	Files     []File
}

// SourceIndex is the source packages of some repositories.
type SourceIndex struct{ listings []*listing }

// Lookup returns every version of a source package, newest first.
// Versions that an archive keeps only because of a Built-Using field are left out.
func (x *SourceIndex) Lookup(name string) []Source {
	var versions []Source
	for _, l := range x.listings {
		for _, text := range l.values(name) {
			if s := deb822.Stanza(text); s.Get("Package") == name && s.Get("Extra-Source-Only") != "yes" {
				versions = append(versions, parseSource(s, l))
			}
		}
	}
	slices.SortStableFunc(versions, func(a, b Source) int { return relation.CompareVersions(b.Version, a.Version) })
	return versions
}

// Names returns the name of every source package, sorted.
func (x *SourceIndex) Names() []string { return newIndex("", x.listings).Names("") }

func parseSource(s deb822.Stanza, from *listing) Source {
	source := Source{
		Name: s.Get("Package"), Version: s.Get("Version"), Suite: from.repository.Suite,
		Architectures: strings.Fields(s.Get("Architecture")), InputHash: s.Get(dsc.InputField),
		Binaries: slices.Collect(namesIn(s.Get("Binary"))),
	}
	for _, ending := range []string{"", "-Arch", "-Indep"} {
		source.BuildDepends = append(source.BuildDepends, indexRelations(s.Get("Build-Depends"+ending))...)
		source.BuildConflicts = append(source.BuildConflicts, indexRelations(s.Get("Build-Conflicts"+ending))...)
	}
	listed, _ := dsc.ParseChecksums(s.Get("Checksums-Sha256")) // FetchSource refuses a source with no files
	for _, f := range listed {
		source.Files = append(source.Files, from.file(path.Join(s.Get("Directory"), f.Name), f.Size, f.SHA256))
	}
	return source
}

// SourcesIn returns the source packages of exactly one suite or pocket.
func (c *Client) SourcesIn(ctx context.Context, suite Suite) (*SourceIndex, error) {
	t, err := c.Target(suite)
	if err != nil {
		return nil, err
	}
	listings, err := c.list(ctx, sources, []Repository{t.pocket(suite.Pocket)})
	return &SourceIndex{listings: listings}, err
}

// FindSource returns the newest version of a source package in a suite.
func (c *Client) FindSource(ctx context.Context, name string, suite Suite) (Source, error) {
	index, err := c.SourcesIn(ctx, suite)
	if err != nil {
		return Source{}, err
	}
	if versions := index.Lookup(name); len(versions) > 0 {
		return versions[0], nil
	}
	missing := finding.Errorf("unknown-source", "%s has no source package %q", suite, name)
	if builders := index.listings[0].values(keyProvides + name); len(builders) > 0 {
		return Source{}, missing.Remedyf("that is a binary package; its source is %s/%s", builders[0], suite)
	}
	if nearest := suggest.Nearest(name, index.Names()); nearest != "" {
		return Source{}, missing.Remedyf("did you mean %s/%s?", nearest, suite)
	}
	return Source{}, missing
}

// FetchSource downloads a source package into the cache and returns the path of its .dsc, beside which its other
// files lie. Without withOrigs the orig tarballs are left for a later call.
func (c *Client) FetchSource(ctx context.Context, source Source, withOrigs bool, sink progress.Sink) (string, error) {
	at := slices.IndexFunc(source.Files, func(f File) bool { return strings.HasSuffix(f.Name, ".dsc") })
	if at < 0 || !plaintext.IsName(source.Name) {
		return "", fmt.Errorf("the index of %s lists no .dsc with a SHA-256 checksum for %s",
			source.Suite, source.Name)
	}
	dir, err := c.cache.Use(ctx, cache.Sources, source.Name+"-"+plaintext.Digest(source.Files[at].SHA256))
	if err != nil {
		return "", err
	}
	isLeftOut := func(f File) bool { return !withOrigs && dsc.IsOrig(f.Name) }
	files := lists.Without(source.Files, isLeftOut)
	return filepath.Join(dir, source.Files[at].Name), c.Download(ctx, files, dir, sink)
}
