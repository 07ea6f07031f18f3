package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// looksLikeArchiveName tells NAME/SUITE, NAME=VERSION and NAME=VERSION/SUITE from a mistyped path.
func looksLikeArchiveName(name string) bool {
	first, suite, hasSuite := strings.Cut(name, "/")
	source, _, hasVersion := strings.Cut(first, "=")
	if !hasSuite {
		return hasVersion && plaintext.IsPackageName(source)
	}
	if source == "" || source[0] == '.' || suite == "" || strings.Contains(suite, "/") || path.Ext(suite) == ".dsc" {
		return false
	}
	_, notSuite := archive.LookupSuite(suite)
	return notSuite == nil || !files.Exists(first)
}

func (p *Package) loadFromArchive(ctx context.Context, name string) error {
	source, err := p.findInArchive(ctx, name)
	if err != nil {
		return err
	}
	isQuilt := slices.ContainsFunc(source.Files, func(f archive.File) bool { return isDebianTarball(f.Name) })
	file, err := p.options.Archive.FetchSource(ctx, source, !isQuilt, p.options.Progress)
	if err != nil {
		return err
	}
	return p.loadDsc(ctx, file, source.Files)
}

// findInArchive also records the suite that it finds the package in.
func (p *Package) findInArchive(ctx context.Context, given string) (archive.Source, error) {
	name, suiteName, hasSuite := strings.Cut(given, "/")
	name, version, hasVersion := strings.Cut(name, "=")
	if !hasSuite {
		return p.findVersion(ctx, name, version, currentSuites())
	}
	suite, err := archive.LookupSuite(suiteName)
	if err != nil {
		return archive.Source{}, err
	}
	if hasVersion {
		return p.findVersion(ctx, name, version, []archive.Suite{suite})
	}
	p.fetchedFrom = suite
	return p.options.Archive.FindSource(ctx, name, suite)
}

// findVersion takes the first of the suites that has the version. It passes over those that the mirror lacks.
func (p *Package) findVersion(
	ctx context.Context, name, version string, suites []archive.Suite,
) (archive.Source, error) {
	var others []string
	var unread []error
	for _, suite := range suites {
		index, err := p.options.Archive.SourcesIn(ctx, suite)
		if err != nil {
			unread = append(unread, err)
			continue
		}
		for _, source := range index.Lookup(name) {
			if source.Version == version {
				p.fetchedFrom = suite
				return source, nil
			}
			others = append(others, fmt.Sprintf("%s has %s=%s", suite, name, source.Version))
		}
	}
	if len(unread) > 0 && len(unread) == len(suites) || ctx.Err() != nil {
		return archive.Source{}, cmp.Or(ctx.Err(), errors.Join(unread[:min(1, len(unread))]...))
	}
	missing := finding.Errorf("unknown-source", "the archive has no source package %s of version %q", name, version)
	return archive.Source{}, missing.Remedyf("%s", cmp.Or(strings.Join(others, "\n"), "check the name"))
}

// currentSuites returns the supported suites of this machine's vendor, oldest first, and then their pockets.
func currentSuites() (suites []archive.Suite) {
	host, _ := archive.HostSuite()
	for _, pocket := range []string{"", "-backports", "-security", "-updates"} {
		for _, name := range archive.SuiteNames() {
			suite, err := archive.LookupSuite(name + pocket)
			isOurs := err == nil && suite.Vendor == cmp.Or(host.Vendor, archive.Debian)
			if isOurs && (suite.Released || pocket == "") && !slices.Contains(suites, suite) {
				suites = append(suites, suite)
			}
		}
	}
	return suites
}
