package plan

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/internal/stored"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/source"
	"pault.ag/go/debian/version"
)

// Format is the version of the JSON form that this release writes. It reads every earlier one.
const Format = 1

// Plan is the cells of one package, as they are stored. It freezes each cell's version and the hash of its inputs.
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
	// Distribution is where the .changes files send the packages. The first plans did not record it.
	Distribution string `json:"distribution"`
	// InputHash identifies all that the cell's source package is made from, apart from its version.
	InputHash    string        `json:"input_hash"`
	Toolchain    gpu.Toolchain `json:"toolchain"`
	Targets      []string      `json:"targets"`
	Binaries     []string      `json:"binaries"`
	BuildDepends []string      `json:"build_depends"`
	// Adaptations are the edits that the packaging gets for the suite.
	Adaptations []adapt.Adaptation `json:"adaptations"`
	// Packages, DownloadSize and InstalledSize measure what the build installs on top of the base system.
	Packages      int          `json:"packages"`
	DownloadSize  int64        `json:"download_size"`
	InstalledSize int64        `json:"installed_size"`
	Buildable     bool         `json:"buildable"`
	Findings      finding.List `json:"findings"`
}

// SuiteName is the cell's suite with its pocket, as --suite takes it.
func (c *Cell) SuiteName() string { return archive.Suite{Codename: c.Suite, Pocket: c.Pocket}.String() }

// Result returns a result that names the cell, and has no outcome yet.
func (c *Cell) Result(architecture string) result.Result {
	r := result.New(c.ID)
	r.Source, r.Version, r.Architecture = c.Source, c.Version, architecture
	r.InputHash, r.Toolchain, r.Pocket = c.InputHash, c.Toolchain, c.Pocket
	return r
}

// Buildable reports whether every cell is.
func (p *Plan) Buildable() bool {
	return lists.All(p.Cells, func(c *Cell) bool { return c.Buildable })
}

// Read reads a plan's JSON form.
func Read(path string) (*Plan, error) {
	var plan Plan
	err := stored.Read(path, "a plan", Format, &plan)
	if err == nil {
		err = plan.validate(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n  to make a plan: gpudeb plan --json > plan.json", err)
	}
	plan.Findings = plan.Findings.Redacted()
	for _, c := range plan.Cells {
		c.Findings = c.Findings.Redacted()
	}
	return &plan, nil
}

// validate refuses what Make never writes, as a cell's name and version become paths.
func (p *Plan) validate(path string) error {
	if len(p.Cells) == 0 {
		return fmt.Errorf("%s: not a plan: it has no cells", path)
	}
	seen := map[string]bool{}
	for i, c := range p.Cells {
		if c == nil || c.ID != c.Suite+"/"+c.Variant || !filepath.IsLocal(c.ID) || filepath.Clean(c.ID) != c.ID ||
			strings.Count(c.ID, "/") != 1 || seen[c.ID] {
			return fmt.Errorf("%s: cell %d has no id of its own, of the form SUITE/VARIANT", path, i+1)
		}
		if _, err := version.Parse(c.Version); err != nil && (c.Version != "" || c.Buildable) {
			return fmt.Errorf("%s: cell %s: %w", path, c.ID, err)
		}
		seen[c.ID] = true
	}
	return nil
}

func (p *Plan) ids() []string { return lists.Map(p.Cells, func(c *Cell) string { return c.ID }) }

// Thaw plans the given cells of a stored plan again (with none given, all), so that they can be built. Each keeps
// its version. One whose inputs are no longer those that the version was given to is not buildable.
// The plan overrides the options that choose cells, versions and profiles.
func (p *Plan) Thaw(ctx context.Context, pkg *source.Package, options Options, ids ...string) (*Work, error) {
	if pkg.Name != p.Source {
		return nil, fmt.Errorf("the plan is for %s, not for %s", p.Source, pkg.Name)
	}
	if arch := options.Archive.Arch(); arch != p.Architecture {
		return nil, fmt.Errorf("the plan is for %s, not for %s\n  make it again with --arch %[2]s", p.Architecture, arch)
	}
	for _, id := range ids {
		if !slices.Contains(p.ids(), id) {
			return nil, fmt.Errorf("the plan has no cell %q; %s", id, suggest.Hint(id, p.ids()))
		}
	}
	options.Official, options.Profiles, options.Counter = p.Official, p.Profiles, 0
	work := newWork(pkg, options)
	for _, frozen := range p.Cells {
		if len(ids) > 0 && !slices.Contains(ids, frozen.ID) {
			continue
		}
		target, err := Options{Archive: options.Archive, Suites: []string{frozen.SuiteName()}}.Target()
		if err != nil {
			return nil, err
		}
		variant, err := pkg.Packaging.Variant(frozen.Variant)
		if err != nil {
			return nil, finding.Errorf("inputs-changed", "since the plan was made, %v", err).Remedyf("make the plan again")
		}
		work.add(target, variant).frozen = frozen
	}
	err := work.fill(ctx)
	work.Findings = options.Archive.Warnings()
	return work, err
}

// compareWithFrozen refuses to give a frozen version to other inputs.
func (j *Job) compareWithFrozen() error {
	if j.frozen == nil || j.InputHash == j.frozen.InputHash {
		return nil
	}
	if was, is := j.frozen.Toolchain.Label(), j.Toolchain.Label(); was != is {
		return finding.Errorf("inputs-changed", "%s was planned with the toolkit %q and now gets %q", j.ID, was, is).
			Remedyf("give the same --repo and --extra- options as for the plan, or make the plan again")
	}
	return finding.Errorf("inputs-changed", "the source of %s is not the one that was planned as version %s",
		j.ID, j.frozen.Version).
		Remedyf("build from the same files, with the same gpudeb, DEBEMAIL and DEBFULLNAME, or make the plan again")
}
