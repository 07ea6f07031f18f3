package gpu

import (
	"cmp"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
)

// Layout is where a vendor's packages put a toolkit.
type Layout string

// The layouts. The zero Layout is Debian's.
const (
	DebianLayout Layout = "debian" // under /usr, in Ubuntu too
	NVIDIALayout Layout = "nvidia" // under /usr/local/cuda-X.Y
	AMDLayout    Layout = "amd"    // under /opt/rocm
	CondaLayout  Layout = "conda"  // under an environment's prefix; only probe reports it
)

// Toolchain is the settings of one cell. It follows from package indexes alone: no toolkit need be installed.
// A field is zero where the cell has no such part.
type Toolchain struct {
	Variant string `json:"variant"`
	Profile string `json:"profile"` // the variant's build profile, pkg.SOURCE.VARIANT

	Toolkit      Toolkit  `json:"toolkit"`
	Layout       Layout   `json:"layout"` // a vendor's if the toolkit comes from there, and otherwise Debian's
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

// Release returns a toolkit's release in this toolchain, or the zero Release.
func (t Toolchain) Release(toolkit Toolkit) Release {
	if needs := toolkit.Descriptor().Needs; len(needs) > 0 {
		return *needs[0].release(&t)
	}
	return Release{}
}

// WithReleases returns the toolchain with the releases of the needs that are present, given as "cuda": "12.4.1".
func (t Toolchain) WithReleases(releases map[string]string) Toolchain {
	for _, need := range Needs() {
		release, _ := ParseRelease(releases[need.Name])
		field := need.release(&t)
		*field = cmp.Or(*field, release)
	}
	return t
}

// Compiles returns the toolkit whose compiler makes the cell's device code, and its release:
// CUDA for HIP on NVIDIA, and otherwise the cell's own toolkit.
func (t Toolchain) Compiles() (Toolkit, Release) {
	toolkit := cmp.Or(t.Toolkit.Descriptor().Base, t.Toolkit)
	return toolkit, t.Release(toolkit)
}

// Label is the toolkit's part of a package version, such as "cuda12.4" or "rocm5.7". Not every toolkit has one.
func (t Toolchain) Label() string {
	toolkit, release := t.Compiles()
	label := toolkit.Descriptor().Label
	if label == "" || release.IsZero() {
		return ""
	}
	return label + release.String()
}

// Summary names the toolkit and its release, as "cuda 12.4" or "hip 5.7 on cuda 12.4". Without a toolkit it is empty.
func (t Toolchain) Summary() string {
	toolkit, release := t.Compiles()
	summary := strings.TrimSpace(string(toolkit) + " " + release.String())
	if toolkit == t.Toolkit {
		return summary
	}
	name, _, _ := strings.Cut(string(t.Toolkit), "-") // the rest names the platform
	return name + " " + t.Release(t.Toolkit).String() + " on " + summary
}

// Check finds an unknown release, and parts of the toolchain that do not fit each other. Targets are left aside.
func (t Toolchain) Check() finding.List {
	var findings finding.List
	if toolkit, release := t.Compiles(); !release.IsZero() {
		findings = CheckRelease(toolkit, release)
	}
	for _, d := range descriptors {
		if d.check != nil {
			findings = append(findings, d.check(t)...)
		}
	}
	return findings
}

// Resolve expands all-major, sorts the targets and checks them. The findings include those of Check.
func (t Toolchain) Resolve() (Toolchain, finding.List) {
	toolkit, release := t.Compiles()
	targets, findings := ResolveTargets(toolkit, release, t.Targets)
	t.Targets = targets
	return t, append(t.Check(), findings...)
}
