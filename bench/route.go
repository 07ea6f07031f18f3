package main

import (
	"path/filepath"
	"strings"
)

// gpuSources are the sources of trixie that build-depend directly on CUDA, ROCm or OpenCL.
const gpuSources = `
asl astra-toolbox atlas-ecmwf boinc clblast clfft clinfo clpeak connectome-workbench cpu-x ectrans erlang-cl
eztrace-contrib fastfetch ffmpeg gloo-cuda gpu-burn gr-fosphor hashcat hcxkeys hipblas hipcub hipfft hipsolver
hipsparse hwloc hwloc-contrib khronos-opencl-clhpp lammps leela-zero libhmsbeagle magma mandelbulber2 mumax3
nvidia-nccl opencv openmm opensubdiv petsc piglit pocl pycuda pyopencl python-pycudwt pytorch-cuda pyvkfft
pyvkfft-cuda qgis rccl rocalution rocblas rocdbgapi rocfft rocm-device-libs rocm-hipamd rocminfo rocprim rocrand
rocsolver rocsparse rocthrust roctracer spfft starpu starpu-contrib stdgpu stdgpu-contrib taisei tensorpipe-cuda
tomopy ucx ufo-core ufo-filters viennacl wine xmrig xrt
`

// benchRoute times the search for routes to bookworm, with the indexes and the packagings cached.
func benchRoute(s *session) {
	env := []string{
		"XDG_CACHE_HOME=" + filepath.Join(s.dir, "cache"), "GPUDEB=" + s.gpudeb,
		"SOURCES=" + strings.Join(strings.Fields(gpuSources), " "),
	}
	const dryRun = `"$GPUDEB" backport --dry-run --suite bookworm --repo repo `
	each := `for name in $SOURCES; do ` + dryRun + `$name/trixie || [ $? = 1 ]; done`
	all := job{env: env, runs: 1, command: script(each)}
	s.time(all)
	s.report("The routes of trixie's 77 GPU sources, one command each", s.time(all))
	s.report("A route of nine steps (hipblas)", s.time(job{env: env, command: script(dryRun + "hipblas/trixie")}))
}
