package scan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
)

// builtIn knows the macros of the toolchain and of the system, and a project's switches such as USE_CUDA.
func (p *pass) builtIn(name string, f *file) (meaning, bool) {
	t := p.toolchain
	onCUDA, onHIP := t.Toolkit != gpu.HIP, t.Toolkit != gpu.CUDA
	version := func(present bool, release gpu.Release, number int) (meaning, bool) {
		switch {
		case !present:
			return definedIf(false), true
		case release.IsZero():
			return definedByChance(certain), true
		}
		return definedAs(number), true
	}
	switch name {
	case "CUDA_VERSION", "CUDART_VERSION", "__CUDART_API_VERSION":
		return version(onCUDA, t.CUDA, 1000*t.CUDA.Major+10*t.CUDA.Minor)
	case "__CUDACC_VER_MAJOR__", "__CUDA_API_VER_MAJOR__":
		return version(onCUDA, t.CUDA, t.CUDA.Major)
	case "__CUDACC_VER_MINOR__", "__CUDA_API_VER_MINOR__":
		return version(onCUDA, t.CUDA, t.CUDA.Minor)
	case "__CUDACC_VER__", "__CUDACC_VER_BUILD__":
		return version(onCUDA, gpu.Release{}, 0)
	case "__CUDA_ARCH__":
		return version(p.arch > 0, t.CUDA, 10*p.arch)
	case "HIP_VERSION":
		return version(onHIP, t.HIP, 10_000_000*t.HIP.Major+100_000*t.HIP.Minor)
	case "HIP_VERSION_MAJOR", "ROCM_VERSION_MAJOR":
		return version(onHIP, t.HIP, t.HIP.Major)
	case "HIP_VERSION_MINOR", "ROCM_VERSION_MINOR":
		return version(onHIP, t.HIP, t.HIP.Minor)
	case "ROCM_VERSION": // not AMD's, but projects agree on it
		return version(onHIP, t.HIP, 10_000*t.HIP.Major+100*t.HIP.Minor)
	case "__CUDACC__", "__NVCC__":
		return compilerMacro(onCUDA, f), true
	case "__HIPCC__", "__HIP__":
		return compilerMacro(onHIP, f), true
	case "__HIP_DEVICE_COMPILE__":
		return definedByChance(min(boolean(onHIP).truth, maybe)), true
	case "__HIP_PLATFORM_AMD__", "__HIP_PLATFORM_HCC__":
		return definedIf(!onCUDA && (name != "__HIP_PLATFORM_HCC__" || t.HIP.Before(rocm6))), true
	case "__HIP_PLATFORM_NVIDIA__", "__HIP_PLATFORM_NVCC__":
		return definedIf(onCUDA && onHIP && (name != "__HIP_PLATFORM_NVCC__" || t.HIP.Before(rocm6))), true
	case "__linux__", "__unix__", "__GNUC__", "__has_include":
		return definedByChance(certain), true
	case "__cplusplus":
		return definedByChance(boolean(!f.hasExtension(".c")).truth), true
	case "_MSC_VER", "_WIN32", "_WIN64", "WIN32", "__APPLE__", "__CYGWIN__", "__MINGW32__", "__ANDROID__",
		"__HCC__", "__CUDACC_RTC__", "false":
		return definedIf(false), true
	case "true":
		return definedAs(1), true
	}
	if library, known := p.libraryMacro(name); known {
		return library, true
	}
	toolkit := switchedToolkit(name)
	return definedIf((toolkit == gpu.CUDA && onCUDA) || (toolkit == gpu.HIP && onHIP)), toolkit != ""
}

// libraryMacro knows the libraries' version macros, such as CUB_VERSION, and the macros that a release lacks.
// A release that was not read has the versions of the nearest one that was.
func (p *pass) libraryMacro(name string) (meaning, bool) {
	if len(p.project.definers[name]) > 0 { // the project has a copy of the library, or a fallback for the macro
		return meaning{}, false
	}
	for _, fact := range api.Facts()[name] {
		release := p.toolchain.Release(fact.Part.Toolkit)
		if fact.Kind == api.Version && !release.IsZero() && fact.In&(1<<fact.Part.Nearest(release)) != 0 {
			number, _ := strconv.Atoi(fact.Detail)
			return definedAs(number), true
		}
	}
	return definedIf(false), len(lacking(api.Name, name, p.toolchain)) > 0 && !p.project.configures(name)
}

// compilerMacro is a macro that the GPU compiler defines. Other sources may go to the host's compiler instead.
func compilerMacro(present bool, f *file) meaning {
	if present && !f.hasExtension(".cu", ".cuh", ".hip") {
		return definedByChance(likely)
	}
	return definedIf(present)
}

// switchedToolkit returns the toolkit that a name like FOO_HAVE_CUDA or USE_ROCM turns on.
func switchedToolkit(name string) gpu.Toolkit {
	words := strings.Split(strings.Trim(name, "_"), "_")
	last := len(words) - 1
	if last < 1 || slices.Contains(words, "NO") || slices.Contains(words, "NOT") ||
		!slices.Contains([]string{"USE", "HAVE", "HAS", "WITH", "ENABLE"}, words[last-1]) {
		return ""
	}
	switch words[last] {
	case "CUDA":
		return gpu.CUDA
	case "HIP", "ROCM":
		return gpu.HIP
	}
	return ""
}
