#!/bin/sh
# Stands in for nvcc or hipcc, whose name has .real added, and runs it through ccache.
self=$(readlink -f "$0")
case " $* " in
*" -c "* | *" -dc "* | *" --compile "*) ;;
*) exec "$self.real" "$@" ;;
esac

# Both compilers take options, the GPU targets among them, from variables that ccache does not look at.
CCACHE_NAMESPACE=$CCACHE_NAMESPACE$(env | grep -E '^(NVCC|CUDA|HIP|HCC|ROCM)' | sort | sha256sum | cut -c-32)
export CCACHE_NAMESPACE

# Each compiles a file once for the host and once for each GPU, and ccache must see what every pass reads.
# hipcc shows all of that in its preprocessed output, but not in its list of dependencies. With nvcc it is the reverse.
case $self in
*/hipcc) CCACHE_COMPILERTYPE=clang CCACHE_NODEPEND=1 exec ccache "$self.real" "$@" ;;
esac
export CCACHE_COMPILERTYPE=nvcc CCACHE_DEPEND=1
case " $* " in
*" -MD "* | *" -MMD "*) exec ccache "$self.real" "$@" ;;
esac
list=$(mktemp)
trap 'rm -f "$list"' EXIT
ccache "$self.real" "$@" -MD -MF "$list"
