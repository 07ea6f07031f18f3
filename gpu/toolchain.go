package gpu

import (
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
)

// Layout is where a vendor's packages put a toolkit.
type Layout string

// The layouts. The zero Layout is Debian's.
const (
	DebianLayout Layout = "debian" // under /usr, in Ubuntu too
	NVIDIALayout Layout = "nvidia" // under /usr/local/cuda-X.Y
	AMDLayout    Layout = "amd"    // under /opt/rocm
	CondaLayout  Layout = "conda"  // under an environment's prefix; never a Toolchain's
)

// Toolchain is the settings of one cell. It follows from package indexes alone: no toolkit need be installed.
// A field is zero where the cell has no such part.
type Toolchain struct {
	Variant string `json:"variant"`
	Profile string `json:"profile"` // the variant's build profile, pkg.SOURCE.VARIANT

	Toolkit      Toolkit  `json:"toolkit"`
	Layout       Layout   `json:"layout"` // CUDA's where there is one, and otherwise HIP's
	CUDA         Release  `json:"cuda"`
	HIP          Release  `json:"hip"`
	OpenCL       Release  `json:"opencl"` // the headers' release
	CuDNN        Release  `json:"cudnn"`
	NCCL         Release  `json:"nccl"`
	TensorRT     Release  `json:"tensorrt"`
	HostCompiler Compiler `json:"host_compiler"`

	// Targets is as Resolve leaves it. Without targets the package's own choice stands.
	Targets []string `json:"targets,omitempty"`
	// Packages maps each binary package's name in debian/control to its name in this cell.
	Packages map[string]string `json:"packages,omitempty"`
}

// Compiles returns the toolkit whose compiler makes the cell's device code, and its release:
// CUDA for HIP on NVIDIA, and otherwise the cell's own toolkit.
func (t Toolchain) Compiles() (Toolkit, Release) {
	switch t.Toolkit {
	case CUDA, HIPNVIDIA:
		return CUDA, t.CUDA
	case HIP:
		return HIP, t.HIP
	case OpenCL:
		return OpenCL, t.OpenCL
	}
	return "", Release{}
}

// Label is the toolkit's part of a package version, such as "cuda12.4" or "rocm5.7". Only CUDA and HIP have one.
func (t Toolchain) Label() string {
	switch toolkit, release := t.Compiles(); {
	case release.IsZero():
	case toolkit == CUDA:
		return "cuda" + release.String()
	case toolkit == HIP:
		return "rocm" + release.String()
	}
	return ""
}

// Resolve expands all-major and sorts the targets, and checks that the parts of the toolchain fit each other.
func (t Toolchain) Resolve() (Toolchain, finding.List) {
	toolkit, release := t.Compiles()
	var findings finding.List
	t.Targets, findings = ResolveTargets(toolkit, release, t.Targets)
	if !release.IsZero() {
		findings = append(CheckRelease(toolkit, release), findings...)
	}
	return t, slices.Concat(findings, CheckHostCompiler(t.CUDA, t.HostCompiler), CheckCuDNN(t.CUDA, t.CuDNN))
}

func (t Toolchain) cudaRoot() string {
	switch {
	case t.CUDA.IsZero():
		return ""
	case t.Layout == NVIDIALayout:
		return "/usr/local/cuda-" + t.CUDA.String()
	}
	return "/usr"
}

func (t Toolchain) libdevice() string {
	switch {
	case t.CUDA.IsZero():
		return ""
	case t.Layout == NVIDIALayout:
		return path.Join(t.cudaRoot(), "nvvm/libdevice", LibdeviceFile(t.CUDA))
	}
	return path.Join("/usr/lib/nvidia-cuda-toolkit/libdevice", LibdeviceFile(t.CUDA))
}

func (t Toolchain) hipRoot() string {
	switch {
	case t.Toolkit != HIP && t.Toolkit != HIPNVIDIA:
		return ""
	case t.Layout == AMDLayout:
		return "/opt/rocm"
	}
	return "/usr"
}
