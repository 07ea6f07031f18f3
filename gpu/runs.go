package gpu

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// Fit is how a GPU runs some device code. A greater Fit is a better one.
type Fit int

// The ways in which a GPU can run code.
const (
	NoFit      Fit = iota
	ThroughPTX     // the driver compiles portable code when the program starts
	Native
)

var fitNames = []string{"no", "ptx", "native"}

func (f Fit) String() string { return fitNames[f] }

// MarshalText writes "no", "ptx" or "native".
func (f Fit) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (f *Fit) UnmarshalText(text []byte) error {
	*f = Fit(max(0, slices.Index(fitNames, string(text))))
	return nil
}

// GPUs lists the known GPUs of a toolkit by their targets' names, from old to new.
func GPUs(toolkit Toolkit) []string {
	return slices.DeleteFunc(Targets(toolkit, Release{}), func(name string) bool { return Chip(name) != name })
}

// AllGPUs lists the known GPUs of every vendor.
func AllGPUs() []string {
	return lists.Gather(Vendors(), func(d *Descriptor) []string { return GPUs(d.Toolkit) })
}

// Runs says how a GPU, such as sm_90 or gfx90a, runs a kernel that comes as machine code for the targets in code,
// and as portable code for those in ptx.
func Runs(name string, code, ptx []string) Fit {
	gpu := parseTarget(name)
	if gpu.toolkit == "" {
		return NoFit
	}
	rules := gpu.toolkit.Descriptor().targets
	for _, name := range code {
		if built, valid := rules.parse(name); valid && rules.runsCode(gpu, built) {
			return Native
		}
	}
	if slices.ContainsFunc(ptx, func(built string) bool { return rules.runsPortable(gpu, built) }) {
		return ThroughPTX
	}
	return NoFit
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
