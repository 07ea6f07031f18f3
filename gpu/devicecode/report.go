// Package devicecode finds the GPU code in Debian packages, programs and libraries, with no toolkit installed.
//
// It reads CUDA fat binaries, HIP offload bundles (each compressed or not), and loose PTX, cubin and hsaco files.
// Memory is bounded: a package's programs and libraries pass through a temporary file, one at a time.
package devicecode

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Report is what some packages and files hold.
type Report struct {
	Files    []File       `json:"files"` // those with device code, and those that were named directly
	Objects  []Object     `json:"-"`     // the dynamically linked programs and libraries
	Findings finding.List `json:"findings"`
}

// File is the device code in one file.
type File struct {
	Package   string   `json:"package"`    // the .deb that holds it, if any
	Path      string   `json:"path"`       // in a package, where it is installed
	Code      []string `json:"code"`       // the targets that it has machine code for, such as sm_70 or gfx90a:xnack-
	PTX       []string `json:"ptx"`        // the targets that it has portable code for
	Loose     bool     `json:"loose"`      // it holds only device code, which a program chooses and loads
	BuiltWith string   `json:"built_with"` // the toolkit that its first code records, such as "cuda 12.4"
	// Runs says how each known GPU of the file's vendor runs it.
	Runs map[string]gpu.Fit `json:"runs"`

	modules []module
	chooses bool // among its modules, by the GPU that it finds
	named   bool // by the user, rather than found in a package or a directory
}

// Object is how an ELF file is linked.
type Object struct {
	Package string
	Path    string
	Soname  string
	Needed  []string
	RunPath []string
	Stub    bool // it only stands in for a library of the driver, so that programs can be linked
}

// module is the targets of one fat binary or bundle, usually one source file's kernels. A GPU needs one of them to fit.
type module struct {
	code, ptx []string
	// hollow marks a module without kernels, such as the one that nvcc adds for its default target when it links.
	hollow bool
	// relocatable marks PTX from nvcc -dc. The driver links such modules anew if the linked one does not fit the GPU.
	relocatable bool
}

// Name is the file's path, after its package's if it is in one.
func (f File) Name() string {
	if f.Package == "" {
		return f.Path
	}
	return f.Package + ":" + f.Path
}

// Toolkits lists the toolkits whose code the file holds.
func (f File) Toolkits() []gpu.Toolkit {
	return lists.Distinct(lists.Map(slices.Concat(f.Code, f.PTX), toolkitOf))
}

// Fit says how a GPU runs the file's kernels. partly is true if only some of its modules have code for that GPU.
// The file then does not run, unless it evidently chooses among its modules.
func (f File) Fit(name string) (fit gpu.Fit, partly bool) {
	if len(f.modules) == 0 {
		fit = gpu.Runs(name, f.Code, f.PTX)
		if stored, ok := f.Runs[gpu.Chip(name)]; ok && !strings.Contains(name, ":") { // as read back from JSON
			fit = min(fit, stored)
		}
		return fit, false
	}
	relinks := slices.ContainsFunc(f.modules, func(m module) bool { return m.relocatable })
	for _, m := range f.modules {
		if gpu.ToolkitOf(name) != toolkitOf(slices.Concat(m.code, m.ptx)[0]) {
			continue
		}
		own := gpu.Runs(name, m.code, m.ptx)
		if name == "sm_87" && f.knowsOrinAsAmpere() {
			own = max(own, gpu.Runs("sm_86", m.code, nil))
		}
		linked := relinks && len(m.ptx) == 0
		fit, partly = max(fit, own), partly || (own == gpu.NoFit && !linked)
	}
	if partly && !f.chooses {
		return gpu.NoFit, fit != gpu.NoFit
	}
	return fit, partly && fit != gpu.NoFit
}

// knowsOrinAsAmpere reports whether the code is from CUDA 13.2 or later, where Jetson Orin runs that of its generation.
// The source is PyTorch's table in torch/cuda/__init__.py.
func (f File) knowsOrinAsAmpere() bool {
	release, _ := gpu.ParseRelease(strings.TrimPrefix(f.BuiltWith, "cuda "))
	return !release.Before(gpu.Release{Major: 13, Minor: 2})
}

// choosesModules recognises the like of cuBLAS and cuFFT, which have general kernels for all their GPUs and special
// ones for each. No GPU has its own code in all the modules of such a file, so that cannot be what its authors meant.
func (f File) choosesModules() bool {
	suits := func(m module, name string) bool {
		fit := gpu.Runs(name, m.code, m.ptx)
		return fit == gpu.Native || fit == gpu.ThroughPTX && len(m.code) == 0
	}
	var served []string
	for _, m := range f.modules {
		served = gpu.SortTargets(slices.Concat(served, m.code, m.ptx))
	}
	suitedByAll := func(name string) bool {
		return lists.All(f.modules, func(m module) bool { return suits(m, name) })
	}
	isGeneral := func(m module) bool {
		return lists.All(served, func(name string) bool { return suits(m, name) })
	}
	return !slices.ContainsFunc(served, suitedByAll) && slices.ContainsFunc(f.modules, isGeneral)
}

// toolkitOf also takes AMD's SPIR-V, which is no GPU's target.
func toolkitOf(target string) gpu.Toolkit { return cmp.Or(gpu.ToolkitOf(target), gpu.HIP) }

// ownModules leaves out the modules without kernels, and the relocatable ones that have targets which the file was not
// linked for. Those are a static library's, such as CUDA's device runtime, and run nothing by themselves.
func (f File) ownModules() []module {
	var linked []string
	for _, m := range f.modules {
		if !m.relocatable {
			linked = gpu.SortTargets(append(linked, m.code...))
		}
	}
	unlinked := func(target string) bool { return !slices.Contains(linked, target) }
	return lists.Without(f.modules, func(m module) bool {
		return m.hollow || m.relocatable && slices.ContainsFunc(m.code, unlinked)
	})
}

// GPUs lists the known GPUs of the file's vendor, and any others that it has machine code for.
func (f File) GPUs() []string {
	names := lists.Gather(f.Toolkits(), gpu.GPUs)
	for _, target := range f.Code {
		if chip := gpu.Chip(target); chip != "" {
			names = append(names, chip)
		}
	}
	return gpu.SortTargets(names)
}

// summarise fills in what follows from the modules.
func (f *File) summarise() {
	if lists.All(f.modules, func(m module) bool { return m.hollow }) { // without kernels it runs anywhere
		f.modules, f.BuiltWith = nil, ""
	}
	for _, m := range f.modules {
		f.Code, f.PTX = append(f.Code, m.code...), append(f.PTX, m.ptx...)
	}
	f.modules = f.ownModules()
	f.Code, f.PTX, f.Runs = gpu.SortTargets(f.Code), gpu.SortTargets(f.PTX), map[string]gpu.Fit{}
	f.chooses = f.choosesModules()
	for _, name := range f.GPUs() {
		f.Runs[name], _ = f.Fit(name)
	}
}
