package control

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// The needs that are pieces of the CUDA toolkit itself. Its other needs are libraries with releases of their own.
const (
	needCUDA   = "cuda"
	needCUDART = "cudart"
	needNVML   = "nvml"
)

const (
	debianCUDA    = "nvidia-cuda-toolkit"
	debianCUDAGCC = "nvidia-cuda-toolkit-gcc" // the toolkit, a g++ that fits it, and the links cuda-gcc and cuda-g++
)

// cudaParts returns the pieces that CUDA's needs call for, the main one first.
func cudaParts(n needs) []gpu.Need {
	var parts []gpu.Need
	if n.has(needCUDA) {
		parts = append(parts, needNamed(needCUDA))
	} else if len(n.on(needNVML)) < len(n) {
		parts = append(parts, needNamed(needCUDART))
	}
	if n.has(needNVML) {
		parts = append(parts, needNamed(needNVML))
	}
	return parts
}

// cudaOffer is one CUDA release that the repositories hold.
type cudaOffer struct {
	release string
	layout  gpu.Layout
}

// cudaOffers returns the releases that have the given part, newest first. Of equal ones the distribution's is first.
func cudaOffers(part gpu.Need, index *archive.Index) []cudaOffer {
	fromDebian := func(pkg *archive.Package) cudaOffer { return cudaOffer{upstreamRelease(pkg), gpu.DebianLayout} }
	offers := lists.Map(index.Lookup(part.Package), fromDebian)
	for _, name := range index.Names(part.NVIDIA[0] + "-") {
		if stem, release := cutNVIDIARelease(name); stem == part.NVIDIA[0] {
			offers = append(offers, cudaOffer{release, gpu.NVIDIALayout})
		}
	}
	slices.SortStableFunc(offers, func(a, b cudaOffer) int { return relation.CompareVersions(b.release, a.release) })
	return offers
}

// cutNVIDIARelease parts cuda-nvcc-12-4 into cuda-nvcc and 12.4. Another name is returned whole, with no release.
func cutNVIDIARelease(name string) (stem, release string) {
	words := strings.Split(name, "-")
	if n := len(words); n > 2 {
		release = words[n-2] + "." + words[n-1]
		if leadingNumbers(release) == release {
			return strings.Join(words[:n-2], "-"), release
		}
	}
	return name, ""
}

// meetCUDA takes the newest release that meets every need and compiles for the targets. One that the facts do not know,
// or that may clash with the suite, comes after the others.
// Failing that it takes the newest that meets the needs, or else the newest within the bounds, to explain why.
func (f *Flavour) meetCUDA(n needs, index *archive.Index) finding.List {
	parts, bounds := cudaParts(n), n.on(needCUDA, needCUDART, needNVML)
	var best *Flavour
	var bestProblems finding.List
	var held []string
	offers := cudaOffers(parts[0], index)
	slices.SortStableFunc(offers, func(a, b cudaOffer) int { return a.doubts(n, index) - b.doubts(n, index) })
	for _, offer := range offers {
		held = append(held, offer.release)
		if !bounds.allow(offer.release) {
			continue
		}
		trial := *f
		trial.Releases = maps.Clone(f.Releases)
		problems := trial.takeCUDA(offer, n, index)
		release, _ := gpu.ParseRelease(offer.release)
		_, misfits := gpu.ResolveTargets(gpu.CUDA, release, f.Variant.Targets)
		if len(problems) == 0 && (!misfits.HasErrors() || f.Toolchain.Toolkit == gpu.HIP) {
			*f = trial
			return nil
		}
		if best == nil || len(problems) == 0 && len(bestProblems) > 0 {
			best, bestProblems = &trial, problems
		}
	}
	if best == nil {
		if len(bounds) == 0 {
			bounds = needs{{Name: parts[0].Name}}
		}
		return finding.List{unavailable(bounds, held, parts[0].Package+" or "+parts[0].NVIDIA[0]+"-X-Y", index)}
	}
	*f = *best
	return bestProblems
}

// doubts counts what speaks against a release.
func (o cudaOffer) doubts(n needs, index *archive.Index) int {
	release, _ := gpu.ParseRelease(o.release)
	count := len(gpu.CheckRelease(gpu.CUDA, release))
	if n.has(needCUDA) {
		count += 2 * len(checkGlibc(release, o.layout, index))
	}
	return count
}

// checkGlibc finds that nvcc cannot compile with the suite's C library.
func checkGlibc(cuda gpu.Release, layout gpu.Layout, index *archive.Index) finding.List {
	libc := index.Lookup("libc6")
	if layout != gpu.NVIDIALayout || len(libc) == 0 {
		return nil
	}
	glibc, _ := gpu.ParseRelease(leadingNumbers(libc[0].Version))
	return gpu.CheckGlibc(cuda, glibc)
}

func (f *Flavour) takeCUDA(offer cudaOffer, n needs, index *archive.Index) finding.List {
	f.Toolchain.Layout, f.NonFree = offer.layout, true
	var problems finding.List
	for i, part := range cudaParts(n) {
		f.Releases[part.Name] = offer.release
		added := offer.packages(part, n.on(needCUDA, needCUDART, needNVML), index)
		if len(added) == 0 {
			problems = append(problems, finding.Errorf("toolkit-unavailable",
				"the repositories hold no %s of CUDA %s", part.Name, offer.release))
			continue
		}
		if i == 0 && part.Name != needNVML {
			f.Core = added
		}
		if part.Name == needCUDA {
			var problem finding.List
			added, problem = f.withHostCompiler(added, index)
			problems = append(problems, problem...)
		}
		f.Added = slices.Concat(f.Added, added)
	}
	for _, library := range gpu.CUDA.Descriptor().Needs {
		if n.has(library.Name) && len(library.NVIDIA) == 0 {
			problems = append(problems, f.meetLibrary(library, n.on(library.Name), offer, index)...)
		}
	}
	return problems
}

// packages returns the relations that bring a part of this release, or none if the repositories lack it.
func (o cudaOffer) packages(part gpu.Need, bounds needs, index *archive.Index) relation.List {
	if o.layout == gpu.DebianLayout {
		for _, pkg := range index.Lookup(part.Package) {
			if upstreamRelease(pkg) == o.release {
				return dependOn(pkg, bounds, index)
			}
		}
		return nil
	}
	var names []string
	for i, stem := range part.NVIDIA {
		if name := stem + "-" + strings.ReplaceAll(o.release, ".", "-"); len(index.Lookup(name)) > 0 {
			names = append(names, name)
		} else if i == 0 {
			return nil
		}
	}
	return relation.Names(names...)
}

// withHostCompiler adds a C++ compiler that nvcc accepts, since a suite's default is usually too new.
func (f *Flavour) withHostCompiler(toolkit relation.List, index *archive.Index) (relation.List, finding.List) {
	release, _ := gpu.ParseRelease(f.Releases[needCUDA])
	accepted := gpu.HostCompilers(release)
	if first := toolkit[0][0]; first.Name == debianCUDA && first.Op != "=" {
		if compiler := pairedCompiler(index); compiler.Major > 0 && accepts(release, compiler) {
			f.Toolchain.HostCompiler = compiler
			return toolkit.Map(func(r relation.Relation) (relation.Relation, bool) {
				r.Name = debianCUDAGCC
				return r, true
			}), nil
		}
	}
	for _, compiler := range accepted {
		if len(index.Lookup(compiler.Package())) > 0 {
			f.Toolchain.HostCompiler = compiler
			return slices.Concat(toolkit, relation.Names(compiler.Package())), nil
		}
	}
	facts, known := gpu.LookUpCUDA(release)
	if !known { // which gets a warning of its own
		return toolkit, nil
	}
	return toolkit, finding.List{finding.Errorf("no-host-compiler",
		"CUDA %s needs g++ %d to %d or clang %d to %d, and the repositories hold none of them",
		release, facts.GCC.Oldest, facts.GCC.Newest, facts.Clang.Oldest, facts.Clang.Newest).
		Remedyf("use a newer CUDA release, or an older suite")}
}

// accepts reports whether the facts have nothing against a host compiler.
func accepts(cuda gpu.Release, compiler gpu.Compiler) bool {
	return !gpu.Known(gpu.CUDA, cuda) || slices.Contains(gpu.HostCompilers(cuda), compiler)
}

// pairedCompiler returns the compiler that nvidia-cuda-toolkit-gcc brings, if that package and compiler go with
// the toolkit that apt would choose.
func pairedCompiler(index *archive.Index) gpu.Compiler {
	pairs, toolkits := index.Lookup(debianCUDAGCC), index.Lookup(debianCUDA)
	if len(pairs) == 0 || len(toolkits) == 0 {
		return gpu.Compiler{}
	}
	depends := pairs[0].Depends.Relations()
	isOtherToolkit := func(r relation.Relation) bool { return r.Name == debianCUDA && !r.Allows(toolkits[0].Version) }
	if slices.ContainsFunc(depends, isOtherToolkit) {
		return gpu.Compiler{}
	}
	return cmp.Or(availableCompilers(depends, index)...)
}
