#!/bin/sh
# Stands in for nvcc or hipcc, whose name has .real added, and runs it through ccache.
self=$(readlink -f "$0")
case " $* " in
*" -c "* | *" -dc "* | *" --compile "*) ;;
*) exec "$self.real" "$@" ;;
esac
case $self in
*/nvcc) CCACHE_COMPILERTYPE=nvcc ;;
*) CCACHE_COMPILERTYPE=clang ;;
esac

# Both compilers take options, the GPU targets among them, from variables that ccache does not look at.
CCACHE_NAMESPACE=$CCACHE_NAMESPACE$(env | grep -E '^(NVCC|CUDA|HIP|HCC|ROCM)' | sort | sha256sum | cut -c-32)

# One run of the preprocessor shows either the host's code or one GPU's, and would hide an edit to the rest.
# In depend mode ccache compares whole files instead. That takes a list of them from the compiler.
CCACHE_DEPEND=1
export CCACHE_COMPILERTYPE CCACHE_NAMESPACE CCACHE_DEPEND
case " $* " in
*" -MD "* | *" -MMD "*) exec ccache "$self.real" "$@" ;;
esac
list=$(mktemp)
trap 'rm -f "$list"' EXIT
ccache "$self.real" "$@" -MD -MF "$list"
