#!/bin/bash
# Stands in for a compiler. A compile comes through here up to three times: from the build, which goes on to ccache,
# and from ccache, to preprocess and to compile. The last one runs the build's very arguments, whatever ccache made of
# them, so an object is the same with the cache and without.
#
# shellcheck disable=SC2154 # gpudeb puts these settings here: ccache objects state tree remote system identity
real=@REAL@
# SETTINGS
self=$0
[[ ${0%/*} != "${shims:-none}" ]] || self=$real

# compile runs the real compiler, and does not return.
compile() {
	export GPUDEB_COMPILER=real
	# nvcc writes its process id and the names of its temporary files into an object. Fixed ones make a build repeat.
	if [[ $real == *nvcc ]] && unshare --user --pid --fork true 2>/dev/null; then
		local sum
		read -r sum _ < <(md5sum <<<"$PWD $*")
		if mkdir "/tmp/nvcc-$sum" 2>/dev/null; then
			trap 'rm -rf "/tmp/nvcc-$sum"' EXIT
			# shellcheck disable=SC2016
			TMPDIR=/tmp/nvcc-$sum unshare --user --pid --kill-child /bin/bash -c 'exec -a "$0" "$@"' "$self" "$real" "$@"
			exit
		fi
	fi
	exec -a "$self" "$real" "$@"
}

# nvcc_steps prints the commands that nvcc would run. They show what it took from variables and option files.
nvcc_steps() {
	(GPUDEB_COMPILER=real exec -a "$self" "$real" --dryrun "$@" 2>&1) |
		sed -E 's/^#\$ //; s/tmpxft_[0-9a-f]{8}/tmpxft/g; /^PATH=/ s|^PATH=(.*)|PATH='\''\1'\''|'
}

# preprocess prints all that a compile reads. nvcc reads a file once for the host and once for each GPU.
preprocess() {
	if [[ $real == *nvcc ]]; then
		nvcc_steps "${original[@]}" | sed -nE '/^PATH=/p; / -E /s/ -o "[^"]*" *$//p' | GPUDEB_COMPILER=real /bin/sh -e
	else
		(compile "$@")
	fi
}

# answer_ccache is the compiler as ccache sees it.
answer_ccache() {
	local original=() arguments=() output=/dev/stdout preprocesses=false text
	eval "original=($GPUDEB_ARGUMENTS)"
	unset OBJCPLUS_INCLUDE_PATH GPUDEB_ARGUMENTS
	while (($#)); do
		[[ $1 != -E ]] || preprocesses=true
		if [[ $1 == -o ]]; then output=$2 && shift; else arguments+=("$1"); fi
		shift
	done
	$preprocesses || compile "${original[@]}"
	text=$(mktemp) || exit
	trap 'rm -f "$text"' EXIT
	preprocess "${arguments[@]}" >"$text" || exit
	# Preprocessing drops spaces and macros, which debugging information records. So the files' own bytes count too.
	{
		cat "$text"
		grep -a '^# 1 "[^<]' "$text" | cut -d '"' -f 2 | awk '!seen[$0]++' | xargs -d '\n' cat -- 2>/dev/null | b2sum
	} >>"$output"
	exit
}

# is_cacheable says whether the call is one compile of the package's own, with no output that ccache would miss.
is_cacheable() {
	local argument compiles=false
	[[ -w $state && $PWD/ == "$tree"/* && -z $CCACHE_DISABLE$OBJCPLUS_INCLUDE_PATH ]] || return
	for argument in "$PWD/" "$@"; do
		case $argument in
		-c | --compile | -dc | --device-c | -ptx | --ptx | -cubin | --cubin) compiles=true ;;
		-M | -MM) [[ $real == *nvcc ]] && compiles=true || return ;; # nvcc preprocesses for every target to answer
		-E | -v | -\#\#\# | - | *-dryrun | -keep* | --keep* | *-save-temps* | -m*=native | -fmodule*) return 1 ;;
		conftest.* | */CMakeScratch/* | */CMakeTmp/* | */CompilerId*/ | */meson-private/* | */tmpxft_*) return 1 ;; # probes
		esac
	done
	$compiles
}

# describe_nvcc shows ccache a plain compile with the same outputs, since it knows only some of nvcc's options.
describe_nvcc() {
	local steps outputs list previous argument
	steps=$(nvcc_steps "$@" | grep -v ^PATH=)
	outputs=$(sed -nE '/ -o "[^"]*tmpxft/d; s/.* -o "([^"]*)".*/\1/p' <<<"$steps")
	list=$(sed -n 's/^-- Filter Dependencies -- > //p' <<<"$steps")
	if [[ -z $outputs ]]; then # the list is all that is asked for
		outputs=$list list=
	fi
	local other_files=' -(M|Wp,-M|gsplit-dwarf|-coverage|f(test-cov|profile|stack-usage|dump|plugin)|specs|m[a-z]*=native)'
	[[ -n $outputs && $outputs != *$'\n'* && ! $steps =~ $other_files ]] || return
	shown=(-c "$state/nvcc.c" -o "$outputs")
	[[ -z $list ]] || shown+=(-MD -MF "$list")
	for argument; do
		[[ $previous != -MT && $previous != --dependency-target-name ]] || shown+=(-MT "$argument")
		previous=$argument
	done
	identity+=" $PWD $* $steps"
	export CCACHE_COMPILERTYPE=other
}

# describe_others lets gcc's objects outlive the tree's name, which changes with each upstream version and variant.
# That is right only where gcc is told to keep that name out of them. clang, like nvcc, makes symbols from it.
describe_others() {
	local argument keeps_paths=' (@|-f(lto|sanitize|prof|record))'
	local lists='^-Wp,(-MM?D),([^,]+),(-M[QT]),([^,]+)(,-MP)?$'
	shown=()
	for argument; do # ccache would preprocess each time for options that are given in this way
		if [[ $argument =~ $lists ]]; then
			shown+=("${BASH_REMATCH[1]}" -MF "${BASH_REMATCH[@]:2:3}" ${BASH_REMATCH[5]:+-MP})
		else
			shown+=("$argument")
		fi
	done
	if [[ $real == *clang* || " $* " != *" -ffile-prefix-map=$tree="* || " $*" =~ $keeps_paths ]]; then
		identity+=" $PWD $* $ROCM_PATH $HIP_PATH $HIP_DEVICE_LIB_PATH $CCC_OVERRIDE_OPTIONS"
		return
	fi
	export CCACHE_BASEDIR=$tree
	for argument; do
		[[ $argument != *"$tree"* && $argument != *-prefix-map=* ]] || identity+=" ${argument//"$tree"/TREE}"
	done
}

# names sums up which headers exist. ccache's quick lookup checks only those that were read last time, and so would
# miss a new one that comes first in the search.
names() {
	find "$tree" -name .pc -prune -o '(' -name '*.h*' -o -name '*.cuh' -o -name '*.in[cl]' -o -name '*.def' \
		-o -name '*.[it]pp' ')' -printf '%P\n' 2>/dev/null | LC_ALL=C sort | cat - "$state/names" | md5sum
}

[[ $GPUDEB_COMPILER != real ]] || exec -a "$self" "$real" "$@"
[[ $GPUDEB_COMPILER != ccache ]] || answer_ccache "$@"
quoted=${*@Q}
{ ((${#quoted} < 100000)) && is_cacheable "$@"; } || compile "$@" # a variable holds at most 128 KiB
unset "${!CCACHE_@}"
if [[ $real == *nvcc ]]; then describe_nvcc "$@" || compile "$@"; else describe_others "$@"; fi
export GPUDEB_COMPILER=ccache GPUDEB_ARGUMENTS=$quoted CCACHE_CONFIGPATH=/dev/null CCACHE_DIR=$objects
export CCACHE_STATSLOG=$state/log CCACHE_REMOTE_STORAGE=$remote CCACHE_RESHARE=1
CCACHE_COMPILERCHECK=string:$(b2sum <<<"$identity") || compile "$@"
# Only the quick lookup heeds this variable. When it changes, ccache preprocesses, and still finds the object.
OBJCPLUS_INCLUDE_PATH="$system $(names)"
export CCACHE_COMPILERCHECK OBJCPLUS_INCLUDE_PATH
exec -a ccache "$ccache" "$0" "${shown[@]}"
