package source

import (
	"cmp"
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
)

// InputField is the field of a generated .dsc that holds its InputHash.
const InputField = "Gpudeb-Input"

// Spec describes one cell's source package.
type Spec struct {
	Flavour  *control.Flavour
	Suite    archive.Suite
	Official bool

	// The rest follows from InputHash and from what has been published, so it is no part of the hash.

	// Version defaults to the changelog's. Any other gets a generated entry.
	Version string
	// Distribution defaults to the suite's codename.
	Distribution string
	// WithOrig lists the orig tarballs in the .changes.
	WithOrig bool
	// Since is the version after which the .changes quotes the changelog. Without it only the newest entry is quoted.
	Since string
}

// cell is a spec's debian/, before it gets its version.
type cell struct {
	Spec
	files   control.Files
	patches []*patch // the cell's part of the series
	leftOut []*patch
}

func (p *Package) render(spec Spec) (*cell, error) {
	spec.Version, spec.Distribution = cmp.Or(spec.Version, p.Version), cmp.Or(spec.Distribution, spec.Suite.Codename)
	files, err := p.Packaging.Render(spec.Flavour, p.Version)
	if err != nil {
		return nil, err
	}
	c := &cell{Spec: spec, files: files}
	if p.Format != FormatQuilt {
		return c, p.refuseConditions(c)
	}
	return c, p.selectPatches(c)
}

// InputHash identifies all that goes into a cell's source package, apart from its version. It downloads no tarball.
// A tree and the .dsc made from it have the same hash.
func (p *Package) InputHash(ctx context.Context, spec Spec) (string, error) {
	c, err := p.render(spec)
	if err != nil {
		return "", err
	}
	return p.hash(ctx, c)
}

func (p *Package) hash(ctx context.Context, c *cell) (string, error) {
	origs, err := p.knownOrigs(ctx)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %t %q %s\n", p.Format, c.Suite.Codename, c.Official, p.options.Author, origsKey(origs))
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
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// stamp gives the cell its version and records its inputs. It returns the date of its newest changelog entry.
func (p *Package) stamp(ctx context.Context, c *cell) (time.Time, error) {
	hash, err := p.hash(ctx, c)
	if err != nil {
		return time.Time{}, err
	}
	stanzas, err := deb822.Parse(controlFile, c.files[controlFile].Data)
	if err != nil {
		return time.Time{}, err
	}
	stanzas.Paragraphs[0].Set("XS-"+InputField, hash)
	c.files.Put(controlFile, stanzas.Bytes())
	log, err := p.cellChangelog(c)
	if err != nil {
		return time.Time{}, err
	}
	c.files.Put(changelogFile, log.Bytes())
	return log.Top().Date, nil
}

func (p *Package) cellChangelog(c *cell) (*changelog.File, error) {
	variant := c.Flavour.Variant
	if c.Version == p.Version {
		return p.Changelog.SetSource(variant.Source)
	}
	changes := changelog.Bullet("Rebuild for " + c.Distribution + ".")
	if variant.Source != p.Name {
		changes = append(changes, changelog.Bullet("This is the variant "+variant.Name+" of "+p.Name+" "+p.Version+".")...)
	}
	if toolkit, release := c.Flavour.Toolchain.Compiles(); !release.IsZero() {
		text := "Build with " + toolkit.Title() + " " + release.String()
		if targets := c.Flavour.Toolchain.Targets; len(targets) > 0 {
			text += " for " + strings.Join(targets, ", ")
		}
		changes = append(changes, changelog.Bullet(text+".")...)
	}
	for _, left := range c.leftOut {
		changes = append(changes, changelog.Bullet("Leave out "+left.entry+", which is only for "+left.condition.Relations.String()+".")...)
	}
	return p.Changelog.AddEntry(changelog.Entry{
		Source: variant.Source, Version: c.Version, Distribution: c.Distribution, Changes: changes,
		Maintainer: p.options.Author, Date: p.Changelog.Top().Date.Add(time.Second),
	})
}
