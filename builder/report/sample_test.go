package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
)

// hostile is text that means something in each of the report's forms.
const hostile = "</pre><script>document.title='ran'</script> ``` | $(id) ]]> &amp; \"' \x1b[2J\nsecond line"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func built(id, source, version string) result.Result {
	r := result.New(id)
	r.Source, r.Version, r.Architecture, r.InputHash = source, version, "amd64", "inputs of "+id
	r.Status, r.Seconds, r.Log = result.Built, 7.25, "build.log"
	r.Files = []result.File{{Name: source + "_" + version + "_amd64.deb", Size: 184320}, {Name: source + "_" + version + ".dsc", Size: 1100}}
	return r
}

func withCode(r result.Result, toolchain gpu.Toolchain, code, ptx string) result.Result {
	file := devicecode.File{Package: r.Files[0].Name, Path: "/usr/bin/saxpy", Code: strings.Fields(code), PTX: strings.Fields(ptx), Runs: map[string]gpu.Fit{}}
	for _, name := range file.GPUs() {
		file.Runs[name] = gpu.Runs(name, file.Code, file.PTX)
	}
	r.Toolchain, r.DeviceCode = toolchain, []devicecode.File{file}
	return r
}

func planOf(results ...result.Result) *plan.Plan {
	p := &plan.Plan{Architecture: "amd64"}
	for _, r := range results {
		p.Cells = append(p.Cells, &plan.Cell{ID: r.ID, Source: r.Source, Version: r.Version, InputHash: r.InputHash, Buildable: true})
	}
	return p
}

func store(t *testing.T, out string, results ...result.Result) string {
	for _, r := range results {
		dir := filepath.Join(out, r.ID)
		must(t, os.MkdirAll(dir, 0o755))
		must(t, r.Write(dir))
	}
	return out
}

// sample is a matrix in which cells end in every way.
func sample(t *testing.T, out string) Report {
	cuda := func(major, minor, gcc int) gpu.Toolchain {
		return gpu.Toolchain{Toolkit: gpu.CUDA, CUDA: gpu.Release{Major: major, Minor: minor}, HostCompiler: gpu.Compiler{Family: gpu.GCC, Major: gcc}}
	}
	warned := withCode(built("trixie/cuda", "saxpy-cuda", "1.0-1~bpo13+1+cuda12.4"), cuda(12, 4, 13), "sm_52", "sm_52")
	warned.Findings = finding.List{finding.Warnf("default-target", "has only nvcc's default target, sm_52").At("/usr/bin/saxpy", 0).Remedyf("set Targets in debian/variants")}
	failed := built("bookworm/rocm", "saxpy-rocm", "1.0-1~bpo12+1+rocm5.2")
	failed.Status, failed.Files, failed.Seconds = result.Failed, nil, 83
	failed.Findings = finding.List{finding.Errorf("build-failed", "debian/rules binary failed").Remedyf("to look inside: gpudeb build --shell"), finding.Infof("odd", "%s", hostile)}
	failed.Excerpt = []string{"hipcc --offload-arch=gfx906 -O2 -c src/gpu.cu " + strings.Repeat("-I/usr/include/long ", 12), "src/gpu.cu:14:3: error: unknown type name 'hipStream'", hostile}
	results := []result.Result{
		built("bookworm/base", "saxpy", "1.0-1~bpo12+1"),
		withCode(built("bookworm/cuda", "saxpy-cuda", "1.0-1~bpo12+1+cuda11.8"), cuda(11, 8, 11), "sm_70 sm_80 sm_90", "sm_90"),
		failed,
		built("bookworm/opencl", "saxpy-opencl", "1.0-1~bpo12+1"),
		built("trixie/base", "saxpy", "1.0-1~bpo13+1"),
		warned,
		withCode(built("trixie/rocm", "saxpy-rocm", "1.0-1~bpo13+1+rocm5.7"), gpu.Toolchain{Toolkit: gpu.HIP, HIP: gpu.Release{Major: 5, Minor: 7}}, "gfx906 gfx90a gfx1030", ""),
	}
	merged, err := Collect([]string{store(t, out, results...)}, planOf(append(results, built("trixie/hip-nvidia", "saxpy-hip-nvidia", "1.0-1~bpo13+1+cuda12.4"))...))
	must(t, err)
	return merged
}
