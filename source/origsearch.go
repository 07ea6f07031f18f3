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
	origs, err := origsIn(filepath.Dir(p.Tree), p.ownOrig)
	if err == nil && origs == nil && files.IsDir(p.tarballDir) {
		origs, err = origsIn(p.tarballDir, p.ownOrig)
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
		origs, err := origsIn(given, p.ownOrig)
		if err == nil && origs == nil {
			err = fmt.Errorf("--orig: %s holds no %s.orig.tar.*", given, p.origStem(p.Name))
		}
		return origs, err
	}
	name := filepath.Base(given)
	main, ok := parseOrig(name)
	if !ok {
		inFull := strings.NewReplacer(".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz")
		main, ok = parseOrig(".orig" + inFull.Replace(name[max(0, strings.LastIndex(name, ".t")):]))
	}
	want := dsc.UpstreamVersion(p.Version)
	if _, have, versioned := strings.Cut(main.Stem, "_"); versioned && have != want {
		return nil, finding.Errorf("orig-version", "this is the tarball of version %s, but the changelog has %s", have, want).
			At(given, 0)
	}
	if !ok || main.Component != "" || main.Signature {
		return nil, fmt.Errorf("--orig: %s is not the main .tar.gz, .tar.bz2 or .tar.xz\n  to convert it: mk-origtargz",
			given)
	}
	return origsIn(filepath.Dir(given), func(other string) (dsc.Orig, bool) {
		if other == name || other == name+".asc" {
			return dsc.Orig{Compression: main.Compression, Signature: other != name}, true
		}
		o, ok := parseOrig(other)
		return o, ok && o.Stem == main.Stem && o.Component != ""
	})
}

// origsIn describes the files in dir that accept takes. Without a main tarball it returns nil.
func origsIn(dir string, accept func(name string) (dsc.Orig, bool)) ([]orig, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var origs []orig
	tarballs := map[string]string{} // by component
	for _, entry := range entries {
		name, ok := accept(entry.Name())
		tarball := tarballs[name.Component]
		switch {
		case !ok || name.Signature && entry.Name() != tarball+".asc":
			continue
		case !name.Signature && tarball != "":
			return nil, finding.Errorf("orig-ambiguous", "both %s and %s are there", tarball, entry.Name()).At(dir, 0).
				Remedyf("remove one, or name one with --orig")
		case !name.Signature:
			tarballs[name.Component] = entry.Name()
		}
		o := orig{archive.File{Name: entry.Name()}, name, filepath.Join(dir, entry.Name())}
		o.SHA256, o.Size, err = files.SHA256(o.path)
		if err != nil {
			return nil, err
		}
		origs = append(origs, o)
	}
	if tarballs[""] == "" {
		return nil, nil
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
	return origsIn(dir, p.ownOrig)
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
				if name, ok := p.ownOrig(file.Name); ok {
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
