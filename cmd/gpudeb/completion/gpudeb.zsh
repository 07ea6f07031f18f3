#compdef gpudeb

_gpudeb() {
	local -a candidates
	local line
	for line in ${(f)"$(command ${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
		# _describe takes NAME:DESCRIPTION.
		candidates+=("${${${line//\\/\\\\}//:/\\:}/$'\t'/:}")
	done
	if (( $#candidates )); then
		_describe gpudeb candidates
	else
		[[ $PREFIX == -*=* ]] && compset -P 1 '*='
		_files
	fi
}

# The file is either the body of an autoloaded function, or sourced.
if [[ $funcstack[1] == _gpudeb ]]; then
	_gpudeb "$@"
else
	compdef _gpudeb gpudeb
fi
