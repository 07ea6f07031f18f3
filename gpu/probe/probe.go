// Package probe finds the GPU toolkits, drivers and GPUs of this machine, or of a system unpacked in a directory.
//
// It reads files. The only program that it runs is nvidia-smi, and only for this machine.
package probe

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/files"
)

// Result is what a system has. Paths are as seen from inside it.
type Result struct {
	CUDA     []CUDA       `json:"cuda"`
	CuDNN    []Library    `json:"cudnn"`
	NCCL     []Library    `json:"nccl"`
	HIP      []HIP        `json:"hip"`
	OpenCL   OpenCL       `json:"opencl"`
	GPUs     []GPU        `json:"gpus"`
	Driver   Driver       `json:"nvidia_driver"`
	Findings finding.List `json:"findings"`
}

// Library is the header of a library, and the version that it states.
type Library struct {
	Version string `json:"version"`
	Header  string `json:"header"`
}

// Machine examines this machine, following $PATH and variables such as $CUDA_HOME and $CONDA_PREFIX too.
func Machine(ctx context.Context) (Result, error) {
	s := system{root: "/", getenv: os.Getenv}
	result := s.examine()
	result.askNVIDIA(ctx)
	result.check()
	return result, ctx.Err()
}

// Root examines the system in a directory, such as a chroot, or a toolkit's own prefix. No link leads outside it.
func Root(dir string) (Result, error) {
	root, err := filepath.Abs(dir)
	if err != nil || !files.IsDir(root) {
		return Result{}, fmt.Errorf("%s is not a directory", dir)
	}
	result := system{root: root, getenv: func(string) string { return "" }}.examine()
	result.check()
	return result, nil
}

func (s system) examine() Result {
	prefixes := s.prefixes()
	result := Result{
		CUDA:   s.findCUDA(prefixes),
		CuDNN:  s.findLibrary(prefixes, "cudnn*.h", "CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"),
		NCCL:   s.findLibrary(prefixes, "nccl.h", "NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"),
		OpenCL: s.findOpenCL(),
		GPUs:   s.findGPUs(),
		Driver: newDriver(s.nvidiaDriverVersion()),
	}
	result.HIP = s.findHIP(prefixes, len(result.CUDA) > 0)
	return result
}

// prefixes lists the directories that may have a toolkit's bin and include, each once and without links.
func (s system) prefixes() []string {
	found := s.under("/", "/usr", "/usr/local/cuda*", "/opt/cuda*", "/opt/rocm*", "/opt/nvidia/hpc_sdk/*/*/cuda/[0-9]*",
		"/opt/*conda*", "/opt/*conda*/envs/*", "/opt/miniforge*", "/opt/miniforge*/envs/*", "/usr/local")
	for _, variable := range []string{"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX", "ROCM_PATH", "HIP_PATH"} {
		found = append(found, s.getenv(variable))
	}
	for dir := range strings.SplitSeq(s.getenv("PATH"), ":") {
		for _, compiler := range []string{"nvcc", "hipcc"} {
			prefix, ok := strings.CutSuffix(s.resolve(dir+"/"+compiler), "/bin/"+compiler)
			if ok && strings.HasPrefix(dir, "/") {
				found = append(found, prefix)
			}
		}
	}
	var prefixes []string
	for _, prefix := range append(found, "/") {
		resolved := s.resolve(prefix)
		if strings.HasPrefix(prefix, "/") && resolved != "" && !slices.Contains(prefixes, resolved) {
			prefixes = append(prefixes, resolved)
		}
	}
	return prefixes
}

// check warns of parts that do not fit each other.
func (r *Result) check() {
	warn := func(place string, problems ...finding.List) {
		r.Findings = append(r.Findings, slices.Concat(problems...).At(place, 0)...)
	}
	for _, cuda := range r.CUDA {
		warn(cuda.Root, cuda.check(), r.Driver.check(cuda.Release), r.checkGPUs(gpu.CUDA, cuda.Release))
	}
	for _, hip := range r.HIP {
		warn(hip.Root, gpu.CheckRelease(gpu.HIP, hip.Release))
		if hip.Platform == "amd" {
			warn(hip.Root, r.checkGPUs(gpu.HIP, hip.Release))
		}
	}
	for _, driver := range r.OpenCL.Drivers {
		if driver.Path == "" {
			missing := finding.Warnf("opencl-driver-missing", "it names %q, which is not installed", driver.Library)
			warn(driver.File, finding.List{missing.Remedyf("install that driver again, or remove the file")})
		}
	}
	r.Findings = slices.Compact(r.Findings)
}

func (r *Result) checkGPUs(toolkit gpu.Toolkit, release gpu.Release) finding.List {
	var findings finding.List
	for _, device := range r.GPUs {
		if gpu.ToolkitOf(device.Target) != toolkit {
			continue
		}
		for _, problem := range gpu.CheckTarget(toolkit, release, device.Target) {
			findings = append(findings, finding.Warnf("gpu-unsupported",
				"a GPU here is %s, and %s", device.Target, problem.Message))
		}
	}
	return findings
}
