package control

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
)

// The packages by which Debian and Ubuntu ship the toolkits.
const (
	debianCUDA    = "nvidia-cuda-toolkit"
	debianCUDAGCC = "nvidia-cuda-toolkit-gcc" // the toolkit, a g++ that fits it, and the links cuda-gcc and cuda-g++
	debianCUDART  = "nvidia-cuda-dev"
	debianNVML    = "libnvidia-ml-dev"
	debianCuDNN   = "nvidia-cudnn"
	hipCompiler   = "hipcc"
	hipHeaders    = "libamdhip64-dev" // its version is HIP's release; hipcc's may be a later one
	openCLLoader  = "ocl-icd-opencl-dev"
	openCLHeaders = "opencl-c-headers"
)

// needs is the relations of a Toolkit field, with each choice between alternatives made.
type needs []relation.Relation

// on returns the needs with one of the given names.
func (n needs) on(names ...string) needs {
	return slices.DeleteFunc(slices.Clone(n), func(need relation.Relation) bool { return !slices.Contains(names, need.Name) })
}

func (n needs) has(names ...string) bool { return len(n.on(names...)) > 0 }

func (n needs) allow(release string) bool {
	return !slices.ContainsFunc(n, func(need relation.Relation) bool { return !allows(need, release) })
}

func (n needs) String() string {
	return strings.ReplaceAll(relation.Alternatives(n).String(), " | ", ", ")
}

// toolkit is the first that compiles code, or else the one whose libraries are needed.
func (n needs) toolkit() gpu.Toolkit {
	switch compilers := n.on(needCUDA, needHIP, needHIPNVIDIA); {
	case n.has(needHIPNVIDIA):
		return gpu.HIPNVIDIA
	case len(compilers) > 0:
		return gpu.Toolkit(compilers[0].Name)
	case n.has(cudaFamily()...):
		return gpu.CUDA
	case n.has(needOpenCL):
		return gpu.OpenCL
	}
	return ""
}

// meetNeeds turns the variant's Toolkit field into packages of index. Of alternatives it takes the first that can be met.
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
	var problems finding.List
	if n.has(cudaFamily()...) {
		problems = f.meetCUDA(n, index)
	}
	if hip := n.on(needHIP, needHIPNVIDIA); len(hip) > 0 {
		if n.has(needHIP) {
			f.Added, f.Core = append(f.Added, relation.Names(hipCompiler)...), append(f.Core, relation.Names(hipCompiler)...)
		}
		problems = append(problems, f.meetWith(hipHeaders, hip, index)...)
		if release := f.release(needHIPNVIDIA); release.Major >= 6 { // seen in 6.4.3; 5.7.1 has them
			problems = append(problems, finding.Warnf("hip-nvidia-headers", "Debian's %s %s may lack hip/nvidia_detail, which HIP on NVIDIA needs", hipHeaders, release).
				Remedyf("if the build fails there, use a suite with HIP 5"))
		}
	}
	if openCL := n.on(needOpenCL); len(openCL) > 0 {
		f.Added = append(f.Added, relation.Alternatives{{Name: openCLLoader}, {Name: "opencl-dev"}})
		problems = append(problems, f.meetWith(openCLHeaders, openCL, index)...)
		f.Added = slices.DeleteFunc(f.Added, func(a relation.Alternatives) bool { return a.String() == openCLHeaders }) // the loader brings it
	}
	return problems
}

// meetWith meets needs with the one package whose version tells their release.
func (f *Flavour) meetWith(name string, n needs, index *archive.Index) finding.List {
	var held []string
	for _, pkg := range index.Lookup(name) {
		release := upstreamRelease(pkg)
		if !n.allow(release) {
			held = append(held, release)
			continue
		}
		for _, need := range n {
			f.Releases[need.Name] = release
		}
		f.Added = append(f.Added, dependOn(pkg, n, index)...)
		return nil
	}
	return finding.List{unavailable(n, held, name, index)}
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

// pin returns exact relations on pkg and on the packages that must have its version, as NVIDIA's install guides write them.
func pin(pkg *archive.Package) relation.List {
	list := relation.List{{{Name: pkg.Name, Op: "=", Version: pkg.Version}}}
	for _, either := range pkg.Depends {
		if len(either) == 1 && either[0].Op == "=" && either[0].Version == pkg.Version {
			list = append(list, either)
		}
	}
	return list
}

// upstreamRelease reads a package's release from its version. Debian's CUDA packages are versioned
// COMPONENT~RELEASE, as 12.4.131~12.4.1-2, where the component's first two numbers are the release's.
func upstreamRelease(pkg *archive.Package) string {
	own := leadingNumbers(pkg.Version)
	upstream, _, _ := strings.Cut(pkg.Version, "-")
	_, after, _ := strings.Cut(upstream, "~")
	first, _ := gpu.ParseRelease(own)
	if second, err := gpu.ParseRelease(after); err == nil && second == first {
		return leadingNumbers(after)
	}
	return own
}

// unavailable explains that no package meets the needs. held is the releases that there are.
func unavailable(n needs, held []string, packages string, index *archive.Index) finding.Finding {
	if len(held) == 0 {
		return finding.Errorf("toolkit-unavailable", "%s is not available: the repositories hold no %s for %s", n, packages, index.Arch()).
			Remedyf("add a repository that has it with --extra-repository")
	}
	slices.SortFunc(held, relation.CompareVersions)
	return finding.Errorf("toolkit-unavailable", "%s is not available: the repositories hold only %s", n, strings.Join(slices.Compact(held), ", ")).
		Remedyf("change the bound, or add a repository that has it with --extra-repository")
}
