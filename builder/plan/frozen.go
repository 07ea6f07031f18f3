package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/source"
	"pault.ag/go/debian/version"
)

const (
	// Format is the version of the JSON form that this release writes. It reads every earlier one.
	Format = 1
	// MaxSize is the largest plan that Read takes.
	MaxSize = 64 << 20
)

// Read reads a plan's JSON form, which freezes each cell's version and the hash of its inputs.
func Read(path string) (*Plan, error) {
	data, err := files.ReadUpTo(path, MaxSize)
	if err == nil {
		err = plaintext.CheckJSON(path, data, MaxSize)
	}
	if err != nil {
		return nil, err
	}
	var plan Plan
	err = json.Unmarshal([]byte(plaintext.Clean(string(data))), &plan)
	if plan.Format > Format {
		return nil, fmt.Errorf("%s: written by a later gpudeb, in format %d\n  upgrade gpudeb to read it", path, plan.Format)
	}
	if err == nil {
		err = plan.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: not a plan: %w\n  to make one: gpudeb plan --json > plan.json", path, err)
	}
	return &plan, nil
}

// validate refuses what Make never writes, as a cell's name and version become paths.
func (p *Plan) validate() error {
	if p.Format < 1 || len(p.Cells) == 0 {
		return errors.New("it lacks a format or cells")
	}
	seen := map[string]bool{}
	for i, c := range p.Cells {
		if c == nil || c.ID != c.Suite+"/"+c.Variant || !filepath.IsLocal(c.ID) || filepath.Clean(c.ID) != c.ID ||
			strings.Count(c.ID, "/") != 1 || seen[c.ID] {
			return fmt.Errorf("cell %d has no id of its own, of the form SUITE/VARIANT", i+1)
		}
		if _, err := version.Parse(c.Version); err != nil && (c.Version != "" || c.Buildable) {
			return fmt.Errorf("cell %s: %w", c.ID, err)
		}
		seen[c.ID] = true
	}
	return nil
}

// Cell returns the cell with the given id. The error suggests the nearest one.
func (p *Plan) Cell(id string) (*Cell, error) {
	var ids []string
	for _, c := range p.Cells {
		if c.ID == id {
			return c, nil
		}
		ids = append(ids, c.ID)
	}
	return nil, fmt.Errorf("the plan has no cell %q; %s", id, suggest.Hint(id, ids))
}

// Remake plans the given cells of a frozen plan again (with none given, all), so that they can be built. Each keeps
// its version. One whose inputs are no longer those that the version was given to is not buildable.
// The plan overrides the options that choose cells, versions and profiles.
func (p *Plan) Remake(ctx context.Context, pkg *source.Package, options Options, ids ...string) (*Plan, error) {
	if pkg.Name != p.Source {
		return nil, fmt.Errorf("the plan is for %s, not for %s", p.Source, pkg.Name)
	}
	if arch := options.Archive.Arch(); arch != p.Architecture {
		return nil, fmt.Errorf("the plan is for %s, not for %s\n  make it again with --arch %[2]s", p.Architecture, arch)
	}
	for _, id := range ids {
		if _, err := p.Cell(id); err != nil {
			return nil, err
		}
	}
	options.Official, options.Profiles, options.Counter = p.Official, p.Profiles, 0
	planner, remade := newPlanner(pkg, options), *p
	frozen := slices.DeleteFunc(slices.Clone(p.Cells), func(c *Cell) bool { return len(ids) > 0 && !slices.Contains(ids, c.ID) })
	remade.Format, remade.Cells = Format, make([]*Cell, len(frozen))
	for i, old := range frozen {
		var err error
		if remade.Cells[i], err = planner.thaw(old); err != nil {
			return nil, err
		}
	}
	if err := planner.fillAll(ctx, &remade); err != nil {
		return nil, err
	}
	for i, c := range remade.Cells {
		if c.InputHash != "" && c.InputHash != frozen[i].InputHash {
			c.Findings, c.Buildable, c.Writable = slices.Insert(c.Findings, 0, inputsChanged(frozen[i], c)), false, false
		}
	}
	remade.Findings = options.Archive.Warnings()
	return &remade, nil
}

func (p planner) thaw(frozen *Cell) (*Cell, error) {
	suite, err := archive.LookupSuite(archive.Suite{Codename: frozen.Suite, Pocket: frozen.Pocket}.String())
	if err != nil {
		return nil, err
	}
	target, err := p.Archive.Target(suite)
	if err != nil {
		return nil, err
	}
	variant, err := p.pkg.Packaging.Variant(frozen.Variant)
	if err != nil {
		return nil, finding.Errorf("inputs-changed", "since the plan was made, %v", err).Remedyf("make the plan again")
	}
	cell := newCell(target, variant)
	cell.Version = frozen.Version
	return cell, nil
}

func inputsChanged(frozen, now *Cell) finding.Finding {
	if was, is := frozen.Toolchain.Label(), now.Toolchain.Label(); was != is {
		return finding.Errorf("inputs-changed", "%s was planned with the toolkit %q and now gets %q", now.ID, was, is).
			Remedyf("give the same --extra-repository, --extra-package and --repo options as for the plan, or make the plan again")
	}
	return finding.Errorf("inputs-changed", "the source of %s is not the one that was planned as version %s", now.ID, frozen.Version).
		Remedyf("build from the same files, with the same DEBEMAIL and DEBFULLNAME, or make the plan again")
}
