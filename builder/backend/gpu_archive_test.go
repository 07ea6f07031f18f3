//go:build archive

package backend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
)

const gpuSources = `
	cat >k.cu <<-'END'
		#include "host.h"
		#ifdef __CUDA_ARCH__
		#include "device.h"
		#else
		#define STEP 0
		#endif
		namespace { __global__ void k(float *x) { x[threadIdx.x] += STEP; } }
		const char *f() {
			k<<<1, 1>>>(nullptr);
		#ifndef __CUDA_ARCH__
			return WORD __FILE__;
		#endif
		}
	END
	echo '#define WORD "first"' >host.h; echo '#define STEP 1' >device.h; echo 'int n;' >n.cc
	export NVCC_APPEND_FLAGS='-gencode arch=compute_70,code=sm_70'
	CHANGE
	touch -d 2024-01-01 *.h *.c?
`

const waysToCallNvcc = gpuSources + `
	nvcc -c k.cu -o by-name.o &
	/usr/bin/nvcc -g -lineinfo -Xcompiler -fPIC -dc $PWD/k.cu -MD -MF list -o by-path.o &
	/usr/lib/nvidia-cuda-toolkit/bin/nvcc -ptx k.cu -o ptx.o &
	nvcc -M k.cu -o only-the-list.o &
	wait; grep device.h list
	cuda-g++ -c n.cc`

const buildSystems = `
	printf 'cmake_minimum_required(VERSION 3.18)\nproject(p CXX CUDA)\nfind_package(CUDAToolkit REQUIRED)\n' >CMakeLists.txt
	echo 'add_library(p OBJECT k.cu)' >>CMakeLists.txt
	cmake -B cmake -DCMAKE_CUDA_ARCHITECTURES=OFF; grep -E '^(CUDA|CMAKE_C.*_COMPILER:)' cmake/CMakeCache.txt >found.o
	make -C cmake; rm -r cmake/CMakeFiles/[0-9]*

	echo "project('p', 'cpp', 'cuda'); static_library('p', 'k.cu', 'n.cc')" | tr ';' '\n' >meson.build
	meson setup meson; ninja -C meson; test -z "$(grep ccache meson/build.ninja)"

	python3 -c 'import shutil; assert shutil.which("nvcc") == "/usr/bin/nvcc"'
	echo 'import setuptools as s; s.setup(name="p", ext_modules=[s.Extension("p", ["n.cc"])], py_modules=[])' >setup.py
	python3 setup.py build_ext`

func newGPUFixture(t *testing.T) *fixture {
	f := newFixture(t)
	dir, err := os.UserCacheDir() // a toolkit is too large to install for each run
	f.must(err)
	f.cache.Dir = filepath.Join(dir, "gpudeb")
	f.forgetFamily(t.Name())
	return f
}

func TestEachWayToCallNvccHitsAndChangesNoObject(t *testing.T) {
	f := newGPUFixture(t)
	const depends = "nvidia-cuda-toolkit-gcc, cmake, meson, python3-setuptools"
	with := func(change string) string { return strings.Replace(waysToCallNvcc, "CHANGE", change, 1) }
	f.cached("a first build misses", depends, with("")+buildSystems, 0, 9)
	f.cached("a second hits", depends, with("")+buildSystems, 9, 0)
	f.cached("so does one with a new header", depends, with("touch other.h"), 5, 0)
	f.cached("the host's pass is seen", depends, with("sed -i s/first/second/ host.h"), 1, 4)
	f.cached("and the device's", depends, with("sed -i s/1/2/ device.h"), 1, 4)
	f.cached("and the targets", depends, with("NVCC_APPEND_FLAGS=${NVCC_APPEND_FLAGS//70/80}"), 1, 4)
}

func TestHipccHitsAndChangesNoObject(t *testing.T) {
	f := newGPUFixture(t)
	const depends, script = "hipcc", gpuSources + `
		sed -i '1i #include <hip/hip_runtime.h>' k.cu; sed -i s/__CUDA_ARCH__/__HIP_DEVICE_COMPILE__/ k.cu
		hipcc --offload-arch=${TARGET:-gfx906} -c k.cu -o k.o`
	with := func(change string) string { return strings.Replace(script, "CHANGE", change, 1) }
	f.cached("a first build misses", depends, with(""), 0, 1)
	f.cached("a second hits", depends, with("touch other.h"), 1, 0)
	f.cached("the host's pass is seen", depends, with("sed -i s/first/second/ host.h"), 0, 1)
	f.cached("and the device's", depends, with("sed -i s/1/2/ device.h"), 0, 1)
	f.cached("and the targets", depends, with("TARGET=gfx1030"), 0, 1)
}

func (f *fixture) forgetFamily(family string) {
	f.must(jail.RemoveAll(filepath.Join(f.cache.Dir, "ccache", family+"_sandbox_2")))
}
