package gpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// setting is a variable. A format writes it only if it has a value.
type setting struct {
	name  string
	words []string
	list  bool // CMake and templates get a list, and the other formats words with spaces between
	merge mergeRule
}

// mergeRule says what becomes of a value that the environment holds already.
type mergeRule int

const (
	replace    mergeRule = iota
	addWords             // ours come after the words that are there
	searchPath           // our directory comes first
)

func text(name, value string) setting {
	if value == "" {
		return setting{name: name}
	}
	return setting{name: name, words: []string{value}}
}

func list(name string, words ...string) setting { return setting{name: name, words: words, list: true} }

func added(name string, words ...string) setting {
	return setting{name: name, words: words, merge: addWords}
}

func (s setting) value() string { return strings.Join(s.words, " ") }

func withValues(settings ...[]setting) []setting {
	return slices.DeleteFunc(slices.Concat(settings...), func(s setting) bool { return s.value() == "" })
}

// under joins a directory and a name, if there are both.
func under(dir, name string) string {
	if dir == "" || name == "" {
		return ""
	}
	return dir + "/" + name
}

// PackageVariable names the variable that holds a binary package's name in a cell: GPU_PACKAGE_LIBFOO_DEV for libfoo-dev.
func PackageVariable(name string) string {
	return "GPU_PACKAGE_" + strings.Map(func(r rune) rune {
		switch {
		case 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
			return r
		case r == '+':
			return 'X'
		}
		return '_'
	}, strings.ToUpper(name))
}

// description is our own variables, which say what the toolchain is.
func (t Toolchain) description() []setting {
	_, release := t.Compiles()
	platform, macro := HIPPlatform(t.Toolkit, t.HIP)
	settings := []setting{
		text("GPU_VARIANT", t.Variant),
		text("GPU_TOOLKIT", cmp.Or(string(t.Toolkit), "none")),
		text("GPU_TOOLKIT_VERSION", release.String()),
		list("GPU_TARGETS", t.Targets...),
		text("GPU_COMPILER", t.compiler()),
		list("GPU_TARGET_FLAGS", t.targetFlags()...),
		list("GPU_CPPFLAGS", t.preprocessorFlags()...),
		list("GPU_LIBS", t.libraries()...),
		text("GPU_HOST_CC", under("/usr/bin", t.HostCompiler.String())),
		text("GPU_HOST_CXX", under("/usr/bin", t.HostCompiler.CXX())),
		text("GPU_CUDA_VERSION", t.CUDA.String()),
		text("GPU_CUDA_ROOT", t.cudaRoot()),
		text("GPU_CUDA_LIBDEVICE", t.libdevice()),
		list("GPU_CUDA_CAPABILITIES", t.capabilities()...),
		text("GPU_CUDNN_VERSION", t.CuDNN.String()),
		text("GPU_NCCL_VERSION", t.NCCL.String()),
		text("GPU_TENSORRT_VERSION", t.TensorRT.String()),
		text("GPU_HIP_VERSION", t.HIP.String()),
		text("GPU_HIP_ROOT", t.hipRoot()),
		text("GPU_HIP_PLATFORM", platform),
		text("GPU_HIP_PLATFORM_MACRO", macro),
		text("GPU_OPENCL_VERSION", t.OpenCL.String()),
	}
	for _, name := range slices.Sorted(maps.Keys(t.Packages)) {
		settings = append(settings, text(PackageVariable(name), t.Packages[name]))
	}
	return settings
}

// environment is the variables that dpkg, nvcc, hipcc and CMake read by themselves.
func (t Toolchain) environment() []setting {
	platform, _ := HIPPlatform(t.Toolkit, t.HIP)
	hostCXX := under("/usr/bin", t.HostCompiler.CXX())
	settings := []setting{added("DEB_BUILD_PROFILES", t.Profile), text("HIP_PLATFORM", platform)}
	switch toolkit, _ := t.Compiles(); toolkit {
	case CUDA:
		settings = append(settings, added("NVCC_APPEND_FLAGS", t.appendedNVCCFlags()...),
			text("CUDAARCHS", strings.Join(t.cmakeArchitectures(), ";")), text("CUDAHOSTCXX", hostCXX))
	case HIP:
		settings = append(settings, added("HIPCC_COMPILE_FLAGS_APPEND", t.targetFlags()...),
			text("HCC_AMDGPU_TARGET", strings.Join(t.Targets, ",")), // in place of hipcc's default, which asks this machine's GPU
			list("ROCM_TARGET_ARCH_FIXED", t.Targets...))            // for Debian's rocm-target-arch
	}
	switch {
	case t.Layout == NVIDIALayout && !t.CUDA.IsZero():
		settings = append(settings, setting{name: "PATH", words: []string{t.cudaRoot() + "/bin"}, merge: searchPath},
			text("CUDA_PATH", t.cudaRoot()), text("CUDA_HOME", t.cudaRoot()), text("CUDACXX", t.cudaRoot()+"/bin/nvcc"))
		if hostCXX != "" { // Debian's nvcc finds a compiler that fits by itself
			settings = append(settings, added("NVCC_PREPEND_FLAGS", "-ccbin="+hostCXX))
		}
	case t.Layout == AMDLayout && t.hipRoot() != "":
		settings = append(settings, setting{name: "PATH", words: []string{t.hipRoot() + "/bin"}, merge: searchPath},
			text("ROCM_PATH", t.hipRoot()))
	case t.Toolkit == HIPNVIDIA:
		settings = append(settings, text("CUDA_PATH", t.cudaRoot()))
	}
	return settings
}

func (t Toolchain) compiler() string {
	switch toolkit, _ := t.Compiles(); toolkit {
	case CUDA:
		return under(t.cudaRoot(), "bin/nvcc")
	case HIP:
		return under(t.hipRoot(), "bin/hipcc")
	}
	return ""
}

// ptxTarget is the target that also gets PTX: the newest whose PTX later GPUs can compile, and failing that the newest.
func (t Toolchain) ptxTarget() string {
	for _, name := range slices.Backward(t.Targets) {
		if parseTarget(name).suffix == "" {
			return name
		}
	}
	return t.Targets[len(t.Targets)-1]
}

func (t Toolchain) targetFlags() []string {
	var flags []string
	for _, name := range t.Targets {
		number, isCUDA := strings.CutPrefix(name, "sm_")
		if !isCUDA {
			flags = append(flags, "--offload-arch="+name)
			continue
		}
		virtual := "compute_" + number
		if name == "sm_21" { // the one real target with no virtual twin
			virtual = "compute_20"
		}
		// One flag for each code: NVCC_APPEND_FLAGS does not take a list in brackets.
		flags = append(flags, fmt.Sprintf("-gencode=arch=%s,code=%s", virtual, name))
		if name == t.ptxTarget() {
			flags = append(flags, fmt.Sprintf("-gencode=arch=%s,code=%[1]s", virtual))
		}
	}
	return flags
}

// appendedNVCCFlags gives a lone target as -arch, which replaces the package's own. So nvcc -ptx and -cubin,
// which refuse several targets, keep working.
func (t Toolchain) appendedNVCCFlags() []string {
	if len(t.Targets) == 1 {
		return []string{"-arch=" + t.Targets[0]}
	}
	return t.targetFlags()
}

func (t Toolchain) cmakeArchitectures() []string {
	var architectures []string
	for _, name := range t.Targets {
		architecture, isCUDA := strings.CutPrefix(name, "sm_")
		if isCUDA && name != t.ptxTarget() {
			architecture += "-real"
		}
		architectures = append(architectures, architecture)
	}
	return architectures
}

// capabilities spells the CUDA targets as compute capabilities: 7.0, 9.0a.
func (t Toolchain) capabilities() []string {
	var capabilities []string
	for _, name := range t.Targets {
		if parsed := parseTarget(name); parsed.toolkit == CUDA {
			capabilities = append(capabilities, fmt.Sprintf("%d.%d%s", parsed.number/10, parsed.number%10, parsed.suffix))
		}
	}
	return capabilities
}

// macros are those that the toolkit's own headers ask for.
func (t Toolchain) macros() []setting {
	var macros []setting
	if _, macro := HIPPlatform(t.Toolkit, t.HIP); macro != "" {
		macros = append(macros, text(macro, "1"))
	}
	if !t.OpenCL.IsZero() {
		macros = append(macros, text("CL_TARGET_OPENCL_VERSION", strconv.Itoa(100*t.OpenCL.Major+10*t.OpenCL.Minor)))
	}
	return macros
}

func (t Toolchain) preprocessorFlags() []string {
	var flags []string
	for _, macro := range t.macros() {
		flags = append(flags, strings.TrimSuffix("-D"+macro.name+"="+macro.value(), "=1"))
	}
	for _, root := range []string{t.cudaRoot(), t.hipRoot()} {
		if root != "" && root != "/usr" {
			flags = append(flags, "-I"+root+"/include")
		}
	}
	return flags
}

func (t Toolchain) libraries() []string {
	switch toolkit, _ := t.Compiles(); {
	case toolkit == CUDA && t.Layout == NVIDIALayout:
		return []string{"-L" + t.cudaRoot() + "/lib64", "-lcudart"}
	case toolkit == CUDA:
		return []string{"-lcudart"}
	case toolkit == HIP && t.Layout == AMDLayout:
		return []string{"-L" + t.hipRoot() + "/lib", "-lamdhip64"}
	case toolkit == HIP:
		return []string{"-lamdhip64"}
	case toolkit == OpenCL:
		return []string{"-lOpenCL"}
	}
	return nil
}
