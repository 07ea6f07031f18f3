package buildlog

import "strings"

// Cause is a usual reason for a GPU build to fail.
type Cause struct {
	Tag     string
	Meaning string
	Remedy  string
	signs   []string // any one of them in a line of the log shows the cause
}

var causes = []Cause{
	{
		"unsupported-target", "the build asks for a GPU target that this toolkit release does not have",
		"patch the target out of the build files, and set Targets in debian/variants",
		[]string{"Unsupported gpu architecture", "is not defined for option 'gpu-", "invalid target ID",
			"cannot find ROCm device library for gfx"},
	},
	{
		"unsupported-host-compiler", "nvcc was given a host compiler that it does not support",
		"pass -ccbin $(GPU_HOST_CXX) to nvcc in debian/rules",
		[]string{"unsupported GNU version", "unsupported clang version"},
	},
	{
		"ptx-for-several-targets", "nvcc writes a .ptx or .cubin file for one target only",
		"give nvcc one target there; with Targets in debian/variants, gpudeb chooses it",
		[]string{"is not allowed when compiling for multiple GPU",
			"is not allowed when compiling for a virtual compute architecture"},
	},
	{
		"unsupported-language-standard", "this release of nvcc does not know the C++ standard asked for",
		"lower the standard in a patch with Only-For, or ask for a later release in Toolkit",
		[]string{"is not defined for option 'std'"},
	},
	{
		"host-flags-for-nvcc", "nvcc was given an option of the host compiler, as dpkg-buildflags has",
		"pass such options with -Xcompiler, or add --forward-unknown-to-host-compiler",
		[]string{"Unknown option '-W", "Unknown option '-f"},
	},
	{
		"libdevice-not-found", "the build looks for libdevice in another layout than this toolkit's",
		"patch the search, or give it $(GPU_CUDA_LIBDEVICE) in debian/rules",
		[]string{"annot find libdevice", "libdevice not found", "Can't find libdevice"},
	},
	{
		"toolkit-not-found", "the build cannot find the toolkit's compiler",
		"set Toolkit in debian/variants, or give the build $(GPU_COMPILER) in debian/rules",
		[]string{"nvcc: not found", "nvcc: command not found", "nvcc: No such file", "hipcc: not found",
			"hipcc: command not found", "hipcc: No such file", "No CMAKE_CUDA_COMPILER could be found",
			"No CMAKE_HIP_COMPILER could be found"},
	},
	{
		"driver-library-not-found", "the build links with the NVIDIA driver's library, which a build system does not have",
		"link with the toolkit's stubs directory",
		[]string{"cannot find -lcuda:", "cannot find -lnvidia-ml"},
	},
	{
		"hip-platform-not-set", "HIP's headers need exactly one platform macro",
		"add $(GPU_CPPFLAGS) to the compiler's flags in debian/rules",
		[]string{"Must define exactly one of __HIP_PLATFORM"},
	},
	{
		"removed-api", "the source uses something that this toolkit release has removed",
		"to list each use with its remedy: gpudeb scan",
		[]string{"__CUDACC_VER__ is no longer supported", "texture is not a template", `"cudaDeviceProp" has no member`,
			"cudaDeviceProp’ has no member", "cudaDeviceProp' has no member", "cuCtxCreate_v4", "no member named 'gcnArch'",
			"without '.sync' is not supported", `"cudaThreadSynchronize" is undefined`},
	},
	{
		"lto-version-mismatch", "link-time optimisation mixes objects of nvcc's host compiler with the default compiler's",
		"add optimize=-lto to DEB_BUILD_MAINT_OPTIONS in debian/rules",
		[]string{"generated with LTO version"},
	},
	{
		"lto-of-device-code", "link-time optimisation merges the host code of several CUDA files, whose symbols clash",
		"add optimize=-lto to DEB_BUILD_MAINT_OPTIONS in debian/rules",
		[]string{"fatbinData' is already defined"},
	},
	{
		"too-much-device-code", "a program or library passes 2 GB, most likely by its device code",
		"build for fewer Targets, or compress the code with NVCC_APPEND_FLAGS += -Xfatbin=-compress-all",
		[]string{"relocation truncated to fit: R_X86_64_PC32", "relocation truncated to fit: R_X86_64_32",
			"relocation truncated to fit: R_AARCH64_PREL32", "relocation R_X86_64_PC32 out of range"},
	},
	{
		"glibc-too-new", "the headers of this CUDA release clash with those of the suite's C library",
		"use the suite's own toolkit, a later CUDA release, or an older suite",
		[]string{`that of previous function "cospi`, `that of previous function "sinpi`, `that of previous function "rsqrt`},
	},
	{
		"needs-a-gpu", "the build or its tests need a GPU, and a build has none",
		"set Targets in place of detection; to skip the tests, build with DEB_BUILD_OPTIONS=nocheck",
		[]string{"no CUDA-capable device is detected", "CUDA driver version is insufficient", "hipErrorNoDevice",
			"no ROCm-capable device", "CL_PLATFORM_NOT_FOUND_KHR", "libcuda.so.1: cannot open shared object",
			`is set to "native", but no`},
	},
	{
		"out-of-memory", "a compiler was killed, most likely for lack of memory",
		"build with DEB_BUILD_OPTIONS=parallel=1, or with fewer Targets",
		[]string{"Killed signal terminated program", "died due to signal 9", "virtual memory exhausted"},
	},
	{
		"out-of-disk", "the disk is full", "to free space: gpudeb cache prune",
		[]string{"No space left on device"},
	},
	{
		"needs-the-network", "the build tries to download something, and a build has no network",
		"add what it fetches to Build-Depends or to the source",
		[]string{"Could not resolve host", "Temporary failure in name resolution", "Network is unreachable"},
	},
}

func recognise(line string) *Cause {
	for i := range causes {
		for _, sign := range causes[i].signs {
			if strings.Contains(line, sign) {
				cause := causes[i]
				return &cause
			}
		}
	}
	return nil
}
