package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
)

// CUDA is NVIDIA's toolkit.
const CUDA Toolkit = "cuda"

var cudaToolkit = Descriptor{
	Toolkit: CUDA, Title: "CUDA", Label: "cuda", Releases: knownCUDAReleases(),
	Needs: []Need{
		{
			Name: "cuda", Package: "nvidia-cuda-toolkit", Compiler: "nvidia-cuda-toolkit", release: cudaRelease,
			NVIDIA:  []string{"cuda-nvcc", "cuda-cudart-dev", "cuda-libraries-dev"},
			Aliases: []string{"nvidia-cuda-toolkit-gcc", "cuda", "cuda-toolkit", "cuda-compiler", "cuda-minimal-build"},
		},
		{
			Name: "cudart", Package: "nvidia-cuda-dev", release: cudaRelease,
			NVIDIA:  []string{"cuda-cudart-dev", "cuda-crt"},
			Aliases: []string{"cuda-libraries-dev", "cuda-driver-dev"},
		},
		{Name: "nvml", Package: "libnvidia-ml-dev", NVIDIA: []string{"cuda-nvml-dev"}, release: cudaRelease},
		{
			Name: "cudnn", Package: "nvidia-cudnn", release: func(t *Toolchain) *Release { return &t.CuDNN },
			Aliases: []string{"libcudnn-dev*", "libcudnn[0-9]-dev*", "libcudnn[0-9][0-9]-dev*"},
		},
		{Name: "nccl", Package: "libnccl-dev", release: func(t *Toolchain) *Release { return &t.NCCL }},
		{Name: "tensorrt", Package: "libnvinfer-dev", release: func(t *Toolchain) *Release { return &t.TensorRT }},
	},
	Vendor: "NVIDIA", TargetPrefix: "sm_",
	targets: targetRules{
		rows: cudaTargets, parse: parseCUDATarget, runsCode: runsCUDACode, runsPortable: runsPTX,
		// This is nvcc's own meaning of all-major.
		isMajor:  func(name string, oldest bool) bool { return oldest || strings.HasSuffix(name, "0") },
		excludes: func(a, b target) bool { return a.number == b.number && a.suffix+b.suffix == "f" },
	},
	Access: Access{
		Nodes: []string{
			"/dev/nvidiactl", "/dev/nvidia[0-9]*", "/dev/nvidia-uvm*",
			// These open MIG's instances. The first two would let a program configure and monitor MIG.
			"/dev/nvidia-caps/nvidia-cap[3-9]", "/dev/nvidia-caps/nvidia-cap[1-9][0-9]*",
		},
		// NCCL follows the PCI tree upwards from each GPU, and a GPU that shares the system's memory needs its block size.
		Sys: []string{
			"/sys/module/nvidia*", "/sys/bus/pci", "/sys/class/pci_bus", "/sys/devices/pci*", "/sys/devices/system/memory",
		},
		Libraries: []string{"libcuda.so.1", "libnvidia-*.so*", "libnvcuvid.so.1", "libnvoptix.so.1"},
		Programs:  []string{"nvidia-smi"},
		Packages: []string{
			"libcuda1", "libcuda.so.1", "libcuda1-any", "libnvidia-ml1", "libnvidia-ml.so.1", "libnvidia-ptxjitcompiler1",
			"libnvcuvid1", "libnvidia-encode1", "libnvoptix1", "nvidia-opencl-icd", "nvidia-smi", "nvidia-driver",
		},
		CDIKind:  "nvidia.com/gpu",
		LateNode: "/dev/nvidia-uvm", MakeLateNode: "nvidia-modprobe -u -c 0",

		OpenCLLibrary: "libnvidia-opencl.so.1", ForcePortable: "CUDA_FORCE_PTX_JIT=1",
	},
	configure: configureCUDA,
	check: func(t Toolchain) finding.List {
		return slices.Concat(checkHostCompiler(t.CUDA, t.HostCompiler), checkCuDNN(t.CUDA, t.CuDNN))
	},
}

func cudaRelease(t *Toolchain) *Release { return &t.CUDA }

func parseCUDATarget(name string) (target, bool) {
	rest, prefixed := strings.CutPrefix(name, "sm_")
	number, suffix := leadingNumber(rest)
	valid := prefixed && number >= 10 && rest[0] != '0' && (suffix == "" || suffix == "a" || suffix == "f")
	return target{chip: name, number: number, suffix: suffix}, valid
}

func runsCUDACode(gpu, built target) bool {
	if min(gpu.number, built.number) == 101 && max(gpu.number, built.number) == 110 { // one GPU, renamed in CUDA 13
		return true
	}
	if built.suffix == "a" || slices.Contains(tegraChips, gpu.number) || slices.Contains(tegraChips, built.number) {
		return gpu.number == built.number
	}
	return gpu.number/10 == built.number/10 && gpu.number >= built.number
}

func runsPTX(gpu target, name string) bool {
	built, valid := parseCUDATarget(name)
	if valid && built.suffix != "" {
		return runsCUDACode(gpu, built)
	}
	return valid && (gpu.number >= built.number || runsCUDACode(gpu, built))
}

// cudaPaths gives the toolkit's prefix and its libdevice file.
func (t Toolchain) cudaPaths() (root, libdevice string) {
	switch {
	case t.CUDA.IsZero():
		return "", ""
	case t.Layout == NVIDIALayout:
		root = "/usr/local/cuda-" + t.CUDA.String()
		return root, root + "/nvvm/libdevice/" + LibdeviceFile(t.CUDA)
	}
	return "/usr", "/usr/lib/nvidia-cuda-toolkit/libdevice/" + LibdeviceFile(t.CUDA)
}

func configureCUDA(s *settings, t Toolchain, compiles bool) {
	root, libdevice := t.cudaPaths()
	flags, architectures, capabilities := spellCUDATargets(t.Targets)
	for i, architecture := range architectures {
		if s.wrapped { // CMake before 4.0 refuses the suffix of a family
			architectures[i] = strings.Replace(architecture, "f", "", 1)
		}
	}
	hostCC, hostCXX := under("/usr/bin", t.HostCompiler.String()), under("/usr/bin", t.HostCompiler.CXX())
	s.description.text("GPU_HOST_CC", hostCC)
	s.description.text("GPU_HOST_CXX", hostCXX)
	s.description.text("GPU_CUDA_VERSION", t.CUDA.String())
	s.description.text("GPU_CUDA_ROOT", root)
	s.description.text("GPU_CUDA_LIBDEVICE", libdevice)
	s.description.list("GPU_CUDA_CAPABILITIES", capabilities...)
	s.description.text("GPU_CUDNN_VERSION", t.CuDNN.String())
	s.description.text("GPU_NCCL_VERSION", t.NCCL.String())
	s.description.text("GPU_TENSORRT_VERSION", t.TensorRT.String())

	nvcc, outsideUsr := under(root, "bin/nvcc"), root != "" && root != "/usr"
	if outsideUsr {
		s.includeFlags = append(s.includeFlags, "-I"+root+"/include")
		s.environment.firstInPath("PATH", root+"/bin")
		s.environment.text("CUDA_PATH", root)
		s.environment.text("CUDA_HOME", root)
		s.environment.text("CUDACXX", nvcc)
	}
	if hostCXX != "" && (outsideUsr || !debianFindsCompiler(t.CUDA, t.HostCompiler)) {
		s.environment.addWords("NVCC_PREPEND_FLAGS", "-ccbin="+hostCXX)
	}
	if !compiles {
		return
	}

	s.compiler, s.targetFlags, s.cmakeTargets, s.libraries = nvcc, flags, architectures, []string{"-lcudart"}
	if !outsideUsr {
		s.installed.text("GPU_CUDA_VERSION", "nvidia-cuda-dev")
		s.forOtherRelease = helper("rebuild-cuda.mk")
		if !t.CuDNN.IsZero() {
			s.installed.text("GPU_CUDNN_VERSION", "nvidia-cudnn")
		}
		if !t.NCCL.IsZero() {
			s.installed.text("GPU_NCCL_VERSION", "libnccl-dev")
		}
	}
	if len(t.Targets) == 1 && !s.wrapped {
		// -arch replaces the package's own. So nvcc -ptx and -cubin, which refuse several targets, keep working.
		flags = []string{"-arch=" + t.Targets[0]}
	}
	// Meson gives nvcc the flags of dpkg-buildflags as they are. Link-time optimisation, which Ubuntu turns on,
	// makes the host code of two CUDA files clash.
	s.environment.addWords("NVCC_APPEND_FLAGS",
		append([]string{"--forward-unknown-to-host-compiler", "-Xcompiler=-fno-lto"}, flags...)...)
	s.environment.text("CUDAARCHS", strings.Join(architectures, ";"))
	s.environment.text("CUDAHOSTCXX", hostCXX)
	s.cmake.list("CMAKE_CUDA_ARCHITECTURES", architectures...)
	s.cmake.text("CMAKE_CUDA_HOST_COMPILER", hostCXX)
	if outsideUsr {
		s.libraries = []string{"-L" + root + "/lib64", "-lcudart"}
		s.cmake.text("CMAKE_CUDA_COMPILER", nvcc)
		s.cmake.text("CUDAToolkit_ROOT", root)
	}
	s.bazel.text("TF_NEED_CUDA", "1")
	s.bazel.text("TF_CUDA_VERSION", t.CUDA.String())
	s.bazel.text("TF_CUDNN_VERSION", major(t.CuDNN.String()))
	s.bazel.text("TF_CUDA_COMPUTE_CAPABILITIES", strings.Join(capabilities, ","))
	s.bazel.text("CUDA_TOOLKIT_PATH", root)
	s.bazel.text("GCC_HOST_COMPILER_PATH", hostCC)
}

// spellCUDATargets writes targets as nvcc's options, as CMake's architectures and as compute capabilities (9.0a).
func spellCUDATargets(names []string) (flags, architectures, capabilities []string) {
	withPTX := ptxTarget(names)
	for _, name := range names {
		t, valid := parseCUDATarget(name)
		if !valid {
			continue
		}
		architecture := strings.TrimPrefix(name, "sm_")
		virtual := "compute_" + architecture
		if name == "sm_21" { // the one real target with no virtual twin
			virtual = "compute_20"
		}
		// One flag for each code: NVCC_APPEND_FLAGS does not take a list in brackets.
		flags = append(flags, fmt.Sprintf("-gencode=arch=%s,code=%s", virtual, name))
		if name == withPTX {
			flags = append(flags, fmt.Sprintf("-gencode=arch=%s,code=%[1]s", virtual))
		} else {
			architecture += "-real"
		}
		architectures = append(architectures, architecture)
		capabilities = append(capabilities, fmt.Sprintf("%d.%d%s", t.number/10, t.number%10, t.suffix))
	}
	return flags, architectures, capabilities
}

// ptxTarget is the target that also gets PTX: the newest whose PTX later GPUs can compile, and failing that the newest.
func ptxTarget(names []string) string {
	var newest string
	for _, name := range slices.Backward(names) {
		if t, _ := parseCUDATarget(name); t.suffix == "" {
			return name
		}
		newest = cmp.Or(newest, name)
	}
	return newest
}
