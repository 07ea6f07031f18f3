package control

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// needs is the relations of a Toolkit field, with each choice between alternatives made.
type needs []relation.Relation

// on returns the needs with one of the given names.
func (n needs) on(names ...string) needs {
	return lists.Filter(n, func(r relation.Relation) bool { return slices.Contains(names, r.Name) })
}

func (n needs) has(names ...string) bool { return len(n.on(names...)) > 0 }

func (n needs) allow(release string) bool {
	return lists.All(n, func(need relation.Relation) bool { return allows(need, release) })
}

func (n needs) String() string {
	return strings.ReplaceAll(relation.Alternatives(n).String(), " | ", ", ")
}

// of returns the needs that are parts of a toolkit.
func (n needs) of(d *gpu.Descriptor) needs { return n.on(namesOf(d.Needs)...) }

// compilers returns the needs that bring a compiler of device code.
func (n needs) compilers() needs {
	return lists.Filter(n, func(r relation.Relation) bool { return needNamed(r.Name).Compiler != "" })
}

// toolkit is one that stands on another, or the first that compiles code, or else the one whose libraries are needed.
func (n needs) toolkit() gpu.Toolkit {
	needed := slices.DeleteFunc(gpu.Descriptors(), func(d *gpu.Descriptor) bool { return len(n.of(d)) == 0 })
	switch at := slices.IndexFunc(needed, func(d *gpu.Descriptor) bool { return d.Base != "" }); {
	case at >= 0:
		return needed[at].Toolkit
	case len(n.compilers()) > 0:
		return gpu.Toolkit(n.compilers()[0].Name)
	case len(needed) > 0:
		return needed[0].Toolkit
	}
	return ""
}

// meetNeeds turns the variant's Toolkit field into packages. Of alternatives it takes the first that can be met.
func (f *Flavour) meetNeeds(index *archive.Index) finding.List {
	var chosen needs
	for _, either := range f.Variant.Toolkit {
		at := slices.IndexFunc(either, func(need relation.Relation) bool {
			trial := Flavour{Variant: f.Variant, Releases: map[string]string{}}
			return len(either) == 1 || !trial.meet(append(slices.Clip(chosen), need), index).HasErrors()
		})
		chosen = append(chosen, either[max(at, 0)])
	}
	return f.meet(chosen, index)
}

func (f *Flavour) meet(n needs, index *archive.Index) finding.List {
	f.Toolchain.Toolkit, f.Toolchain.Layout = n.toolkit(), gpu.DebianLayout
	if base := n.toolkit().Descriptor().Base; base != "" {
		n = append(slices.Clip(n), relation.Relation{Name: string(base)})
	}
	var problems finding.List
	for _, d := range gpu.Descriptors() {
		switch own := n.of(d); {
		case len(own) == 0:
		case d.Toolkit == gpu.CUDA: // its releases stand side by side, and its parts must agree on one
			problems = append(problems, f.meetCUDA(own, index)...)
		default:
			for _, need := range d.Needs {
				problems = append(problems, f.meetWith(need, own.on(need.Name), index)...)
			}
		}
	}
	return problems
}

// meetWith meets the bounds n on a need with the one package whose version tells its release.
func (f *Flavour) meetWith(need gpu.Need, n needs, index *archive.Index) finding.List {
	if len(n) == 0 {
		return nil
	}
	fromAMD, held := f.meetFromAMD(need, n, index)
	if fromAMD {
		return nil
	}
	if need.Compiler != "" {
		compiler := relation.Names(need.Compiler)
		f.Added, f.Core = append(f.Added, compiler...), append(f.Core, compiler...)
	}
	if len(need.Through) > 0 {
		f.Added = append(f.Added, relation.Names(need.Through...).Relations())
	}
	for _, pkg := range index.Lookup(need.Package) {
		release := upstreamRelease(pkg)
		if !n.allow(release) {
			held = append(held, release)
			continue
		}
		f.Releases[need.Name] = release
		if added := dependOn(pkg, n, index); len(need.Through) == 0 || added.String() != need.Package {
			f.Added = append(f.Added, added...)
		}
		return nil
	}
	return finding.List{unavailable(n, held, need.Package, index)}
}

// dependOn returns the relations that bring pkg. They carry the needs' bounds, or its exact version where apt would
// otherwise take another.
func dependOn(pkg *archive.Package, n needs, index *archive.Index) relation.List {
	if index.Lookup(pkg.Name)[0] != pkg {
		return pin(pkg)
	}
	var list relation.List
	for _, need := range n {
		if need.Op != "" {
			list = append(list, bounded(pkg.Name, need)...)
		}
	}
	if len(list) == 0 {
		return relation.Names(pkg.Name)
	}
	return list
}

// pin returns exact relations on pkg and on the packages that must have its version, as NVIDIA's guides do.
func pin(pkg *archive.Package) relation.List {
	exact := lists.Filter(pkg.Depends, func(either relation.Alternatives) bool {
		return len(either) == 1 && either[0].Op == "=" && either[0].Version == pkg.Version
	})
	return append(relation.List{{{Name: pkg.Name, Op: "=", Version: pkg.Version}}}, exact...)
}

// upstreamRelease reads a package's release from its version. Debian's CUDA packages are versioned
// COMPONENT~RELEASE, as 12.4.131~12.4.1-2, where the component's first two numbers are the release's.
func upstreamRelease(pkg *archive.Package) string {
	own := leadingNumbers(pkg.Version)
	_, after, _ := strings.Cut(dsc.UpstreamVersion(pkg.Version), "~")
	first, _ := gpu.ParseRelease(own)
	if second, err := gpu.ParseRelease(after); err == nil && second == first {
		return leadingNumbers(after)
	}
	return own
}

// unavailable explains that no package meets the needs. held is the releases that there are.
func unavailable(n needs, held []string, packages string, index *archive.Index) finding.Finding {
	holds, remedy := "no "+packages+" for "+index.Arch(), "add"
	if len(held) > 0 {
		slices.SortFunc(held, relation.CompareVersions)
		holds, remedy = "only "+strings.Join(slices.Compact(held), ", "), "change the bound, or add"
	}
	return finding.Errorf("toolkit-unavailable", "%s is not available: the repositories hold %s", n, holds).
		Remedyf("%s a repository that has it with --extra-repository", remedy)
}
