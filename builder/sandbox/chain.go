package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/gpudeb/gpudeb/builder/sandbox/internal/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"golang.org/x/sync/errgroup"
)

// recipe is part of every key. Raise it when a change to the code changes what a layer holds.
const recipe = 1

// bulkySize is the installed size from which a package, with what it needs, gets a layer to itself.
// Builds whose toolkits differ by a host compiler or a library then still share nearly all of the bytes.
const bulkySize = 1 << 30

// link is a layer in a build's chain, with what it takes to make it.
type link struct {
	Layer
	install  []*archive.Package
	steps    []archive.Step
	again    []string // the packages between the base and this layer, which are configured again
	upgrades bool     // it replaces or removes packages of the base
}

// stage is apt's solution, from the bare base, for a part of a build's dependencies.
type stage struct {
	kind     string
	solution archive.Solution
}

// planChains divides apt's solution for the build into layers: with layers for the toolkit, and without.
func (j *job) planChains(ctx context.Context) (chain, flat []*link, err error) {
	identity, err := jail.CurrentIdentity()
	if err != nil {
		return nil, nil, err
	}
	base, err := j.Target.Base(ctx)
	if err != nil {
		return nil, nil, err
	}
	stages, err := j.solveStages(ctx, base)
	if err != nil {
		return nil, nil, err
	}
	chain = divide(identity.String(), j.Target.Suite.Codename, base, stages)
	stages = slices.DeleteFunc(stages, func(s stage) bool { return s.kind == KindToolkit })
	return chain, divide(identity.String(), j.Target.Suite.Codename, base, stages), nil
}

// solveStages returns stages in order, the last of them the whole solution.
func (j *job) solveStages(ctx context.Context, base archive.Solution) ([]stage, error) {
	solve := func(depends, conflicts relation.List) (archive.Solution, error) {
		return j.Target.Solve(ctx, archive.Request{Depends: depends, Conflicts: conflicts, Base: base})
	}
	whole, err := solve(j.Depends, j.Conflicts)
	if err != nil {
		return nil, err
	}
	stages := []stage{{kind: KindToolkit}, {kind: KindToolkit}, {kind: KindRest, solution: whole}}
	if j.Ccache {
		withCcache, err := solve(slices.Concat(j.Depends, relation.Names("ccache")), j.Conflicts)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage{kind: KindCcache, solution: withCcache})
	}
	var group errgroup.Group
	for i, part := range []relation.List{bulkiest(whole), j.Toolkit} {
		if len(part) == 0 {
			continue
		}
		group.Go(func() error {
			solution, err := solve(part, nil)
			if finding.From(err) != nil {
				return nil //nolint:nilerr // a part that cannot be installed alone just gets no layer
			}
			stages[i].solution = solution
			return err
		})
	}
	return stages, group.Wait()
}

func bulkiest(s archive.Solution) relation.List {
	if len(s.Install) == 0 {
		return nil
	}
	largest := slices.MaxFunc(s.Install, func(a, b *archive.Package) int { return cmp.Compare(a.InstalledSize, b.InstalledSize) })
	if largest.InstalledSize < bulkySize {
		return nil
	}
	return relation.Names(largest.Name)
}

// divide makes a layer of what each stage adds to those before it. A stage that the whole solution does not
// contain is passed over: it would show the build a package that its own dependencies do not install.
func divide(identity, suite string, base archive.Solution, stages []stage) []*link {
	chain := []*link{newLink(identity, Layer{Kind: KindBase, Suite: suite}, base.Install, nil, nil)}
	whole := stages[len(stages)-1].solution
	inBase, done := names(base.Install), map[string]bool{}
	for _, s := range stages {
		install := slices.DeleteFunc(slices.Clone(s.solution.Install), func(p *archive.Package) bool { return done[p.Name] })
		steps := slices.DeleteFunc(slices.Clone(s.solution.Steps), func(step archive.Step) bool {
			return done[step.Name] && step.Action != archive.Configure
		})
		adds := slices.ContainsFunc(steps, func(step archive.Step) bool { return !done[step.Name] })
		if !contains(whole, s.solution) || !adds && s.kind != KindCcache {
			continue
		}
		l := newLink(identity, Layer{Kind: s.kind, Suite: suite, Parent: chain[len(chain)-1].Key}, install, steps, slices.Sorted(maps.Keys(done)))
		for _, step := range steps {
			done[step.Name] = true
			l.upgrades = l.upgrades || inBase[step.Name]
		}
		chain = append(chain, l)
	}
	return chain
}

func contains(whole, part archive.Solution) bool {
	files := map[string]bool{}
	for _, p := range whole.Install {
		files[p.File.SHA256] = true
	}
	return !slices.ContainsFunc(part.Install, func(p *archive.Package) bool { return !files[p.File.SHA256] }) &&
		!slices.ContainsFunc(part.Remove, func(name string) bool { return !slices.Contains(whole.Remove, name) })
}

func names(packages []*archive.Package) map[string]bool {
	set := make(map[string]bool, len(packages))
	for _, p := range packages {
		set[p.Name] = true
	}
	return set
}

// newLink keys a layer by all that decides what it holds: its parent, and the very files that are installed.
func newLink(identity string, layer Layer, install []*archive.Package, steps []archive.Step, again []string) *link {
	var inputs []string
	layer.Packages = []string{}
	for _, p := range install {
		layer.Packages = append(layer.Packages, p.Name+"="+p.Version)
		inputs = append(inputs, p.File.SHA256)
	}
	for _, step := range steps {
		if step.Action == archive.Remove {
			inputs = append(inputs, "remove "+step.Name)
		}
	}
	for _, name := range again {
		inputs = append(inputs, "configure "+name)
	}
	if layer.Kind == KindCcache {
		inputs = append(inputs, compilerWrapper, wrapCompilers)
	}
	slices.Sort(layer.Packages)
	slices.Sort(inputs)
	layer.Key = fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, recipe, identity, layer.Parent, inputs)))
	return &link{Layer: layer, install: install, steps: steps, again: again}
}
