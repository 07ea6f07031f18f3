package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
)

// bed is a system in layers, and the changes that a test makes to it. An image stores it as JSON.
type bed struct {
	Name  string `json:"name"`
	Moves []move `json:"moves"`
	// Dependencies names the packages that the layers add to the base system.
	Dependencies []string `json:"dependencies"`
	// Debs names the files that the moves install, other than the cell's own.
	Debs []string `json:"debs"`
	// WithoutDriver says that a stand-in has the place of a GPU's driver.
	WithoutDriver bool `json:"without_driver"`
	// Problems says why there can be no such system, and Needless why none is wanted.
	Problems finding.List `json:"problems"`
	Needless string       `json:"needless"`

	spec    layers.Spec
	fetch   []*archive.Package // of Debs
	debsDir string
	system  layers.System
}

// move is a change to the installed packages.
type move struct {
	// What says what is being done, as in "installing saxpy".
	What     string     `json:"what"`
	Runs     [][]string `json:"runs"`
	Installs []string   `json:"installs"`
}

// want is what a move is to bring about.
type want struct {
	what    string
	depends relation.List
	offered debs // they take the place of the archive's versions
}

// Where a bed sees the packages that its moves install.
const (
	ownDebsInside   = "/run/gpudeb/own"
	otherDebsInside = "/run/gpudeb/debs"
)

func ownPath(name string) string { return path.Join(ownDebsInside, name+".deb") }

// bed returns a bed with its layers made: the image's bed of that name, or else what solve gives.
func (r *run) bed(ctx context.Context, name string, solve func() (*bed, error)) (*bed, error) {
	b, err := r.bedFromImage(ctx, name)
	if b != nil || err != nil {
		return b, err
	}
	if err := r.useArchive(); err != nil {
		return nil, err
	}
	b, err = solve()
	if problems, unsatisfiable := errors.AsType[archive.Unsatisfiable](err); unsatisfiable {
		b, err = &bed{}, nil
		for _, problem := range problems {
			message := strings.ReplaceAll(problem.Finding().Message, "build dependenc", "dependenc")
			b.Problems = append(b.Problems, finding.Errorf("not-installable", "%s", message).
				Remedyf("if another repository has what is missing, add it with --repo or --extra-repository"))
		}
	}
	if err != nil {
		return nil, err
	}
	b.Name, r.used = name, append(r.used, b)
	if !b.exists() {
		return b, nil
	}
	b.system, err = r.System(ctx, b.spec)
	if err != nil || len(b.fetch) == 0 {
		return b, err
	}
	fetched, err := r.Fetch(ctx, b.fetch)
	b.debsDir = fetched.Dir
	return b, err
}

func (b *bed) exists() bool { return b.Problems == nil && b.Needless == "" }

// useArchive gives the workspace the real target, whose indexes may have to be fetched.
func (r *run) useArchive() error {
	target, err := r.target()
	if err == nil {
		r.Workspace.Target = target
	}
	return err
}

func (r *run) base(ctx context.Context) (archive.Solution, error) {
	base, err := layers.MinimalBase(ctx, r.Workspace.Target)
	if finding.From(err) != nil {
		return base, errors.New("the base system cannot be installed at present: " + err.Error())
	}
	return base, err
}

// toolBed is a system with programs that examine packages, and without the packages.
func (r *run) toolBed(ctx context.Context, name string, tools ...string) (layers.System, error) {
	b, err := r.bed(ctx, name, func() (*bed, error) {
		base, err := r.base(ctx)
		return &bed{spec: layers.Spec{Base: base, Tools: relation.Names(tools...)}}, err
	})
	if finding.From(err) != nil {
		err = errors.New(err.Error()) // no verdict against the packages
	}
	if err != nil {
		return layers.System{}, err
	}
	return b.system, nil
}

// solveBed works out a move for each want. The layers get all that the first one installs, except for the packages that
// are called fresh, those that were offered, and what needs any of them. So a rebuild finds its layers in the cache.
func (r *run) solveBed(ctx context.Context, fresh []string, wants ...want) (*bed, error) {
	base, err := r.base(ctx)
	if err != nil {
		return nil, err
	}
	b, installed := &bed{spec: layers.Spec{Base: base}}, base
	for i, w := range wants {
		solution, err := r.solve(ctx, installed, w)
		if err != nil {
			return nil, err
		}
		installed = layers.Spec{Base: installed, Packages: solution}.Installed()
		b.WithoutDriver = b.WithoutDriver || slices.Contains(namesOf(solution.Install), standInName)
		if i == 0 {
			b.spec.Packages, solution = split(solution, base, r.built.Architecture, func(p *archive.Package) bool {
				return slices.Contains(fresh, p.Name) || w.offered.named(p.Name) != nil
			})
		}
		b.Moves = append(b.Moves, r.moveOf(b, w.what, solution))
	}
	inBase := namesOf(base.Install)
	isInBase := func(name string) bool { return slices.Contains(inBase, name) }
	b.Dependencies = slices.DeleteFunc(namesOf(b.spec.Packages.Install), isInBase)
	b.spec.Toolkit = r.commonPart(ctx, base, b.spec.Packages)
	return b, nil
}

// commonPart names the dependencies of one of the cell's packages, if they make up most of a large bed.
// They then get a layer that the cell's other beds share. Of several such, the least is in the most beds.
func (r *run) commonPart(ctx context.Context, base, whole archive.Solution) (names relation.List) {
	const large = 50 << 20
	least := whole.InstalledSize()
	if least < large {
		return nil
	}
	isOwn := func(p *archive.Package) bool { return r.debs.named(p.Name) != nil }
	wholeNames := namesOf(whole.Install)
	isOutside := func(name string) bool { return !slices.Contains(wholeNames, name) }
	for _, d := range r.debs {
		alone, _ := r.solve(ctx, base, want{depends: exactly(d.Package), offered: r.debs}) // its own bed tells of a failure
		part, _ := split(alone, base, r.built.Architecture, isOwn)
		size := part.InstalledSize()
		if size < least && 2*size >= whole.InstalledSize() && !slices.ContainsFunc(namesOf(part.Install), isOutside) {
			least, names = size, relation.Names(namesOf(part.Install)...)
		}
	}
	return names
}

// solve asks apt, and asks again with the driver's stand-in if the answer holds a driver that is not wanted.
func (r *run) solve(ctx context.Context, installed archive.Solution, w want) (archive.Solution, error) {
	request := archive.Request{Depends: w.depends, Base: installed, Replacing: w.offered.stanzas()}
	solution, err := r.Workspace.Target.Solve(ctx, request)
	_, unsatisfiable := errors.AsType[archive.Unsatisfiable](err) // some archives have no driver at all
	if !r.withoutDriver || !unsatisfiable && !slices.ContainsFunc(solution.Install, isDriver) {
		return solution, err
	}
	standIn, err := r.standIn()
	if err != nil {
		return solution, err
	}
	request.Depends = slices.Concat(exactly(standIn.Package), request.Depends)
	request.Replacing = append(request.Replacing, standIn.stanza)
	return r.Workspace.Target.Solve(ctx, request)
}

// moveOf also notes in the bed what it must fetch.
func (r *run) moveOf(b *bed, what string, solution archive.Solution) move {
	paths := map[string]string{}
	for _, p := range solution.Install {
		if own := r.debs.named(p.Name); own != nil && own.File.SHA256 == p.File.SHA256 {
			paths[p.Name] = ownPath(p.Name)
			continue
		}
		name := layers.Debs{}.Path(p)
		paths[p.Name] = path.Join(otherDebsInside, name)
		if !slices.Contains(b.Debs, name) {
			b.Debs, b.fetch = append(b.Debs, name), append(b.fetch, p)
		}
	}
	return move{What: what, Runs: layers.DpkgRuns(solution.Steps, paths), Installs: slices.Sorted(maps.Keys(paths))}
}

// split divides a solution into what can be installed before the fresh packages, and the rest.
func split(
	whole, base archive.Solution, arch string, isFresh func(*archive.Package) bool,
) (early, late archive.Solution) {
	early.Install = slices.Clone(whole.Install)
	needsLate := func(p *archive.Package) bool {
		return slices.ContainsFunc(slices.Concat(p.PreDepends, p.Depends), func(need relation.Alternatives) bool {
			meets := func(other *archive.Package) bool { return other.Meets(need, arch) }
			return slices.ContainsFunc(late.Install, meets) &&
				!slices.ContainsFunc(early.Install, meets) && !slices.ContainsFunc(base.Install, meets)
		})
	}
	for at := 0; at >= 0; {
		at = slices.IndexFunc(early.Install, func(p *archive.Package) bool { return isFresh(p) || needsLate(p) })
		if at >= 0 {
			late.Install = append(late.Install, early.Install[at])
			early.Install = slices.Delete(early.Install, at, at+1)
		}
	}
	lateNames := namesOf(late.Install)
	for _, name := range whole.Remove {
		at := slices.Index(namesOf(base.Install), name)
		displacesIt := func(p *archive.Package) bool { return p.Displaces(base.Install[at]) }
		if at >= 0 && slices.ContainsFunc(late.Install, displacesIt) {
			lateNames = append(lateNames, name)
		} else {
			early.Remove = append(early.Remove, name)
		}
	}
	for _, step := range whole.Steps {
		if slices.Contains(lateNames, step.Name) {
			late.Steps = append(late.Steps, step)
		} else {
			early.Steps = append(early.Steps, step)
		}
	}
	return early, late
}

// together returns those of the packages that can be installed at once, preferring the first.
func (r *run) together(ctx context.Context, packages []*archive.Package, offered debs) ([]*archive.Package, error) {
	index, err := r.Workspace.Target.Index(ctx)
	if err != nil || len(packages) < 2 {
		return packages, err
	}
	if r.withoutDriver {
		standIn, err := r.standIn()
		if err != nil {
			return nil, err
		}
		offered = append(slices.Clone(offered), standIn)
	}
	index, _ = index.Replacing(offered.stanzas())
	if _, err := index.Check(ctx, exactly(packages...), nil); err == nil {
		return packages, nil
	}
	var chosen []*archive.Package
	for _, p := range packages {
		if _, err := index.Check(ctx, append(exactly(chosen...), exactly(p)...), nil); err == nil {
			chosen = append(chosen, p)
		}
	}
	if chosen == nil {
		return packages[:1], ctx.Err() // solving for it will say why
	}
	return chosen, ctx.Err()
}

// solveChange is solveBed for a change from other packages to the cell's own. Where it can, it puts the dependencies
// of both into the layers.
func (r *run) solveChange(ctx context.Context, fresh []string, wants ...want) (*bed, error) {
	final, err := r.solveBed(ctx, nil, wants[1])
	if err != nil {
		return nil, err
	}
	isOurs := func(name string) bool { return name == standInName }
	both := slices.Clone(wants)
	both[0].depends = slices.Concat(wants[0].depends, relation.Names(slices.DeleteFunc(final.Dependencies, isOurs)...))
	b, err := r.solveBed(ctx, fresh, both...)
	if _, unsatisfiable := errors.AsType[archive.Unsatisfiable](err); !unsatisfiable {
		return b, err
	}
	_, err = r.solveBed(ctx, fresh, wants[0])
	problems, err := finding.Split(err)
	if err != nil {
		return nil, err
	}
	if len(problems) > 0 {
		return &bed{Needless: fmt.Sprintf("%s is not possible: %v", wants[0].what, problems[0].Message)}, nil
	}
	return r.solveBed(ctx, fresh, wants...)
}
