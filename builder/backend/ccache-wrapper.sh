#!/bin/bash
# Stands in for a compiler, and runs it through ccache. ccache calls this script again, as the compiler.
real='@REAL@'
if [[ -n $GPUDEB_COMPILING ]]; then
	exec -a "$0" "$real" "$@"
fi
export GPUDEB_COMPILING=1
case " $* " in
*" -c "* | *" -dc "* | *" --compile "*) ;;
*) exec -a "$0" "$real" "$@" ;;
esac
if [[ $real != *nvcc ]]; then
	exec ccache "$0" "$@"
fi

# nvcc takes options, the GPU targets among them, from variables that ccache does not look at.
export CCACHE_COMPILERCHECK="$CCACHE_COMPILERCHECK $NVCC_PREPEND_FLAGS | $NVCC_APPEND_FLAGS | $NVCC_CCBIN"
# It reads a file once for the host and once for each GPU. Only its list of dependencies shows all of that.
export CCACHE_COMPILERTYPE=nvcc CCACHE_DEPEND=1
case " $* " in
*" -MD "* | *" -MMD "*) exec ccache "$0" "$@" ;;
esac
list=$(mktemp)
trap 'rm -f "$list"' EXIT
ccache "$0" "$@" -MD -MF "$list"
