package gpu

import (
	"fmt"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
)

// Releases lists the known releases of CUDA, HIP or OpenCL, from old to new.
func Releases(toolkit Toolkit) []Release {
	switch toolkit {
	case CUDA:
		releases := make([]Release, len(cudaReleases))
		for i, facts := range cudaReleases {
			releases[i] = facts.Release
		}
		return releases
	case HIP, HIPNVIDIA:
		return slices.Clone(rocmReleases)
	case OpenCL:
		return slices.Clone(openCLReleases)
	}
	return nil
}

// Known reports whether the table of facts holds the release.
func Known(toolkit Toolkit, release Release) bool { return slices.Contains(Releases(toolkit), release) }

// LookUpCUDA returns what is known of a CUDA release.
func LookUpCUDA(release Release) (facts CUDAFacts, known bool) {
	at := slices.IndexFunc(cudaReleases, func(facts CUDAFacts) bool { return facts.Release == release })
	if at < 0 {
		return CUDAFacts{}, false
	}
	return cudaReleases[at], true
}

// CheckRelease warns of a release that the table of facts does not hold. No other check guesses about such a release.
func CheckRelease(toolkit Toolkit, release Release) finding.List {
	releases := Releases(toolkit)
	if len(releases) == 0 || slices.Contains(releases, release) {
		return nil
	}
	return finding.List{finding.Warnf(finding.TagUnknownToolkitRelease,
		"%s %s is unknown to this gpudeb, which knows %s to %s, so what is new in it is not checked",
		toolkit.Title(), release, releases[0], releases[len(releases)-1])}
}

// Compiler is a host compiler for nvcc. The zero Compiler means that nvcc chooses.
type Compiler struct {
	Family string `json:"family"` // GCC or Clang
	Major  int    `json:"major"`
}

// The families of host compilers.
const (
	GCC   = "gcc"
	Clang = "clang"
)

// String gives the C compiler's name in Debian, such as "gcc-13", or "" for the zero Compiler.
func (c Compiler) String() string {
	if c.Family == "" {
		return ""
	}
	return fmt.Sprintf("%s-%d", c.Family, c.Major)
}

// CXX gives the C++ compiler's name in Debian, such as "g++-13".
func (c Compiler) CXX() string {
	switch c.Family {
	case GCC:
		return fmt.Sprintf("g++-%d", c.Major)
	case Clang:
		return fmt.Sprintf("clang++-%d", c.Major)
	}
	return ""
}

// Package gives the Debian package that brings both the C and the C++ compiler.
func (c Compiler) Package() string {
	if c.Family == GCC {
		return c.CXX()
	}
	return c.String()
}

// HostCompilers lists what a CUDA release accepts, best first: gcc from new to old, then clang likewise.
// It is empty for an unknown release.
func HostCompilers(cuda Release) []Compiler {
	facts, known := LookUpCUDA(cuda)
	if !known {
		return nil
	}
	var compilers []Compiler
	for major := facts.GCC.Newest; major >= facts.GCC.Oldest; major-- {
		compilers = append(compilers, Compiler{GCC, major})
	}
	for major := facts.Clang.Newest; major >= facts.Clang.Oldest; major-- {
		compilers = append(compilers, Compiler{Clang, major})
	}
	return compilers
}

// CheckHostCompiler refuses a host compiler that a CUDA release does not accept.
func CheckHostCompiler(cuda Release, compiler Compiler) finding.List {
	facts, known := LookUpCUDA(cuda)
	if !known || compiler.Family == "" || slices.Contains(HostCompilers(cuda), compiler) {
		return nil
	}
	problem := finding.Errorf("host-compiler-unsupported", "CUDA %s does not accept %s: it takes gcc %d to %d and clang %d to %d",
		cuda, compiler, facts.GCC.Oldest, facts.GCC.Newest, facts.Clang.Oldest, facts.Clang.Newest)
	remedy := "build with " + HostCompilers(cuda)[0].Package()
	for _, later := range cudaReleases {
		if cuda.Before(later.Release) && slices.Contains(HostCompilers(later.Release), compiler) {
			return finding.List{problem.Remedyf("%s, or with CUDA %s or later", remedy, later.Release)}
		}
	}
	return finding.List{problem.Remedyf("%s", remedy)}
}

// CheckCuDNN refuses a cuDNN whose major version was never built for a CUDA release.
func CheckCuDNN(cuda, cudnn Release) finding.List {
	facts, known := LookUpCUDA(cuda)
	newestKnown := cudaReleases[len(cudaReleases)-1].CuDNN.Newest
	if !known || cudnn.IsZero() || cudnn.Major > newestKnown || facts.CuDNN.Has(cudnn.Major) {
		return nil
	}
	return finding.List{finding.Errorf("cudnn-unsupported", "cuDNN %d does not work with CUDA %s", cudnn.Major, cuda).
		Remedyf("use cuDNN %d", facts.CuDNN.Newest)}
}

// LibdeviceFile names the file by which a CUDA release's libdevice directory is recognised.
func LibdeviceFile(cuda Release) string {
	if cuda.Before(singleLibdeviceSince) {
		return "libdevice.compute_20.10.bc"
	}
	return "libdevice.10.bc"
}

// HIPPlatform returns the value of $HIP_PLATFORM and the one platform macro, as a HIP release spells them.
func HIPPlatform(toolkit Toolkit, hip Release) (platform, macro string) {
	old := !hip.IsZero() && hip.Before(vendorMacrosSince)
	switch {
	case toolkit == HIP && old:
		return "hcc", "__HIP_PLATFORM_HCC__"
	case toolkit == HIP:
		return "amd", "__HIP_PLATFORM_AMD__"
	case toolkit == HIPNVIDIA && old:
		return "nvcc", "__HIP_PLATFORM_NVCC__"
	case toolkit == HIPNVIDIA:
		return "nvidia", "__HIP_PLATFORM_NVIDIA__"
	}
	return "", ""
}

// CUDAOfPTX returns the one CUDA release whose nvcc writes a version of PTX, or the zero Release.
func CUDAOfPTX(version Release) Release {
	for _, row := range ptxVersions {
		if row.ptx == version {
			return row.cuda
		}
	}
	return Release{}
}

// CUDAOfDriver returns the newest known CUDA release whose driver is of the given version's branch or an older one.
func CUDAOfDriver(version string) Release {
	branch, _ := leadingNumber(version)
	var newest Release
	for _, facts := range cudaReleases {
		if needed, _ := leadingNumber(facts.Driver); needed <= branch {
			newest = facts.Release
		}
	}
	return newest
}
