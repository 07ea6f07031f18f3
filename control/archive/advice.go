package archive

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/control/relation"
)

// maxBackports bounds the search for what to backport first. Nobody follows a longer list.
const maxBackports = 40

// Advice says how to get the dependencies that a target lacks.
type Advice struct {
	// Backported has, for each problem, the package of the suite's backports that solves it, or nil.
	Backported []*Package
	// From has, for each of the other problems, the source package of a later suite that brings what is missing,
	// or the zero Backport.
	From []Backport
	// Order is those source packages and the ones that they need in turn, each after all that it needs.
	Order []Backport
	// Cycle is source packages of Order that need each other, so that one must be bootstrapped.
	Cycle []string
	// Lacking is dependencies of Order that no later suite has.
	Lacking relation.List
	// Truncated says that the search stopped after maxBackports source packages.
	Truncated bool
}

// Backport is a source package to take from a later suite.
type Backport struct{ Source, Version, Suite string }

// String is the package as gpudeb's commands take it: NAME/SUITE.
func (b Backport) String() string { return b.Source + "/" + b.Suite }

// Advise looks for the missing dependencies in the suite's backports, and then in the following suites, nearest first.
// Suites that cannot be fetched are passed over.
func (t *Target) Advise(ctx context.Context, problems Unsatisfiable, profiles []string) (Advice, error) {
	index, err := t.Index(ctx)
	if err != nil {
		return Advice{}, err
	}
	a := adviser{target: t, index: index, profiles: profiles}
	a.Backported, a.From = make([]*Package, len(problems)), make([]Backport, len(problems))
	for i, problem := range problems {
		if len(problem.Missing) == 0 {
			continue
		}
		a.Backported[i] = t.inBackports(ctx, problem)
		if a.Backported[i] == nil {
			a.From[i] = a.supplyAll(ctx, problem)
		}
	}
	return a.Advice, ctx.Err()
}

func (t *Target) inBackports(ctx context.Context, problem Problem) *Package {
	if !t.Suite.Released || t.Suite.Pocket != "" {
		return nil
	}
	suite := t.Suite
	suite.Pocket = "backports"
	wider, err := t.client.Target(suite)
	if err != nil {
		return nil
	}
	index, err := wider.Index(ctx)
	if err != nil {
		return nil
	}
	chosen, _ := index.Check(ctx, relation.List{problem.Wanted}, nil)
	if at := slices.IndexFunc(chosen, func(p *Package) bool { return p.Suite == suite.String() }); at >= 0 {
		return chosen[at]
	}
	return nil
}

type adviser struct {
	Advice
	target   *Target
	index    *Index
	profiles []string
	open     []string // the source packages being worked on, each needed by the one before
	followed []*Package
}

func (a *adviser) supplyAll(ctx context.Context, problem Problem) Backport {
	first := a.supply(ctx, problem.Missing)
	for _, missing := range problem.AlsoMissing {
		a.supply(ctx, missing)
	}
	return first
}

// supply adds to the order the source package that brings a dependency, after what that needs.
func (a *adviser) supply(ctx context.Context, missing relation.Alternatives) Backport {
	donor, index, p := a.findLater(ctx, missing)
	if p == nil {
		if len(a.open) > 0 && !slices.Contains(a.Lacking.Strings(), missing.String()) {
			a.Lacking = append(a.Lacking, missing)
		}
		return Backport{}
	}
	backport := Backport{Source: p.Source, Version: p.SourceVersion, Suite: donor.Suite.Codename}
	switch at := slices.Index(a.open, p.Source); {
	case at >= 0 && a.Cycle == nil:
		a.Cycle = slices.Clone(a.open[at:])
	case at >= 0 || slices.Contains(a.Order, backport):
	case len(a.Order)+len(a.open) >= maxBackports:
		a.Truncated = true
	default:
		a.open = append(a.open, p.Source)
		a.supplyBuildDepends(ctx, donor, p.Source)
		a.open, a.Order = a.open[:len(a.open)-1], append(a.Order, backport)
	}
	if slices.Contains(a.Order, backport) {
		a.supplyDepends(ctx, index, p)
	}
	return backport
}

// findLater returns a package that fits a dependency, from the nearest following suite that has one.
func (a *adviser) findLater(ctx context.Context, missing relation.Alternatives) (*Target, *Index, *Package) {
	for donor, _ := a.target.Next(); donor != nil; donor, _ = donor.Next() {
		index, err := donor.Index(ctx)
		if err != nil {
			continue
		}
		for _, p := range index.Fitting(missing) {
			if p.Suite == donor.Suite.Codename {
				return donor, index, p
			}
		}
	}
	return nil, nil, nil
}

func (a *adviser) supplyBuildDepends(ctx context.Context, donor *Target, name string) {
	sources, err := donor.client.SourcesIn(ctx, donor.Suite)
	if err != nil {
		return
	}
	if versions := sources.Lookup(name); len(versions) > 0 {
		_, err = a.index.Check(ctx, versions[0].BuildDepends.Reduce(a.target.Arch, a.profiles), nil)
	}
	problems, _ := errors.AsType[Unsatisfiable](err)
	for _, problem := range problems {
		if len(problem.Missing) > 0 {
			a.supplyAll(ctx, problem)
		}
	}
}

// supplyDepends adds what a backported package needs in order to be installed. Dependencies on shared libraries are
// left out, because the rebuild replaces them with ones on the libraries that it was linked against.
func (a *adviser) supplyDepends(ctx context.Context, donor *Index, p *Package) {
	if slices.Contains(a.followed, p) {
		return
	}
	a.followed = append(a.followed, p)
	for _, need := range slices.Concat(p.PreDepends, p.Depends) {
		switch there := donor.Fitting(need); {
		case len(there) == 0:
		case there[0].Source == p.Source:
			a.supplyDepends(ctx, donor, there[0])
		case len(a.index.Fitting(need)) > 0 || generated(need[0], there[0]):
		default:
			a.supply(ctx, need)
		}
	}
}

// generated reports whether a dependency looks like one that the build writes for the suite that it runs in:
// on a shared library, on an interpreter's version, or on a virtual package that names an ABI.
func generated(need relation.Relation, p *Package) bool {
	section := path.Base(p.Section)
	return section == "libs" || p.Name != need.Name || p.Essential || p.MultiArch == "allowed"
}
