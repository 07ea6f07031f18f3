package trial

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/gpu/probe"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// Where a bed sees the machine's libraries, which prepare.sh also names, and its OpenCL drivers.
const (
	hostLibraries = "/usr/lib/gpudeb-host"
	hostOpenCL    = "/run/gpudeb/opencl"
)

// standInName is a package that meets the dependencies on a GPU's driver, and holds nothing.
const standInName = "gpudeb-host-driver"

func driverPackages() []string {
	return lists.Gather(gpu.Vendors(), func(vendor *gpu.Descriptor) []string { return vendor.Access.Packages })
}

func isDriver(p *archive.Package) bool {
	names := driverPackages()
	for _, provided := range p.Provides.Relations() {
		if slices.Contains(names, provided.Name) {
			return true
		}
	}
	return slices.Contains(names, p.Name)
}

func isDriverLibrary(soname string) bool {
	for _, vendor := range gpu.Vendors() {
		for _, pattern := range vendor.Access.Libraries {
			if matched, _ := path.Match(pattern, soname); matched {
				return true
			}
		}
	}
	return false
}

// makeStandIn builds the same bytes each time, so that the layers that hold them are found again.
func (t *trial) makeStandIn(ctx context.Context) (*deb, error) {
	dir, err := t.shared.NewDir("driver")
	if err != nil {
		return nil, err
	}
	names := driverPackages()
	control := fmt.Sprintf("Package: %s\nVersion: 1\nArchitecture: all\nMulti-Arch: foreign\nMaintainer: gpudeb\n"+
		"Provides: %s (= 99999)\nConflicts: %s\nDescription: stands for the GPU driver of the machine\n",
		standInName, strings.Join(names, " (= 99999), "), strings.Join(names, ", "))
	if err := files.WriteTexts(dir, map[string]string{"root/DEBIAN/control": control}); err != nil {
		return nil, err
	}
	file := filepath.Join(dir, standInName+".deb")
	build := tool.DpkgDeb.Command(ctx, "--nocheck", "--root-owner-group", "-Znone", "--build", dir+"/root", file)
	build.Env = append(build.Env, "SOURCE_DATE_EPOCH=1")
	if _, err := tool.Output(build); err != nil {
		return nil, err
	}
	return readDeb(ctx, file, t.built.Architecture)
}

// vendor is that of the GPUs that the cell's code is for, or nil if any will do.
func (t *trial) vendor() *gpu.Descriptor { return t.built.Toolchain.Toolkit.Vendor() }

// devices are the machine's GPUs that are of the cell's vendor.
func (t *trial) devices() []probe.GPU {
	return lists.Without(t.GPU.GPUs, func(g probe.GPU) bool {
		return t.vendor() != nil && !strings.EqualFold(t.vendor().Vendor, g.Vendor)
	})
}

// device stands for the GPUs that the tests get. Among several kinds each test chooses, so it then has no target.
func (t *trial) device() probe.GPU {
	all := t.devices()
	if len(all) == 0 {
		all = t.GPU.GPUs
	}
	device, names := all[0], []string{all[0].Name}
	for _, other := range all[1:] {
		names = lists.AppendNew(names, other.Name)
		if other.Target != device.Target {
			device.Target = ""
		}
	}
	device.Name = strings.Join(names, ", ")
	if device.Name == "" {
		device.Name = strings.TrimSpace(strings.ToUpper(device.Vendor) + " " + device.Target)
	}
	return device
}

// code is the cell's device code for the GPUs' vendor.
func (t *trial) code() devicecode.Report {
	isForeign := func(f devicecode.File) bool {
		return t.vendor() == nil || !slices.Contains(f.Toolkits(), t.vendor().Toolkit)
	}
	return devicecode.Report{Files: lists.Without(t.built.DeviceCode, isForeign)}
}

// checkDevice gives the verdict, before any test runs, if none of the GPUs can run the cell's code.
func (t *trial) checkDevice() (verdict result.Test, hopeless bool) {
	if t.GPU == nil || !t.usesGPU() {
		return verdict, false
	}
	var problems finding.List
	switch {
	case len(t.devices()) == 0:
		problems = append(problems, finding.Errorf("wrong-gpu", "the cell is for %s's GPUs, and this machine has %s",
			t.vendor().Vendor, t.device().Name))
	case t.built.Toolchain.Toolkit == gpu.OpenCL && len(t.GPU.OpenCL) == 0:
		problems = append(problems, finding.Errorf("no-opencl-driver", "this machine has no OpenCL driver for its GPU"))
	}
	for _, device := range t.devices() {
		if device.Target == "" || len(t.code().Files) == 0 {
			break
		}
		found := t.code().Check(device.Target)
		if !found.HasErrors() {
			return verdict, false
		}
		problems = append(problems, found...)
	}
	return t.stamp(judged(result.OnGPU, "", withoutRepeats(problems))), problems.HasErrors()
}

func (t *trial) stamp(test result.Test) result.Test {
	device := t.device()
	test.GPU, test.Target, test.Driver = device.Name, device.Target, t.GPU.Drivers[device.Vendor]
	return test
}

// onDevice marks the autopkgtests with the GPU that they had, and adds whether they prove anything of it.
func (t *trial) onDevice(tests []result.Test) []result.Test {
	if t.GPU == nil || !t.usesGPU() {
		return tests
	}
	onlyPTX := len(t.code().Files) > 0 && t.code().Fit(t.device().Target) == gpu.ThroughPTX
	proven, failed := false, false
	for i := range tests {
		tests[i] = t.stamp(tests[i])
		tests[i].PTX = tests[i].PTX || onlyPTX
		proven = proven || tests[i].Status == result.TestPassed && !tests[i].Superficial
		failed = failed || !tests[i].OK()
	}
	verdict := judged(result.OnGPU, "driver "+t.GPU.Drivers[t.device().Vendor], slices.Clone(t.GPU.Findings))
	switch {
	case failed:
		verdict.Status, verdict.Note = result.TestFailed, "a test failed on it"
	case !proven:
		verdict = judged(result.OnGPU, "", finding.List{finding.Errorf("nothing-ran-on-gpu",
			"no test ran on the GPU: those that were skipped or are superficial prove nothing").
			Remedyf("give the package an autopkgtest that computes something, and checks the answer")})
	}
	return append(tests, t.stamp(verdict))
}

// forcePortable is the settings for a second run through PTX, as later GPUs would run the code. It is nil unless all of
// the code has PTX that this GPU can run, and the first run used machine code.
func (t *trial) forcePortable() []string {
	if t.GPU == nil || len(t.code().Files) == 0 || t.vendor().Access.ForcePortable == "" {
		return nil
	}
	target := t.device().Target
	lacksPTX := func(f devicecode.File) bool { return !f.Loose && gpu.Runs(target, nil, f.PTX) == gpu.NoFit }
	isLinked := func(f devicecode.File) bool { return !f.Loose }
	code := t.code()
	if code.Fit(target) != gpu.Native || slices.ContainsFunc(code.Files, lacksPTX) ||
		!slices.ContainsFunc(code.Files, isLinked) {
		return nil
	}
	return []string{t.vendor().Access.ForcePortable}
}

// deviceOptions shows a guest the GPUs, with the machine's driver.
func (r *run) deviceOptions() (options jail.Options, err error) {
	if r.GPU == nil {
		return options, nil
	}
	options.Devices, options.Sys = r.GPU.Nodes, r.GPU.Sys
	show := func(from, to string) {
		options.Binds = append(options.Binds, jail.Bind{From: from, To: jail.GuestDir + to})
	}
	for _, name := range slices.Sorted(maps.Keys(r.GPU.Libraries)) {
		show(r.GPU.Libraries[name], path.Join(hostLibraries, name))
	}
	for name, file := range r.GPU.Programs {
		show(file, path.Join("/usr/local/bin", name))
	}
	if len(r.GPU.OpenCL) == 0 {
		return options, nil
	}
	dir, err := r.NewDir("opencl")
	if err != nil {
		return options, err
	}
	registered := map[string]string{}
	for _, library := range r.GPU.OpenCL {
		registered[library+".icd"] = path.Join(hostLibraries, library) + "\n"
	}
	show(dir, hostOpenCL)
	return options, files.WriteTexts(dir, registered)
}

// deviceSettings hide the OpenCL drivers in the bed, so that a test cannot pass on the CPU unnoticed.
func (t *trial) deviceSettings() []string {
	if t.GPU == nil || len(t.GPU.OpenCL) == 0 {
		return nil
	}
	return []string{"OCL_ICD_VENDORS=" + hostOpenCL}
}

func (t *trial) computeNodes() []string {
	if t.GPU == nil {
		return nil
	}
	return t.GPU.ComputeNodes()
}
