# bash completion for gpudeb

_gpudeb() {
	local -a words
	local line=${COMP_LINE:0:COMP_POINT} candidate typed kept
	# COMP_WORDS is split at = and : too, so split the line again. Without -r, read undoes backslashes.
	# shellcheck disable=SC2162
	read -a words <<<"$line"
	[[ $line == *[^\\][[:space:]] ]] && words+=("")
	typed=${words[-1]}
	# Bash replaces only what follows the last of those signs.
	kept=${typed%"${typed##*[=:]}"}
	COMPREPLY=()
	while IFS=$'\t' read -r candidate _; do
		COMPREPLY+=("$(printf %q "${candidate#"$kept"}")")
	done < <(command "${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
}

complete -o bashdefault -o default -F _gpudeb gpudeb
