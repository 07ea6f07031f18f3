package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/source"
	"golang.org/x/sync/errgroup"
)

// Cell is one suite and one variant.
type Cell struct {
	// ID is SUITE/VARIANT, which is also the cell's directory among the results.
	ID      string `json:"id"`
	Suite   string `json:"suite"`
	Variant string `json:"variant"`
	// Pocket is "backports" where they supply build dependencies too.
	Pocket  string `json:"pocket"`
	Source  string `json:"source"`
	Version string `json:"version"`
	// InputHash identifies all that the cell's source package is made from, apart from its version.
	InputHash    string        `json:"input_hash"`
	Toolchain    gpu.Toolchain `json:"toolchain"`
	Targets      []string      `json:"targets"`
	Binaries     []string      `json:"binaries"`
	BuildDepends []string      `json:"build_depends"`
	// Packages, DownloadSize and InstalledSize measure what the build installs on top of the base system.
	Packages      int          `json:"packages"`
	DownloadSize  int64        `json:"download_size"`
	InstalledSize int64        `json:"installed_size"`
	Buildable     bool         `json:"buildable"`
	Findings      finding.List `json:"findings"`

	// The rest is what writing and building the cell need. A plan that was read from JSON lacks it.

	Spec   source.Spec     `json:"-"`
	Target *archive.Target `json:"-"`
	// Depends and Conflicts are reduced to the architecture and profiles. Core is the toolkit's part of Depends.
	Depends, Conflicts, Core relation.List `json:"-"`
	// Base is the base system, and Solution what Depends adds to it.
	Base, Solution archive.Solution `json:"-"`
	// Writable says that the source package can be written, even if its build dependencies cannot be installed.
	Writable bool `json:"-"`

	variant  *control.Variant
	resolved bool // its toolkit was found
}

func newCell(target *archive.Target, variant *control.Variant) *Cell {
	return &Cell{
		ID: target.Suite.Codename + "/" + variant.Name, Suite: target.Suite.Codename, Pocket: target.Suite.Pocket,
		Variant: variant.Name, Source: variant.Source, Binaries: append([]string{}, variant.Binaries...),
		Target: target, variant: variant,
	}
}

// note adds the findings that err wraps to the cell's, and returns any other error.
func (c *Cell) note(err error) error {
	findings, failure := split(err)
	c.Findings = append(c.Findings, findings...)
	return failure
}

// split tells a verdict against the input from a failure of the tools.
func split(err error) (finding.List, error) {
	findings := finding.From(err)
	if len(findings) > 0 {
		err = nil
	}
	return findings, err
}

// fill works a cell out. A cell that has a version already keeps it.
func (p planner) fill(ctx context.Context, c *Cell) error {
	if err := fetchIndexes(ctx, c.Target); err != nil {
		return err
	}
	if err := p.resolve(ctx, c); err != nil {
		return err
	}
	var err error
	if c.InputHash, err = p.pkg.InputHash(ctx, c.Spec); err != nil {
		return c.note(err)
	}
	if err := c.note(p.number(ctx, c)); err != nil {
		return err
	}
	if c.resolved {
		if err := c.note(p.checkSource(ctx, c)); err != nil {
			return err
		}
	}
	c.Writable = !c.Findings.HasErrors()
	if problems := p.checkArchitecture(c.variant); len(problems) > 0 {
		c.Findings = append(problems, c.Findings...)
	} else if err := c.note(p.solve(ctx, c)); err != nil {
		return err
	}
	c.Buildable = !c.Findings.HasErrors()
	return nil
}

// fetchIndexes gets side by side all that a cell will ask for.
func fetchIndexes(ctx context.Context, target *archive.Target) error {
	var group errgroup.Group
	for _, sources := range []func(context.Context) (*archive.SourceIndex, error){target.Sources, target.NextSources} {
		group.Go(func() error {
			_, err := sources(ctx)
			return err
		})
	}
	_, err := target.Index(ctx)
	return cmp.Or(err, group.Wait())
}

// resolve finds the cell's toolkit and build dependencies.
func (p planner) resolve(ctx context.Context, c *Cell) error {
	index, err := c.Target.Index(ctx)
	if err != nil {
		return err
	}
	flavour, findings := p.pkg.Packaging.Resolve(c.variant, index, p.Profiles)
	c.Findings, c.resolved = append(c.Findings, findings...), !findings.HasErrors()
	c.Toolchain, c.Targets = flavour.Toolchain, append([]string{}, flavour.Toolchain.Targets...)
	c.Spec = source.Spec{Flavour: flavour, Suite: c.Target.Suite, Official: p.Official}
	c.Spec.Suite.Pocket = ""

	depends, conflicts := p.pkg.Packaging.BuildRelations(flavour)
	c.Depends, c.Conflicts = depends.Reduce(c.Target.Arch, p.Profiles), conflicts.Reduce(c.Target.Arch, p.Profiles)
	c.Core, c.BuildDepends = flavour.Core.Reduce(c.Target.Arch, p.Profiles), c.Depends.Strings()
	return nil
}

func (p planner) checkArchitecture(variant *control.Variant) finding.List {
	archs, arch := p.pkg.Packaging.Architectures(variant), p.Archive.Arch()
	// As on Debian's build machines, the Architecture: all part of a package is not built where its other part cannot be.
	specific := slices.DeleteFunc(slices.Clone(archs), func(a string) bool { return a == "all" })
	if relation.Archs(specific).Match(arch) {
		return nil
	}
	return finding.List{finding.Errorf("wrong-architecture", "the variant %s is built for %s, not for %s",
		variant.Name, strings.Join(specific, " "), arch)}
}

// checkSource checks that the cell's patches apply, and looks for what its toolkit rejects.
func (p planner) checkSource(ctx context.Context, c *Cell) error {
	findings, err := p.pkg.Check(ctx, c.Spec)
	if err == nil && !findings.HasErrors() {
		var hazards finding.List
		hazards, err = p.hazards(ctx, c)
		findings = append(findings, hazards...)
	}
	c.Findings = append(c.Findings, findings...)
	return err
}
