package gpu

// This file is the table of facts. Each row names its evidence:
//
//	nvcc     seen in that release's own nvcc; what "make facts" reads there is in nvcc_generated.go, and not here
//	Debian   README.Debian and the changelog of Debian's nvidia-cuda-toolkit 12.4.1-2
//	Spack    build_systems/cuda.py and packages/cudnn/package.py of spack-packages
//	libs     seen in Debian's rocm-device-libs for HIP 5.2.3, 5.7.1, 6.4.3 and 7.2.4
//	LLVM     the processor tables of LLVM's "User Guide for AMDGPU Backend"
//
// Drivers are those that NVIDIA's CUDA 13.2 release notes pair with each first general release on x86-64.
// cuDNN majors come from NVIDIA's cuDNN support matrices and Spack. The oldest compilers come from Debian and Spack.
// Default targets were seen from 11.8 on; before that they are unconfirmed.

// CUDAFacts is what one CUDA release needs.
type CUDAFacts struct {
	Release       Release
	GCC, Clang    Span   // the host compilers that nvcc accepts
	Driver        string // the Linux driver that came with it, if that is known
	CuDNN         Span   // the cuDNN majors built for it
	DefaultTarget string // what nvcc compiles for when it is given no target
	Evidence      string
}

// Span is a range of major versions, ends included.
type Span struct{ Oldest, Newest int }

// Has reports whether major is in the span.
func (s Span) Has(major int) bool { return s.Oldest <= major && major <= s.Newest }

var cudaReleases = withReadCompilers([]CUDAFacts{
	{Release{8, 0}, Span{5, 5}, Span{3, 3}, "367.48", Span{5, 7}, "sm_20", "Debian"},
	{Release{9, 0}, Span{5, 6}, Span{3, 3}, "384.81", Span{7, 7}, "sm_30", "Debian, Spack"},
	{Release{9, 1}, Span{5, 6}, Span{3, 4}, "390.46", Span{7, 7}, "sm_30", "Debian, Spack"},
	{Release{9, 2}, Span{5, 7}, Span{3, 5}, "396.26", Span{7, 7}, "sm_30", "Debian, Spack"},
	{Release{10, 0}, Span{5, 7}, Span{3, 6}, "410.48", Span{7, 7}, "sm_30", "Debian, Spack"},
	{Release{10, 1}, Span{5, 8}, Span{3, 8}, "418.39", Span{7, 8}, "sm_30", "Debian"},
	{Release{10, 2}, Span{5, 8}, Span{3, 8}, "440.33", Span{7, 8}, "sm_30", "Debian, Spack"},
	{Release{11, 0}, Span{5, 9}, Span{6, 9}, "450.51.05", Span{8, 8}, "sm_52", "Debian, Spack"},
	{Release{11, 1}, Span{5, 10}, Span{6, 10}, "455.23", Span{8, 8}, "sm_52", "Debian"},
	{Release{11, 2}, Span{5, 10}, Span{6, 11}, "460.27.03", Span{8, 8}, "sm_52", "Debian"},
	{Release{11, 3}, Span{5, 10}, Span{6, 11}, "465.19.01", Span{8, 8}, "sm_52", "Debian"},
	// 11.4.1 and 11.5 let gcc 11 in, but fail on the standard headers of 11.2 and later (Debian bug 1006962).
	{Release{11, 4}, Span{6, 10}, Span{6, 11}, "470.42.01", Span{8, 8}, "sm_52", "Debian"},
	{Release{11, 5}, Span{6, 10}, Span{6, 12}, "495.29.05", Span{8, 8}, "sm_52", "Debian, Spack"},
	{Release{11, 6}, Span{6, 11}, Span{6, 12}, "510.39.01", Span{8, 8}, "sm_52", "Debian"},
	{Release{11, 7}, Span{6, 11}, Span{6, 13}, "515.43.04", Span{8, 8}, "sm_52", "Debian, Spack"},
	{Release{11, 8}, Span{6, asRead}, Span{6, asRead}, "520.61.05", Span{8, 9}, "sm_52", "Debian, Spack"},
	{Release{12, 0}, Span{6, asRead}, Span{6, asRead}, "525.60.13", Span{8, 9}, "sm_52", "nvcc"},
	{Release{12, 1}, Span{6, asRead}, Span{6, asRead}, "530.30.02", Span{8, 9}, "sm_52", "nvcc"},
	// The nvcc that was read is 12.2.2, which also takes clang 16.
	{Release{12, 2}, Span{6, asRead}, Span{7, 15}, "535.54.03", Span{8, 9}, "sm_52", "nvcc"},
	{Release{12, 3}, Span{6, 12}, Span{7, 16}, "545.23.06", Span{8, 9}, "sm_52", "Debian, Spack"},
	{Release{12, 4}, Span{6, asRead}, Span{7, asRead}, "550.54.14", Span{8, 9}, "sm_52", "nvcc"},
	{Release{12, 5}, Span{6, 13}, Span{7, 17}, "555.42.02", Span{8, 9}, "sm_52", "Debian, Spack"},
	{Release{12, 6}, Span{6, asRead}, Span{7, asRead}, "560.28.03", Span{8, 9}, "sm_52", "nvcc"},
	{Release{12, 8}, Span{6, asRead}, Span{7, asRead}, "570.26", Span{8, 9}, "sm_52", "nvcc"},
	{Release{12, 9}, Span{6, asRead}, Span{7, asRead}, "575.51.03", Span{8, 9}, "sm_52", "nvcc"},
	{Release{13, 0}, Span{6, asRead}, Span{7, asRead}, "580.65.06", Span{9, 9}, "sm_75", "nvcc"},
	{Release{13, 1}, Span{6, asRead}, Span{7, asRead}, "590.44.01", Span{9, 9}, "sm_75", "nvcc"},
	{Release{13, 2}, Span{6, asRead}, Span{7, asRead}, "595.45.04", Span{9, 9}, "sm_75", "nvcc"},
	{Release{13, 3}, Span{6, 15}, Span{7, 21}, "610.43.02", Span{9, 9}, "sm_75", "Spack; NVIDIA's cuda-compat-13-3"},
	{Release{13, 4}, Span{6, 16}, Span{7, 22}, "", Span{9, 9}, "sm_75", "FLAMEGPU2 issue 1413, from the release notes"},
})

var rocmReleases = []Release{
	{5, 0}, {5, 1}, {5, 2}, {5, 3}, {5, 4}, {5, 5}, {5, 6}, {5, 7}, {6, 0}, {6, 1}, {6, 2}, {6, 3}, {6, 4}, {7, 0},
	{7, 1}, {7, 2},
}

// openCLReleases are the values of CL_TARGET_OPENCL_VERSION in Khronos's CL/cl_version.h.
var openCLReleases = []Release{{1, 0}, {1, 1}, {1, 2}, {2, 0}, {2, 1}, {2, 2}, {3, 0}}

// The releases at which a toolkit changed its ways.
var (
	singleLibdeviceSince = Release{9, 0} // before it, one libdevice.compute_NN.10.bc per generation
	vendorMacrosSince    = Release{4, 1} // __HIP_PLATFORM_AMD__ and _NVIDIA__; only confirmed from 5.2 on
)

// targetRow is some targets that came and went together.
type targetRow struct {
	names       string
	absent      Release // the newest release known to lack them, where the releases between it and first are unchecked
	first, last Release // a zero last means that the newest known release has them
	evidence    string
}

// cudaTargets has rows only for what came before the oldest nvcc that was read, or after the newest.
var cudaTargets = withReadTargets([]targetRow{
	{names: "sm_20 sm_21", first: Release{8, 0}, last: Release{8, 0}, evidence: "Spack"},
	{names: "sm_30 sm_32", first: Release{8, 0}, last: Release{10, 2}, evidence: "Spack"},
	{names: "sm_35 sm_37 sm_50 sm_52 sm_53 sm_60 sm_61 sm_62", first: Release{8, 0}, evidence: "Spack"},
	{names: "sm_70 sm_72", first: Release{9, 0}, evidence: "Spack"},
	{names: "sm_75", first: Release{10, 0}, evidence: "Spack"},
	{names: "sm_80", first: Release{11, 0}, evidence: "Spack"},
	{names: "sm_86", first: Release{11, 1}, evidence: "Spack"},
	{names: "sm_87", first: Release{11, 4}, evidence: "Spack"},
	{names: "sm_107 sm_107a sm_107f", first: Release{13, 4}, evidence: "LLVM pull request 211677"},
})

var rocmTargets = []targetRow{
	{names: "gfx600 gfx601 gfx602 gfx700 gfx701 gfx702 gfx703 gfx704 gfx705 gfx801 gfx802 gfx803 gfx805 gfx810 " +
		"gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx1010 gfx1011 gfx1012 gfx1013 " +
		"gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035", first: Release{5, 0}, evidence: "libs, LLVM"},
	{names: "gfx1036", absent: Release{4, 5}, first: Release{5, 2}, evidence: "libs"},
	// ROCm 6.4 still has device libraries for these two, but Debian builds it with clang 21, which has dropped them.
	{names: "gfx940", absent: Release{4, 5}, first: Release{5, 2}, last: Release{6, 3}, evidence: "libs, LLVM"},
	{names: "gfx941", absent: Release{5, 2}, first: Release{5, 7}, last: Release{6, 3}, evidence: "libs, LLVM"},
	{names: "gfx942 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151",
		absent: Release{5, 2}, first: Release{5, 7}, evidence: "libs"},
	{names: "gfx950 gfx1152 gfx1153 gfx1200 gfx1201 gfx9-generic gfx9-4-generic gfx10-1-generic gfx10-3-generic " +
		"gfx11-generic gfx12-generic", absent: Release{5, 7}, first: Release{6, 4}, evidence: "libs"},
	{names: "gfx1250 gfx1251", absent: Release{6, 4}, first: Release{7, 2}, evidence: "libs"},
}

// rocmMajorTargets is what all-major means for ROCm: the widest list of Debian's pkg-rocm-tools 0.9.8.
const rocmMajorTargets = "gfx803 gfx900 gfx906 gfx908 gfx90a gfx942 " +
	"gfx1010 gfx1030 gfx1100 gfx1101 gfx1102 gfx1151 gfx1200 gfx1201"

// genericTargets gives the GPUs that run each of AMD's generic targets (LLVM).
var genericTargets = map[string]string{
	"gfx9-generic":    "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c",
	"gfx9-4-generic":  "gfx940 gfx941 gfx942 gfx950",
	"gfx10-1-generic": "gfx1010 gfx1011 gfx1012 gfx1013",
	"gfx10-3-generic": "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036",
	"gfx11-generic":   "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153",
	"gfx12-generic":   "gfx1200 gfx1201",
}

// amdFeatures gives the GPUs that have each feature (LLVM).
var amdFeatures = map[string]string{
	"xnack": "gfx801 gfx810 gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx940 gfx941 gfx942 gfx950 " +
		"gfx1010 gfx1011 gfx1012 gfx1013 gfx1250 gfx1251 gfx9-generic gfx9-4-generic gfx10-1-generic",
	"sramecc": "gfx906 gfx908 gfx90a gfx940 gfx941 gfx942 gfx950 gfx1250 gfx1251 gfx9-4-generic",
}

// glibcClashes has the functions that glibc came to declare otherwise than NVIDIA's headers. The first was seen with
// nvcc 12.9 on Debian 13, and the second is from llama.cpp's issue 19100.
var glibcClashes = []struct {
	glibc, fixed Release
	function     string
	confirmed    bool
}{{Release{2, 41}, Release{13, 0}, "cospi", true}, {Release{2, 42}, Release{13, 2}, "rsqrt", false}}

// tegraChips share machine code with no other GPU (CUDA C++ Programming Guide, "Binary Compatibility").
var tegraChips = []int{32, 53, 62, 72, 87, 101, 110}

// ptxVersions gives the CUDA release that writes each version of PTX, from CCCL's ptx_isa.h and from nvcc.
// Versions that two releases share, such as 8.5, are left out.
var ptxVersions = map[Release]Release{
	{7, 0}: {11, 0}, {7, 1}: {11, 1}, {7, 2}: {11, 2}, {7, 3}: {11, 3}, {7, 4}: {11, 4}, {7, 5}: {11, 5},
	{7, 6}: {11, 6}, {7, 7}: {11, 7}, {7, 8}: {11, 8}, {8, 0}: {12, 0}, {8, 1}: {12, 1}, {8, 2}: {12, 2},
	{8, 3}: {12, 3}, {8, 4}: {12, 4}, {8, 7}: {12, 8}, {8, 8}: {12, 9}, {9, 0}: {13, 0}, {9, 1}: {13, 1},
	{9, 2}: {13, 2}, {9, 3}: {13, 3}, {9, 4}: {13, 4},
}
