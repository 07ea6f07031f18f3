// Package plan lists a package's cells, one for each suite and variant, and says for each which version it gets,
// what it needs and whether it can be built. It downloads indexes but no toolkit, and never looks at the GPU or the
// toolkits of the machine that it runs on.
package plan

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source"
	"golang.org/x/sync/errgroup"
)

// Options says which cells to plan, and how. Only Archive is needed.
type Options struct {
	Archive *archive.Client
	// Suites defaults to this machine's suite, and Variants to all.
	Suites, Variants []string
	// Out is the directory of results, whose versions the counter looks at.
	Out string
	// Official asks for the versions and distribution of the vendor's own backports. It implies Backports.
	Official bool
	// Backports lets each suite's backports supply the build dependencies that the suite itself cannot.
	Backports bool
	// Counter, unless it is 0, is the counter of every version that has one.
	Counter int
	// Profiles are build profiles to turn on, such as nocheck.
	Profiles []string
	// SkipScan leaves out the search for source lines that the toolkit rejects, which gives only warnings.
	SkipScan bool
	// CacheDir, if set, keeps the findings in upstream's sources between runs.
	CacheDir string
	Progress progress.Sink
}

// Plan is the cells of one package. Its JSON form is a stored format: see [Read].
type Plan struct {
	Format int `json:"format"`
	// Source and Version are those of the package's own changelog.
	Source       string   `json:"source"`
	Version      string   `json:"version"`
	Architecture string   `json:"architecture"`
	Official     bool     `json:"official"`
	Profiles     []string `json:"profiles"`
	Cells        []*Cell  `json:"cells"`
	// Findings are those that belong to no one cell. None of them is an error.
	Findings finding.List `json:"findings"`
}

// Buildable reports whether every cell is.
func (p *Plan) Buildable() bool {
	return !slices.ContainsFunc(p.Cells, func(c *Cell) bool { return !c.Buildable })
}

// Make plans a package's cells, in the order of the suites and then the variants.
// What keeps a cell from being built is among its findings; the error is for wrong options and failures of the tools.
func Make(ctx context.Context, pkg *source.Package, options Options) (*Plan, error) {
	p := newPlanner(pkg, options)
	plan, err := p.layOut()
	if err != nil {
		return nil, err
	}
	if err := p.fillAll(ctx, plan); err != nil {
		return nil, err
	}
	var specs []source.Spec
	for _, cell := range plan.Cells {
		if err := p.compareWithNext(ctx, cell, plan.Cells); err != nil {
			return nil, err
		}
		specs = append(specs, cell.Spec)
	}
	// A patch may be meant for a variant that was not asked for, or whose toolkit was not found.
	if len(options.Variants) == 0 && len(plan.Findings) == 0 && !slices.ContainsFunc(plan.Cells, func(c *Cell) bool { return !c.resolved }) {
		plan.Findings = pkg.UnusedPatches(specs)
	}
	plan.Findings = slices.Concat(options.Archive.Warnings(), pkg.Packaging.Warnings, plan.Findings)
	return plan, nil
}

// Prefetch gets the indexes that Make will need, which a caller can do while it loads the package.
// Whatever fails here, Make reports.
func Prefetch(ctx context.Context, options Options) {
	targets, _ := planner{Options: options}.targets()
	for _, target := range targets {
		_ = fetchIndexes(ctx, target)
	}
}

type planner struct {
	pkg *source.Package
	Options
	scanner *scanner
}

func newPlanner(pkg *source.Package, options Options) planner {
	return planner{pkg: pkg, Options: options, scanner: new(scanner)}
}

// layOut returns a plan whose cells have only their names and targets.
func (p planner) layOut() (*Plan, error) {
	if p.Counter < 0 {
		return nil, errors.New("the counter must be 1 or more")
	}
	plan := &Plan{
		Format: Format, Source: p.pkg.Name, Version: p.pkg.Version, Architecture: p.Archive.Arch(),
		Official: p.Official, Profiles: append([]string{}, p.Profiles...),
	}
	targets, err := p.targets()
	if err != nil {
		return nil, err
	}
	variants, err := p.variants(plan)
	for _, target := range targets {
		for _, variant := range variants {
			plan.Cells = append(plan.Cells, newCell(target, variant))
		}
	}
	return plan, err
}

func (p planner) targets() ([]*archive.Target, error) {
	suites, err := lookUpSuites(p.Suites)
	if err != nil {
		return nil, err
	}
	var targets []*archive.Target
	for _, suite := range suites {
		if (p.Backports || p.Official) && suite.Released && suite.Pocket == "" {
			suite.Pocket = "backports"
		}
		target, err := p.Archive.Target(suite)
		if err != nil {
			return nil, err
		}
		switch at := slices.IndexFunc(targets, func(t *archive.Target) bool { return t.Suite.Codename == suite.Codename }); {
		case at < 0:
			targets = append(targets, target)
		case targets[at] != target:
			return nil, errors.New(targets[at].Suite.String() + " and " + suite.String() + " would have the same cells; name one of them")
		}
	}
	return targets, nil
}

func lookUpSuites(names []string) ([]archive.Suite, error) {
	if len(names) == 0 {
		suite, err := archive.HostSuite()
		return []archive.Suite{suite}, err
	}
	suites := make([]archive.Suite, len(names))
	for i, name := range names {
		var err error
		if suites[i], err = archive.LookupSuite(name); err != nil {
			return nil, err
		}
	}
	return suites, nil
}

// variants returns those that were asked for, or else all that are made for the architecture.
func (p planner) variants(plan *Plan) ([]*control.Variant, error) {
	var variants []*control.Variant
	for _, name := range p.Variants {
		variant, err := p.pkg.Packaging.Variant(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(variants, variant) {
			variants = append(variants, variant)
		}
	}
	if len(variants) > 0 {
		return variants, nil
	}
	var leftOut finding.List
	for _, variant := range p.pkg.Packaging.Variants {
		if problems := p.checkArchitecture(variant); len(problems) > 0 {
			leftOut = append(leftOut, finding.Infof("variant-left-out", "%s", problems[0].Message))
		} else {
			variants = append(variants, variant)
		}
	}
	if len(variants) == 0 { // each cell will say why not
		return p.pkg.Packaging.Variants, nil
	}
	plan.Findings = leftOut
	return variants, nil
}

func (p planner) fillAll(ctx context.Context, plan *Plan) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, cell := range plan.Cells {
		group.Go(func() error { return p.fill(ctx, cell) })
	}
	return group.Wait()
}
