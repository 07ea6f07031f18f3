
# CMake reads the targets from gpu.cmake, before the project's own choice. Whatever a build then passes to the
# compiler, gpu-targets.pl replaces it with the targets above; gpu-targets.c.in says how.
gpu_dir := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
ifneq ($(wildcard $(gpu_dir)/gpu-targets.pl),)
export CMAKE_TOOLCHAIN_FILE ?= $(gpu_dir)/gpu.cmake
gpu_library := $(gpu_dir)/.gpu-targets
ifeq ($(MAKECMDGOALS)$(origin GPU_RETARGET),cleanundefined)
export GPU_RETARGET := $(shell rm -f '$(gpu_library)')
else ifeq ($(origin GPU_RETARGET),undefined)
ifneq ($(shell gcc -shared -fPIC -o '$(gpu_library)' -x c '$(gpu_dir)/gpu-targets.c.in' && echo made),made)
$(error debian/gpu-targets.c.in cannot be compiled)
endif
export GPU_RETARGET := $(gpu_dir)/gpu-targets.pl
export LD_PRELOAD := $(if $(LD_PRELOAD),$(LD_PRELOAD):)$(gpu_library)
export ASAN_OPTIONS := verify_asan_link_order=0$(if $(ASAN_OPTIONS),:$(ASAN_OPTIONS))
endif
endif
