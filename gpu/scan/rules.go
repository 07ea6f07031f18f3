package scan

import (
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
)

// rule is a construct that some releases reject. TestRulesAgainstCompilers confirms each with the releases on both
// sides, except where a comment gives another source.
type rule struct {
	tag     string
	toolkit gpu.Toolkit // CUDA's rules also hold for HIP on NVIDIA, and so do HIP's
	gone    gpu.Release // the first release that rejects it, or
	came    gpu.Release // the first that accepts it
	words   string
	shape   shape
	owner   string // for a member, its struct
	count   int    // for a call, its number of arguments; for a device number, which argument it is
	minArch int    // it fails only for this CUDA target and later ones
	message string // after the word and the release; a default follows from gone and came
	remedy  string
}

// shape is how a word must stand for a rule to apply.
type shape int

const (
	anywhere        shape = iota
	called                // word(
	calledWith            // word( with count arguments
	calledOnDevice        // word( with a device number as argument count
	template              // word<...> name
	member                // x.word, where x is an owner
	header                // #include <word.h>
	platformTest          // in #if, or defined by the project
	constantContext       // in a statement that needs a constant
)

var (
	cuda9  = gpu.Release{Major: 9}
	cuda11 = gpu.Release{Major: 11}
	cuda12 = gpu.Release{Major: 12}
	cuda13 = gpu.Release{Major: 13}
	rocm6  = gpu.Release{Major: 6}
	rocm7  = gpu.Release{Major: 7}
)

const (
	useTextureObjects = "use texture and surface objects: cudaCreateTextureObject, cudaCreateSurfaceObject"
	useNewerToolkit   = "guard it with #if CUDA_VERSION, or build with a newer toolkit"
)

var rules = []rule{
	// These three are confirmed from 11.8 on. The older releases at which they began were not at hand.
	{tag: "cudacc-ver", toolkit: gpu.CUDA, gone: cuda9, words: "__CUDACC_VER__",
		message: "is a string, not a number, in",
		remedy:  "use __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__ and __CUDACC_VER_BUILD__"},
	{tag: "warp-intrinsic-without-sync", toolkit: gpu.CUDA, gone: cuda9, shape: called, minArch: 70,
		words:   "__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all",
		message: "does not compile for sm_70 and later in",
		remedy:  "use the _sync form, with a mask of the threads that take part"},
	{tag: "removed-member", toolkit: gpu.CUDA, gone: cuda11, shape: member, owner: "cudaPointerAttributes",
		words: "memoryType isManaged", remedy: "use the member type"},

	{tag: "texture-reference", toolkit: gpu.CUDA, gone: cuda12, shape: template, words: "texture surface",
		remedy: useTextureObjects},
	{tag: "texture-reference", toolkit: gpu.CUDA, gone: cuda12, remedy: useTextureObjects,
		words: "cudaBindTexture cudaBindTexture2D cudaBindTextureToArray cudaBindTextureToMipmappedArray cudaUnbindTexture " +
			"cudaBindSurfaceToArray cudaGetTextureReference cudaGetSurfaceReference cudaGetTextureAlignmentOffset"},
	{tag: "removed-name", toolkit: gpu.CUDA, gone: cuda12, words: "cudaDevicePropDontCare",
		remedy: "start from a zeroed cudaDeviceProp"},
	{tag: "removed-name", toolkit: gpu.CUDA, gone: cuda12, words: "CU_TARGET_COMPUTE_20 CU_TARGET_COMPUTE_21",
		remedy: "remove the case for these GPUs"},

	{tag: "removed-name", toolkit: gpu.CUDA, gone: cuda13, words: "cudaThreadSynchronize",
		remedy: "use cudaDeviceSynchronize"},
	{tag: "removed-name", toolkit: gpu.CUDA, gone: cuda13, words: "cudaThreadExit", remedy: "use cudaDeviceReset"},
	{tag: "removed-name", toolkit: gpu.CUDA, gone: cuda13, remedy: "use the function that has Device in place of Thread",
		words: "cudaThreadSetLimit cudaThreadGetLimit cudaThreadSetCacheConfig cudaThreadGetCacheConfig"},
	{tag: "removed-name", toolkit: gpu.CUDA, gone: cuda13, words: "cudaSetDoubleForDevice cudaSetDoubleForHost",
		remedy: "remove the call"},
	{tag: "removed-name", toolkit: gpu.CUDA, gone: cuda13,
		remedy: "launch on each device with cudaLaunchCooperativeKernel",
		words:  "cudaLaunchCooperativeKernelMultiDevice cudaDevAttrCooperativeMultiDeviceLaunch"},
	{tag: "removed-member", toolkit: gpu.CUDA, gone: cuda13, shape: member, owner: "cudaDeviceProp",
		remedy: "ask cudaDeviceGetAttribute for it",
		words: "clockRate memoryClockRate computeMode kernelExecTimeoutEnabled " +
			"singleToDoublePrecisionPerfRatio maxTexture1DLinear"},
	{tag: "removed-member", toolkit: gpu.CUDA, gone: cuda13, shape: member, owner: "cudaDeviceProp",
		words: "deviceOverlap", remedy: "use asyncEngineCount"},
	{tag: "removed-member", toolkit: gpu.CUDA, gone: cuda13, shape: member, owner: "cudaDeviceProp",
		words:  "cooperativeMultiDeviceLaunch",
		remedy: "launch on each device with cudaLaunchCooperativeKernel"},
	{tag: "changed-arguments", toolkit: gpu.CUDA, gone: cuda13, shape: calledWith, count: 3, words: "cuCtxCreate",
		message: "takes four arguments in", remedy: "under #if CUDA_VERSION >= 13000, pass NULL as the second"},
	{tag: "changed-arguments", toolkit: gpu.CUDA, gone: cuda13, shape: calledWith, count: 4,
		message: "also takes edge data in",
		words:   "cudaGraphAddDependencies cudaGraphRemoveDependencies cudaGraphGetEdges",
		remedy:  "under #if CUDART_VERSION >= 13000, pass NULL before the count"},
	{tag: "changed-arguments", toolkit: gpu.CUDA, gone: cuda13, shape: calledOnDevice, count: 3,
		words:   "cudaMemPrefetchAsync",
		message: "takes a cudaMemLocation and flags, not a device number, in",
		remedy:  "under #if CUDART_VERSION >= 13000, pass {cudaMemLocationTypeDevice, device}, 0"},
	{tag: "changed-arguments", toolkit: gpu.CUDA, gone: cuda13, shape: calledOnDevice, count: 4, words: "cudaMemAdvise",
		message: "takes a cudaMemLocation, not a device number, in",
		remedy:  "under #if CUDART_VERSION >= 13000, pass {cudaMemLocationTypeDevice, device}"},
	{tag: "removed-header", toolkit: gpu.CUDA, gone: cuda13, shape: header, remedy: "include cuda_runtime.h",
		words: "texture_fetch_functions surface_functions cuda_texture_types cuda_surface_types"},

	{tag: "needs-newer-toolkit", toolkit: gpu.CUDA, came: cuda12, shape: called, remedy: useNewerToolkit,
		words: "cudaStreamGetId cudaInitDevice cuLibraryLoadData cuLibraryLoadFromFile cuLibraryGetKernel " +
			"cuTensorMapEncodeTiled"},
	{tag: "needs-newer-toolkit", toolkit: gpu.CUDA, came: gpu.Release{Major: 12, Minor: 8}, shape: header,
		words: "cuda_fp4 cuda_fp6", remedy: useNewerToolkit},
	{tag: "changed-arguments", toolkit: gpu.CUDA, came: cuda13, shape: calledWith, count: 4, words: "cuCtxCreate",
		message: "takes three arguments in", remedy: "under #if CUDA_VERSION < 13000, leave out the second"},

	// Confirmed with 5.7 and 6.4. That the break came with 6.0 is from ROCm/pytorch pull request 1315 and ROCm issue 2728.
	{tag: "old-hip-platform-macro", toolkit: gpu.HIP, gone: rocm6, shape: platformTest, words: "__HIP_PLATFORM_HCC__",
		message: "is neither set nor read, so the other branch is silently taken, in", remedy: "use __HIP_PLATFORM_AMD__"},
	{tag: "old-hip-platform-macro", toolkit: gpu.HIP, gone: rocm6, shape: platformTest, words: "__HIP_PLATFORM_NVCC__",
		message: "is neither set nor read, so the other branch is silently taken, in",
		remedy:  "use __HIP_PLATFORM_NVIDIA__"},
	{tag: "removed-member", toolkit: gpu.HIP, gone: rocm6, shape: member, owner: "hipDeviceProp_t", words: "gcnArch",
		remedy: "use gcnArchName, which is a string"},
	{tag: "removed-member", toolkit: gpu.HIP, gone: rocm6, shape: member, owner: "hipPointerAttribute_t",
		words: "memoryType", remedy: "use the member type"},
	{tag: "removed-name", toolkit: gpu.HIP, gone: rocm6, remedy: "read it from hipGetDeviceProperties",
		words: "hipDeviceAttributeGcnArch hipDeviceAttributeGcnArchName hipDeviceAttributeArch " +
			"hipDeviceAttributeName hipDeviceAttributeUuid"},
	// From ROCm/apex pull request 231; Debian has no HIP 7 to confirm it with.
	{tag: "warp-size-not-constant", toolkit: gpu.HIP, gone: rocm7, shape: constantContext, words: "warpSize",
		message: "is not a compile-time constant in", remedy: "choose 32 or 64 by target, or size it at run time"},
}

// release returns the toolchain's release that the rule is about, and whether that release rejects the construct.
func (r *rule) release(t gpu.Toolchain) (gpu.Release, bool) {
	release := t.Release(r.toolkit)
	if r.gone.IsZero() {
		return release, !release.IsZero() && release.Before(r.came)
	}
	return release, !release.Before(r.gone)
}

// watchedWords are those that make a file worth parsing.
func watchedWords() map[string]bool {
	words := map[string]bool{}
	for _, r := range rules {
		for word := range strings.FieldsSeq(r.words + " " + r.owner) {
			words[word] = true
		}
	}
	return words
}
