package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// Spec describes one cell's source package.
type Spec struct {
	Flavour  *control.Flavour
	Suite    archive.Suite
	Official bool
	// AsFirstPlanned is for a cell from a plan of gpudeb's first release, whose source was written a little differently.
	AsFirstPlanned bool

	// The rest follows from InputHash and from what has been published, so it is no part of the hash.

	// Version defaults to the changelog's. Any other gets a generated entry.
	Version string
	// Distribution defaults to the suite's codename.
	Distribution string
	// WithOrig lists the orig tarballs in the .changes.
	WithOrig bool
	// Since is the version after which the .changes quotes the changelog. By default it quotes one entry.
	Since string
}

// cell is a spec's debian/, before it gets its version.
type cell struct {
	flavour *control.Flavour
	files   control.Files
	patches []*patch // the cell's part of the series
	leftOut []*patch
}

func (p *Package) render(spec Spec) (*cell, error) {
	// The cell refers to the flavour, so no other flavour can come to have its address.
	return once(p, fmt.Sprintf("cell %p %s", spec.Flavour, spec.Suite.Codename), func() (c *cell, err error) {
		c = &cell{flavour: spec.Flavour}
		c.files, err = p.Packaging.Render(spec.Flavour, p.Version)
		if err != nil {
			return c, err
		}
		if spec.AsFirstPlanned {
			c.files.RevertToFirstInclude()
		}
		return c, p.selectPatches(c, spec)
	})
}

// InputHash identifies all that goes into a cell's source package, apart from its version. It downloads no tarball.
// A tree and the .dsc made from it have the same hash.
func (p *Package) InputHash(ctx context.Context, spec Spec) (string, error) {
	c, err := p.render(spec)
	if err != nil {
		return "", err
	}
	origs, err := p.knownOrigs(ctx)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %t %q %s\n", p.Format, spec.Suite, spec.Official, p.options.Author, origsKey(origs))
	if p.Format != FormatQuilt {
		rest, err := p.readContent(ctx)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, rest.digest)
	}
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		fmt.Fprintf(hash, "%q %o %d\n", name, c.files[name].Mode, len(c.files[name].Data))
		hash.Write(c.files[name].Data)
	}
	for _, adaptation := range p.Adaptations {
		fmt.Fprintf(hash, "%q\n", adaptation.Message)
	}
	for _, dir := range p.emptyDirsOf(spec) {
		fmt.Fprintf(hash, "%q\n", dir)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func (p *Package) emptyDirsOf(spec Spec) []string {
	if spec.AsFirstPlanned {
		return nil
	}
	return p.emptyDirs
}

// stamp returns the cell's debian/ with its version and a record of its inputs, and the date of its newest entry.
func (p *Package) stamp(ctx context.Context, c *cell, spec Spec) (control.Files, time.Time, error) {
	hash, err := p.InputHash(ctx, spec)
	if err != nil {
		return nil, time.Time{}, err
	}
	stanzas, err := deb822.Parse(controlFile, c.files[controlFile].Data)
	if err != nil {
		return nil, time.Time{}, err
	}
	stanzas.Paragraphs[0].Set("XS-"+dsc.InputField, hash)
	log, err := p.cellChangelog(c, spec)
	if err != nil {
		return nil, time.Time{}, err
	}
	stamped := maps.Clone(c.files)
	stamped.Put(controlFile, stanzas.Bytes())
	stamped.Put(changelogFile, log.Bytes())
	top := log.Top()
	switch {
	case spec.AsFirstPlanned: // its version was given to a source without overrides
	case spec.Version != p.Version:
		overrideOwnTags(stamped, stanzas, &top)
	default:
		overrideOwnTags(stamped, stanzas, nil)
	}
	return stamped, log.Top().Date, nil
}

func (p *Package) cellChangelog(c *cell, spec Spec) (*changelog.File, error) {
	variant, toolchain := c.flavour.Variant, c.flavour.Toolchain
	if spec.Version == p.Version {
		return p.Changelog.SetSource(variant.Source)
	}
	var changes []string
	say := func(format string, args ...any) {
		changes = append(changes, changelog.Bullet(fmt.Sprintf(format+".", args...))...)
	}
	say("Rebuild for %s", spec.Suite)
	if variant.Source != p.Name {
		say("This is the variant %s of %s %s", variant.Name, p.Name, p.Version)
	}
	if toolkit, release := toolchain.Compiles(); !release.IsZero() {
		targets := strings.TrimSuffix(" for "+strings.Join(toolchain.Targets, ", "), " for ")
		say("Build with %s %s%s", toolkit.Title(), release, targets)
	}
	for _, adaptation := range p.Adaptations {
		say("%s", adaptation.Message)
	}
	for _, left := range c.leftOut {
		say("Leave out %s, which is only for %s", left.entry.Name, left.condition.Relations)
	}
	return p.Changelog.AddEntry(changelog.Entry{
		Source: variant.Source, Version: spec.Version, Distribution: spec.Distribution, Changes: changes,
		Maintainer: p.options.Author, Date: p.Changelog.Top().Date.Add(time.Second),
	})
}
