package control

import (
	"maps"
	"slices"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Flavour is a variant with its toolkit found in one target's repositories.
type Flavour struct {
	Variant   *Variant
	Toolchain gpu.Toolchain
	// Releases has upstream's release of each need that is present, as "cuda": "12.4.1".
	Releases map[string]string
	// Added is what the variant's Toolkit field adds to Build-Depends.
	Added relation.List
	// Core is the toolkit's main packages, which the build dependencies bring and other packages need too.
	Core relation.List
	// NonFree says that Added holds packages from outside Debian's main area.
	NonFree bool
}

// Resolve finds a variant's toolkit in index: from its Toolkit field, or else from the dependencies of a build with
// the given profiles. It checks the host compiler and the targets against the toolkit's release.
// The flavour is never nil; with an error among the findings it is filled as far as it could be.
func (p *Packaging) Resolve(v *Variant, index *archive.Index, profiles []string) (*Flavour, finding.List) {
	f := &Flavour{Variant: v, Releases: map[string]string{}}
	var problems finding.List
	if len(v.Toolkit) > 0 {
		problems = f.meetNeeds(index)
		own, _ := relation.Parse(p.control.Paragraphs[0].Get("Build-Depends"))
		own = own.ResolveProfiles(p.decider(v))
		f.Added = lists.Without(f.Added, func(added relation.Alternatives) bool {
			return slices.ContainsFunc(own, func(written relation.Alternatives) bool { return implies(written, added) })
		})
	} else {
		f.recogniseIn(p.buildRelations(v, "Build-Depends").Reduce(index.Arch(), profiles), index)
	}
	p.completeToolchain(f)
	if problems.HasErrors() {
		return f, v.place("Toolkit", problems...)
	}
	if f.Releases[needCUDA] != "" {
		problems = append(problems, checkGlibc(f.Toolchain.CUDA, f.Toolchain.Layout, index)...)
	}
	return f, append(v.place("Toolkit", problems...), f.checkToolchain()...)
}

// implies reports whether a build that has the written dependency always has the wanted one.
func implies(written, wanted relation.Alternatives) bool {
	return !slices.ContainsFunc(written, func(w relation.Relation) bool {
		return len(w.Archs)+len(w.Profiles) > 0 || !slices.ContainsFunc(wanted, func(r relation.Relation) bool {
			return r.Name == w.Name && (r.Op == "" || r.Op == w.Op && r.Version == w.Version)
		})
	})
}

func (p *Packaging) completeToolchain(f *Flavour) {
	t := &f.Toolchain
	if release, present := f.Releases[needCUDA]; present {
		f.Releases[needCUDART] = release
	}
	*t = t.WithReleases(f.Releases)
	v := f.Variant
	t.Variant, t.Profile, t.Targets, t.Packages = v.Name, v.Profile, v.Targets, p.renamingIn(v)
	if old := p.inherited; old != nil {
		t.Variant, t.Profile, t.Packages = old.Variant, old.Profile, maps.Clone(old.Packages)
		if old.Toolkit == gpu.HIPNVIDIA && t.Toolkit == gpu.CUDA {
			t.Toolkit, f.Releases[string(gpu.HIPNVIDIA)] = gpu.HIPNVIDIA, f.Releases[string(gpu.HIP)]
			delete(f.Releases, string(gpu.HIP))
		}
	}
}

// checkToolchain resolves the targets. It places what is wrong with them at Targets, and the rest at Toolkit.
func (f *Flavour) checkToolchain() finding.List {
	t, v := &f.Toolchain, f.Variant
	toolkit, release := t.Compiles()
	if len(v.Toolkit) > 0 && f.Releases[string(toolkit)] == "" { // it has the toolkit's libraries alone
		toolkit = ""
	}
	var problems finding.List
	t.Targets, problems = gpu.ResolveTargets(toolkit, release, t.Targets)
	return append(v.place("Toolkit", t.Check()...), v.place("Targets", problems...)...)
}
