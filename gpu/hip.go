package gpu

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// HIP has two platforms.
const (
	HIP       Toolkit = "hip"        // for AMD's GPUs, from ROCm
	HIPNVIDIA Toolkit = "hip-nvidia" // HIP's headers on top of CUDA
)

// AMDSPIRV is ROCm's portable target, which like PTX is compiled when the program starts.
const AMDSPIRV = "amdgcnspirv"

// hipHeaders has HIP's release as its version. That of hipcc may be a later one.
const hipHeaders = "libamdhip64-dev"

var hipToolkit = Descriptor{
	Toolkit: HIP, Title: "ROCm", Label: "rocm", Releases: rocmReleases,
	Needs: []Need{{
		Name: "hip", Package: hipHeaders, Compiler: "hipcc", Aliases: []string{"hipcc-rocm"}, release: hipRelease,
		AMD: []string{"hip-dev", "rocm-hip-runtime-dev", "rocm-hip-sdk", "rocm-dev"},
	}},
	Vendor: "AMD", TargetPrefix: "gfx",
	targets: targetRules{
		rows: rocmTargets, parse: parseAMDTarget, runsCode: runsAMDCode,
		runsPortable: func(_ target, built string) bool { return built == AMDSPIRV },
		// clang wants each feature of a GPU named in all its targets or in none.
		excludes: func(a, b target) bool { return a.chip == b.chip && !slices.Equal(a.featureNames(), b.featureNames()) },
		isMajor:  func(name string, _ bool) bool { return hasWord(rocmMajorTargets, name) },
	},
	Access:    Access{Nodes: []string{"/dev/kfd", "/dev/dri/renderD*"}, Sys: []string{"/sys"}, CDIKind: "amd.com/gpu"},
	configure: configureHIP,
}

var hipOnCUDAToolkit = Descriptor{
	Toolkit: HIPNVIDIA, Title: "HIP on CUDA", Base: CUDA, Releases: rocmReleases,
	Needs:     []Need{{Name: "hip-nvidia", Package: hipHeaders, release: hipRelease}},
	configure: configureHIPOnCUDA,
	check:     checkHIPOnCUDA,
}

func hipRelease(t *Toolchain) *Release { return &t.HIP }

func parseAMDTarget(name string) (target, bool) {
	parts := strings.Split(name, ":")
	t := target{chip: parts[0], features: parts[1:]}
	for _, feature := range t.features {
		if !hasWord("xnack+ xnack- sramecc+ sramecc-", feature) {
			return t, false
		}
	}
	if len(t.featureNames()) < len(t.features) {
		return t, false
	}
	digits, prefixed := strings.CutPrefix(t.chip, "gfx")
	if family, generic := strings.CutSuffix(digits, "-generic"); generic {
		major, minor, _ := strings.Cut(family, "-")
		digits = major + cmp.Or(minor, "0") + "0"
	}
	number, err := strconv.ParseUint(digits, 16, 16)
	t.number = int(number)
	return t, prefixed && err == nil && len(digits) >= 3 && digits == strings.ToLower(digits)
}

func (t target) featureNames() []string {
	names := lists.Map(t.features, func(feature string) string { return strings.TrimRight(feature, "+-") })
	return lists.Distinct(names)
}

// lackedFeature returns a feature that the target names and its GPU does not have, or "".
func (t target) lackedFeature() string {
	return lists.Find(t.featureNames(), func(name string) bool { return !hasWord(amdFeatures[name], t.chip) })
}

// Modes lists the ways other than the usual one in which a GPU can be set up, such as gfx90a:xnack+.
func Modes(chip string) []string {
	var modes []string
	for _, feature := range []string{"sramecc-", "sramecc+", "xnack+"} {
		if hasWord(amdFeatures[strings.TrimRight(feature, "+-")], chip) {
			modes = append(modes, chip+":"+feature)
		}
	}
	return modes
}

// runsAMDCode wants the same chip or its family, and no feature that is on in one and off in the other.
// xnack is off unless the user turns it on.
func runsAMDCode(gpu, built target) bool {
	if !slices.Contains(gpu.features, "xnack+") {
		gpu.features = append(slices.Clip(gpu.features), "xnack-")
	}
	for _, feature := range gpu.features {
		for _, other := range built.features {
			if feature != other && strings.TrimRight(feature, "+-") == strings.TrimRight(other, "+-") {
				return false
			}
		}
	}
	return gpu.chip == built.chip || hasWord(genericTargets[built.chip], gpu.chip)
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

func configureHIP(s *settings, t Toolchain, compiles bool) {
	root := "/usr"
	if t.Layout == AMDLayout {
		root = "/opt/rocm"
		s.includeFlags = append(s.includeFlags, "-I"+root+"/include")
		s.environment.firstInPath("PATH", root+"/bin")
		s.environment.firstInPath("CMAKE_PREFIX_PATH", root)
		s.environment.text("ROCM_PATH", root)
	}
	if compiles {
		s.compiler, s.cmakeTargets, s.libraries = root+"/bin/hipcc", t.Targets, []string{"-lamdhip64"}
		if t.Layout == AMDLayout {
			s.libraries = []string{"-L" + root + "/lib", "-lamdhip64"}
		} else {
			s.installed.text("GPU_HIP_VERSION", hipHeaders)
		}
		for _, name := range t.Targets {
			s.targetFlags = append(s.targetFlags, "--offload-arch="+name)
		}
		s.environment.addWords("HIPCC_COMPILE_FLAGS_APPEND", s.targetFlags...)
		// This takes the place of hipcc's default, which asks this machine's GPU.
		s.environment.text("HCC_AMDGPU_TARGET", strings.Join(t.Targets, ","))
		s.environment.list("ROCM_TARGET_ARCH_FIXED", t.Targets...) // for Debian's rocm-target-arch
		s.cmake.list("AMDGPU_TARGETS", t.Targets...)               // ROCm's modules also read GPU_TARGETS
		s.bazel.text("TF_NEED_ROCM", "1")
		s.bazel.text("TF_ROCM_AMDGPU_TARGETS", strings.Join(t.Targets, ","))
	}

	// The rest holds on both platforms.
	platform, macro := HIPPlatform(t.Toolkit, t.HIP)
	if platform == "" {
		root = ""
	} else {
		s.macros.text(macro, "1")
		s.environment.text("HIP_PLATFORM", platform)
		s.cmake.text("HIP_PLATFORM", platform)
		s.cmake.list("CMAKE_HIP_ARCHITECTURES", s.cmakeTargets...)
	}
	s.description.text("GPU_HIP_VERSION", t.HIP.String())
	s.description.text("GPU_HIP_ROOT", root)
	s.description.text("GPU_HIP_PLATFORM", platform)
	s.description.text("GPU_HIP_PLATFORM_MACRO", macro)
}

// configureHIPOnCUDA shows hipcc where Debian's CUDA is, since it would look in /usr/local/cuda.
func configureHIPOnCUDA(s *settings, t Toolchain, _ bool) {
	if root, _ := t.cudaPaths(); t.Toolkit == HIPNVIDIA && root == "/usr" {
		s.environment.text("CUDA_PATH", root)
	}
}

// checkHIPOnCUDA warns of the headers that Debian's 5.7.1 has and its 6.4.3 lacks.
func checkHIPOnCUDA(t Toolchain) finding.List {
	if t.Toolkit != HIPNVIDIA || t.CUDA.IsZero() || t.HIP.Major < 6 {
		return nil
	}
	return finding.List{finding.Warnf("hip-nvidia-headers",
		"Debian's %s %s may lack hip/nvidia_detail, which HIP on NVIDIA needs", hipHeaders, t.HIP).
		Remedyf("if the build fails there, use a suite with HIP 5")}
}
