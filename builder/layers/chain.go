package layers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// recipe is part of every layer's ID. Raise it when a change to the code changes what a layer holds.
const recipe = 2

// bulkySize is the installed size from which a package, with what it needs, gets a layer to itself.
// Builds whose toolkits differ by a host compiler or a library then still share nearly all of the bytes.
const bulkySize = 1 << 30

// link is a layer in a chain, with what it takes to make it.
type link struct {
	Layer
	install []*archive.Package
	steps   []archive.Step
	again   []string // the packages between the base and this layer, which are configured again
}

// planChains divides a system into layers in two ways: with layers for the toolkit, and without.
func (w *Workspace) planChains(ctx context.Context, spec Spec) (chain, flat []*link, err error) {
	identity, err := jail.CurrentIdentity()
	if err != nil {
		return nil, nil, err
	}
	var parts []archive.Solution
	for _, depends := range []relation.List{bulkiest(spec.Packages), spec.Toolkit} {
		if len(depends) == 0 {
			continue
		}
		part, err := w.Target.Solve(ctx, archive.Request{Depends: depends, Base: spec.Base})
		if err != nil && finding.From(err) == nil {
			return nil, nil, err
		}
		// Any other part would show a build a package that its own dependencies do not install.
		if err == nil && contains(spec.Packages, part) {
			parts = append(parts, part)
		}
	}
	var tools archive.Solution
	if len(spec.Tools) > 0 {
		tools, err = w.Target.Solve(ctx, archive.Request{Depends: spec.Tools, Base: spec.Installed()})
	}
	planned := func(parts []archive.Solution) []*link {
		chain := divide(spec, parts)
		if len(tools.Steps) > 0 {
			chain = append(chain, &link{Layer: Layer{Kind: KindTools}, install: tools.Install, steps: tools.Steps})
		}
		var parent Layer
		for _, l := range chain {
			l.identify(parent, identity, w.Target.Suite.Codename)
			parent = l.Layer
		}
		return chain
	}
	return planned(parts), planned(nil), err
}

// Installed is the packages of Base and of Packages, less those that Packages replaces or removes.
func (s Spec) Installed() archive.Solution {
	replaced := names(s.Packages.Install)
	kept := lists.Without(s.Base.Install, func(p *archive.Package) bool {
		return replaced[p.Name] || slices.Contains(s.Packages.Remove, p.Name)
	})
	return archive.Solution{Install: append(kept, s.Packages.Install...)}
}

func bulkiest(s archive.Solution) relation.List {
	bySize := func(a, b *archive.Package) int { return cmp.Compare(a.InstalledSize, b.InstalledSize) }
	if !slices.ContainsFunc(s.Install, func(p *archive.Package) bool { return p.InstalledSize >= bulkySize }) {
		return nil
	}
	return relation.Names(slices.MaxFunc(s.Install, bySize).Name)
}

// divide makes a layer of what each part of the packages adds to those before it, and one of the rest.
func divide(spec Spec, parts []archive.Solution) []*link {
	chain := []*link{{Layer: Layer{Kind: KindBase}, install: spec.Base.Install}}
	done := map[string]bool{}
	for i, part := range append(parts, spec.Packages) {
		if lists.All(part.Steps, func(step archive.Step) bool { return done[step.Name] }) {
			continue
		}
		l := &link{Layer: Layer{Kind: KindToolkit}, again: slices.Sorted(maps.Keys(done))}
		if i == len(parts) {
			l.Kind = KindRest
		}
		l.install = lists.Without(part.Install, func(p *archive.Package) bool { return done[p.Name] })
		l.steps = lists.Without(part.Steps, func(step archive.Step) bool {
			return done[step.Name] && step.Action != archive.Configure
		})
		for _, step := range l.steps {
			done[step.Name] = true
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
	return lists.All(part.Install, func(p *archive.Package) bool { return files[p.File.SHA256] }) &&
		lists.All(part.Remove, func(name string) bool { return slices.Contains(whole.Remove, name) })
}

func names(packages []*archive.Package) map[string]bool {
	set := make(map[string]bool, len(packages))
	for _, p := range packages {
		set[p.Name] = true
	}
	return set
}

// identify names a layer by all that decides what it holds: its parent, and the very files that are installed.
func (l *link) identify(parent Layer, user jail.Identity, suite string) {
	var inputs []string
	l.Suite, l.Parent, l.Packages, l.Reused = suite, parent.Key, []string{}, true
	for _, p := range l.install {
		l.Packages = append(l.Packages, p.Name+"="+p.Version)
		inputs = append(inputs, p.File.SHA256)
	}
	for _, step := range l.steps {
		if step.Action == archive.Remove {
			inputs = append(inputs, "remove "+step.Name)
		}
	}
	slices.Sort(l.Packages)
	slices.Sort(inputs)
	l.ID = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, recipe, parent.ID, inputs, l.again)))
	l.Key = keyOf(user, l.ID)
}

func keyOf(user jail.Identity, id string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, user, id)))
}
