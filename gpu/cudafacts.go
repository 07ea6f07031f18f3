package gpu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

func knownCUDAReleases() []Release {
	return lists.Map(cudaReleases, func(facts CUDAFacts) Release { return facts.Release })
}

// LookUpCUDA returns what is known of a CUDA release.
func LookUpCUDA(release Release) (facts CUDAFacts, known bool) {
	at := slices.IndexFunc(cudaReleases, func(facts CUDAFacts) bool { return facts.Release == release })
	if at < 0 {
		return CUDAFacts{}, false
	}
	return cudaReleases[at], true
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
	return strings.NewReplacer(GCC, "g++", Clang, "clang++").Replace(c.String())
}

// Package gives the Debian package that brings both the C and the C++ compiler.
func (c Compiler) Package() string {
	if c.Family == GCC {
		return c.CXX()
	}
	return c.String()
}

// HostCompilers lists what a CUDA release accepts, best first: gcc from new to old, then clang likewise.
// An unknown release is taken to accept what the last known one before it does.
func HostCompilers(cuda Release) []Compiler {
	facts, known := LookUpCUDA(lastUpTo(knownCUDAReleases(), cuda))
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

// debianFindsCompiler reports whether Debian's nvcc, left alone, runs a compiler as good as this one. It takes the
// newest installed gcc that NVIDIA lets in, which for 11.4 and 11.5 is one that does not work.
func debianFindsCompiler(cuda Release, compiler Compiler) bool {
	return compiler.Family == GCC && cuda != Release{11, 4} && cuda != Release{11, 5}
}

// CheckGlibc finds that NVIDIA's own headers of a release clash with a version of the C library.
// Distributions patch theirs.
func CheckGlibc(cuda, glibc Release) finding.List {
	for _, row := range glibcClashes {
		if cuda.Before(row.fixed) && !glibc.Before(row.glibc) {
			problem := finding.Errorf("glibc-too-new", "NVIDIA's CUDA %s compiles nothing with glibc %s: both declare %s",
				cuda, glibc, row.function).
				Remedyf("use CUDA %s or later, the suite's own toolkit, or an older suite", row.fixed)
			if !row.confirmed {
				problem.Severity, problem.Message = finding.Warning, "unless it is patched, "+problem.Message
			}
			return finding.List{problem}
		}
	}
	return nil
}

// checkHostCompiler refuses a host compiler that a CUDA release does not accept.
func checkHostCompiler(cuda Release, compiler Compiler) finding.List {
	facts, known := LookUpCUDA(cuda)
	if !known || compiler.Family == "" || slices.Contains(HostCompilers(cuda), compiler) {
		return nil
	}
	problem := finding.Errorf("host-compiler-unsupported",
		"CUDA %s does not accept %s: it takes gcc %d to %d and clang %d to %d",
		cuda, compiler, facts.GCC.Oldest, facts.GCC.Newest, facts.Clang.Oldest, facts.Clang.Newest)
	remedy := "build with " + HostCompilers(cuda)[0].Package()
	for _, later := range cudaReleases {
		if cuda.Before(later.Release) && slices.Contains(HostCompilers(later.Release), compiler) {
			return finding.List{problem.Remedyf("%s, or with CUDA %s or later", remedy, later.Release)}
		}
	}
	return finding.List{problem.Remedyf("%s", remedy)}
}

// checkCuDNN refuses a cuDNN whose major version was never built for a CUDA release.
func checkCuDNN(cuda, cudnn Release) finding.List {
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

// CUDAOfPTX returns the one CUDA release whose nvcc writes a version of PTX, or the zero Release.
func CUDAOfPTX(version Release) Release { return ptxVersions[version] }

// CUDAOfDriver returns the newest known CUDA release whose driver is of the given version's branch or an older one.
func CUDAOfDriver(version string) Release {
	branch, _ := leadingNumber(version)
	var newest Release
	for _, facts := range cudaReleases {
		if needed, _ := leadingNumber(facts.Driver); needed > 0 && needed <= branch {
			newest = facts.Release
		}
	}
	return newest
}
