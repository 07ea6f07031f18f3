package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/source/checkout"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// searchOrigs looks where --orig says, or else beside the tree, in gbp's tarball-dir, in the tree's pristine-tar
// branch and in the archive.
func (p *Package) searchOrigs(ctx context.Context) ([]orig, error) {
	switch {
	case p.Tree == "":
		return p.origsOfDsc()
	case p.Format == FormatNative || !p.hasRevision():
		return nil, nil
	case p.options.Orig != "":
		return p.givenOrigs(p.options.Orig)
	}
	origs, err := p.origsIn(filepath.Dir(p.Tree))
	if err == nil && origs == nil && files.IsDir(p.tarballDir) {
		origs, err = p.origsIn(p.tarballDir)
	}
	if err == nil && origs == nil {
		origs, err = p.origsInPristineTar(ctx)
	}
	if err != nil || origs != nil {
		return origs, err
	}
	origs, err = p.origsInArchive(ctx)
	if origs != nil || ctx.Err() != nil {
		return origs, ctx.Err()
	}
	if err == nil && p.Format == FormatOld { // dpkg-source then makes a native package
		return nil, nil
	}
	missing := finding.Errorf(finding.TagOrigMissing,
		"%s.orig.tar.* is not beside the tree, in pristine-tar or in the archive", p.origStem(p.Name))
	if err != nil {
		missing.Message += "\nthe archive could not be searched: " + err.Error()
	}
	return nil, missing.Remedyf("fetch it with origtargz, or name it with --orig")
}

// givenOrigs takes a directory, a tarball with an orig's name and its companions, or a tarball of any name.
func (p *Package) givenOrigs(given string) ([]orig, error) {
	info, err := os.Stat(given)
	if err != nil {
		return nil, fmt.Errorf("--orig: %w", err)
	}
	if info.IsDir() {
		origs, err := p.origsIn(given)
		if err == nil && origs == nil {
			err = fmt.Errorf("--orig: %s holds no %s.orig.tar.*", given, p.origStem(p.Name))
		}
		return origs, err
	}
	main, _ := dsc.ParseOrig(filepath.Base(given))
	if !dpkgTakes(main) {
		main = parseEnding(given)
	}
	want := dsc.UpstreamVersion(p.Version)
	if _, have, versioned := strings.Cut(main.Stem, "_"); versioned && have != want {
		return nil, finding.Errorf("orig-version", "this is the tarball of version %s, but the changelog has %s", have, want).
			At(given, 0)
	}
	if !dpkgTakes(main) || main.Component != "" || main.Signature {
		return nil, fmt.Errorf("--orig: %s is not the main .tar.gz, .tar.bz2 or .tar.xz\n  to convert it: mk-origtargz",
			given)
	}
	paths, err := dsc.FindOrigs(filepath.Dir(given), func(o dsc.Orig) bool {
		return dpkgTakes(o) && o.Stem == main.Stem && o.Component != ""
	})
	if err != nil {
		return nil, err
	}
	paths[""] = given
	return describeOrigs(paths)
}

// parseEnding reads the ending of any tarball's name. For another file's, the result is zero.
func parseEnding(name string) dsc.Orig {
	inFull := strings.NewReplacer(".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz")
	o, _ := dsc.ParseOrig(".orig" + inFull.Replace(name[max(0, strings.LastIndex(name, ".t")):]))
	return o
}

// origsIn returns the package's origs in dir, or nil if the main tarball is not among them.
func (p *Package) origsIn(dir string) ([]orig, error) {
	paths, err := dsc.FindOrigs(dir, p.isOwnOrig)
	if err != nil || paths[""] == "" {
		return nil, err
	}
	return describeOrigs(paths)
}

// describeOrigs takes the path of each component's tarball, and adds the signatures that lie beside them.
func describeOrigs(paths map[string]string) (origs []orig, err error) {
	for component, tarball := range paths {
		for _, file := range []string{tarball, tarball + ".asc"} {
			o := orig{archive.File{Name: filepath.Base(file)}, parseEnding(file), file}
			o.Component = component
			o.SHA256, o.Size, err = files.SHA256(file)
			if err == nil {
				origs = append(origs, o)
			} else if !o.Signature || files.Exists(file) {
				return nil, err
			}
		}
	}
	return origs, nil
}

// origsInPristineTar regenerates the origs that the tree's repository has a record of, once, into the cache.
func (p *Package) origsInPristineTar(ctx context.Context) ([]orig, error) {
	pristine, err := checkout.FindPristine(ctx, p.Tree, p.origStem(p.Name))
	if err != nil || len(pristine.Records) == 0 {
		return nil, err
	}
	key := "pristine-" + plaintext.Digest(pristine.Records)
	dir, err := p.cache.Make(ctx, cache.Upstream, key, nil, func(dir string) error {
		return pristine.Regenerate(ctx, dir, p.options.Progress)
	})
	if err != nil {
		return nil, err
	}
	return p.origsIn(dir)
}

// origsInArchive looks for any revision of this upstream version. The error tells of suites that could not be read.
func (p *Package) origsInArchive(ctx context.Context) (origs []orig, failure error) {
	if p.options.Archive == nil {
		return nil, nil
	}
	for _, suite := range p.likelySuites() {
		index, err := p.options.Archive.SourcesIn(ctx, suite)
		if err != nil {
			failure = err
			continue
		}
		for _, source := range index.Lookup(p.Name) {
			for _, file := range source.Files {
				if name, _ := dsc.ParseOrig(file.Name); p.isOwnOrig(name) {
					origs = append(origs, orig{File: file, Orig: name})
				}
			}
			if origs != nil {
				return p.placeInCache(ctx, origs)
			}
		}
	}
	return nil, failure
}

func (p *Package) placeInCache(ctx context.Context, origs []orig) ([]orig, error) {
	dir, err := p.cache.Use(ctx, cache.Upstream, "orig-"+origsKey(origs))
	if err != nil {
		return nil, err
	}
	for i := range origs {
		origs[i].path = filepath.Join(dir, origs[i].Name)
	}
	return origs, nil
}

// likelySuites returns the changelog's suite, this machine's, and those that a Debian upload moves on to.
func (p *Package) likelySuites() []archive.Suite {
	var suites []archive.Suite
	add := func(suite archive.Suite, err error) {
		if err == nil && !slices.Contains(suites, suite) {
			suites = append(suites, suite)
		}
	}
	add(archive.LookupSuite(p.Changelog.Suite()))
	add(archive.HostSuite())
	if len(suites) == 0 || suites[0].Vendor == archive.Debian {
		for _, name := range []string{"unstable", "testing", "stable", "oldstable"} {
			add(archive.LookupSuite(name))
		}
	}
	return suites
}
