#!/bin/sh
# Remakes the fixtures in this directory from scale.cu. Each variable is a compiler's command:
# NVCC11 (11.8), NVCC12 (12.4), NVCC13 (13.0), CLANG17 and CLANG21.
# The tests' expectations are what the commands below ask for.
set -eux
cd "$(dirname "$0")"

code() { for arch; do printf ' -gencode=arch=compute_%s,code=sm_%s' "$arch" "$arch"; done; }
ptx() { printf ' -gencode=arch=compute_%s,code=compute_%s' "$1" "$1"; }

$NVCC11 -fatbin $(code 35 70) $(ptx 70) scale.cu -o cuda11.fatbin
$NVCC12 -fatbin -Xfatbin=-compress-all $(code 80 90a) scale.cu -o cuda12-lz4.fatbin
$NVCC13 -fatbin -Xfatbin=-compress-all $(code 100f 120a) $(ptx 75) scale.cu -o cuda13-zstd.fatbin
$NVCC12 -ptx -arch=sm_70 scale.cu -o cuda12.ptx
$NVCC12 -cubin -arch=sm_90a scale.cu -o cuda12.cubin
$NVCC13 -cubin -arch=sm_90a scale.cu -o cuda13.cubin

# Without kernels.
$NVCC12 -fatbin -arch=sm_70 -x cu /dev/null -o empty.fatbin
$NVCC12 -fatbin -arch=compute_70 -x cu /dev/null -o empty-ptx.fatbin
$NVCC12 -cubin -arch=sm_70 -x cu /dev/null -o empty.cubin
$NVCC12 -ptx -arch=sm_70 -x cu /dev/null -o empty.ptx

# Linked with no target, so that nvcc adds a module without kernels for its default one.
$NVCC12 -c -Xcompiler=-fPIC $(code 80) scale.cu -o scale.o
$NVCC12 -dlink -cudadevrt=none -Xcompiler=-fPIC scale.o -o link.o
$NVCC12 -shared -cudart=none -Xlinker=-s,-z,noseparate-code,-soname,libscale.so.1,--no-as-needed scale.o link.o -o libscale.so.1
rm -f libscale.a
ar rcD libscale.a scale.o
rm scale.o link.o

# Separately compiled: the linked module has no PTX, but the driver can link the object's anew.
$NVCC12 -dc -Xcompiler=-fPIC -arch=sm_70 scale.cu -o scale.o
$NVCC12 -dlink -cudadevrt=none -Xcompiler=-fPIC -arch=sm_70 scale.o -o link.o
ld -r -S scale.o link.o -o cuda12-rdc.o
rm scale.o link.o

hip="-x hip -O2 -nogpuinc -nogpulib -include hip-launch.h scale.cu"
$CLANG17 -c --offload-arch=gfx900 --offload-arch=gfx90a:xnack- $hip -o hip5.o
$CLANG17 -c -fgpu-rdc --offload-arch=gfx1030 $hip -o hip5-rdc.o
$CLANG17 -c --offload-device-only --no-gpu-bundle-output --offload-arch=gfx90a:xnack+ $hip -o hip5.hsaco
$CLANG21 -c --offload-compress --offload-arch=gfx942 --offload-arch=gfx11-generic $hip -o hip7-compressed.o
chmod 644 libscale.so.1 hip5.hsaco
