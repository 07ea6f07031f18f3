package gpu

import (
	"slices"
	"strings"
)

// Fit is how a GPU runs some device code. A greater Fit is a better one.
type Fit int

// The ways in which a GPU can run code.
const (
	NoFit      Fit = iota
	ThroughPTX     // the driver compiles portable code when the program starts
	Native
)

// AMDSPIRV is ROCm's portable target, which like PTX is compiled when the program starts.
const AMDSPIRV = "amdgcnspirv"

func (f Fit) String() string { return [...]string{"no", "ptx", "native"}[f] }

// MarshalText writes "no", "ptx" or "native".
func (f Fit) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (f *Fit) UnmarshalText(text []byte) error {
	for *f = Native; *f > NoFit && f.String() != string(text); {
		*f--
	}
	return nil
}

// GPUs lists the known GPUs of CUDA or HIP by their targets' names, from old to new.
func GPUs(toolkit Toolkit) []string {
	return slices.DeleteFunc(Targets(toolkit, Release{}), func(name string) bool { return Chip(name) != name })
}

// Runs says how a GPU, such as sm_90 or gfx90a, runs a kernel that comes as machine code and as PTX for the given targets.
func Runs(gpu string, code, ptx []string) Fit {
	switch {
	case slices.ContainsFunc(code, func(built string) bool { return runsMachineCode(gpu, built) }):
		return Native
	case slices.ContainsFunc(ptx, func(built string) bool { return runsPortableCode(gpu, built) }):
		return ThroughPTX
	}
	return NoFit
}

func runsMachineCode(gpuName, builtName string) bool {
	gpu, built := parseTarget(gpuName), parseTarget(builtName)
	switch {
	case gpu.toolkit == "" || gpu.toolkit != built.toolkit:
		return false
	case gpu.toolkit == HIP:
		return (gpu.chip == built.chip || inGenericTarget(gpu.chip, built.chip)) && featuresAgree(gpuName, builtName)
	case built.suffix == "a" || slices.Contains(tegraChips, gpu.number) || slices.Contains(tegraChips, built.number):
		return gpu.number == built.number
	}
	return gpu.number/10 == built.number/10 && gpu.number >= built.number
}

func runsPortableCode(gpuName, builtName string) bool {
	gpu, built := parseTarget(gpuName), parseTarget(builtName)
	switch {
	case gpu.toolkit == HIP:
		return builtName == AMDSPIRV
	case built.suffix != "":
		return runsMachineCode(gpuName, builtName)
	}
	return gpu.toolkit == CUDA && built.toolkit == CUDA && gpu.number >= built.number
}

func inGenericTarget(chip, generic string) bool {
	for _, row := range genericTargets {
		if row.name == generic {
			return slices.Contains(strings.Fields(row.gpus), chip)
		}
	}
	return false
}

// featuresAgree reports whether no feature, such as xnack, is on in one name and off in the other.
func featuresAgree(a, b string) bool {
	for _, feature := range []string{":xnack", ":sramecc"} {
		on, off := feature+"+", feature+"-"
		if strings.Contains(a, on) && strings.Contains(b, off) || strings.Contains(a, off) && strings.Contains(b, on) {
			return false
		}
	}
	return true
}

// Chip names the GPU that a target is made for: sm_90 for sm_90a, gfx90a for gfx90a:xnack-.
// A generic target has none.
func Chip(name string) string {
	t := parseTarget(name)
	if strings.HasSuffix(t.chip, "-generic") {
		return ""
	}
	return strings.TrimSuffix(t.chip, t.suffix)
}
