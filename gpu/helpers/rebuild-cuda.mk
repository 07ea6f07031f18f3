# Another release has its own host compiler, and may have dropped some targets.
ifdef GPU_OTHER_RELEASE
export GPU_HOST_CC := $(firstword $(wildcard /usr/bin/cuda-gcc /usr/lib/nvidia-cuda-toolkit/bin/gcc))
export GPU_HOST_CXX := $(firstword $(wildcard /usr/bin/cuda-g++ /usr/lib/nvidia-cuda-toolkit/bin/g++))
export CUDAHOSTCXX := $(GPU_HOST_CXX)
export NVCC_PREPEND_FLAGS := $(filter-out -ccbin=%,$(NVCC_PREPEND_FLAGS))
ifdef GPU_TARGETS
gpu_accepted := $(shell env -u NVCC_APPEND_FLAGS nvcc --list-gpu-code)
gpu_dropped := $(filter-out $(foreach t,$(gpu_accepted),$(t) $(t)a $(t)f),$(GPU_TARGETS))
gpu_without = $(filter-out $(foreach t,$(gpu_dropped:sm_%=%),%=sm_$(t) %=compute_$(t) sm_$(t) $(t) $(t)-real),$(1))
gpu_space := $() $()
export GPU_TARGETS := $(call gpu_without,$(GPU_TARGETS))
export GPU_TARGET_FLAGS := $(call gpu_without,$(GPU_TARGET_FLAGS))
export NVCC_APPEND_FLAGS := $(call gpu_without,$(NVCC_APPEND_FLAGS))
export CUDAARCHS := $(subst $(gpu_space),;,$(call gpu_without,$(subst ;, ,$(CUDAARCHS))))
gpu_kept = $(if $(call gpu_without,$(subst .,,$(1))),$(1))
export GPU_CUDA_CAPABILITIES := $(strip $(foreach c,$(GPU_CUDA_CAPABILITIES),$(call gpu_kept,$(c))))
$(if $(GPU_TARGETS),,$(error CUDA $(GPU_CUDA_VERSION) compiles for none of $(gpu_dropped)))
$(if $(and $(gpu_dropped),$(filter 0,$(MAKELEVEL))),$(warning CUDA $(GPU_CUDA_VERSION) has dropped $(gpu_dropped)))
endif
endif
