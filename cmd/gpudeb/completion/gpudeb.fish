# fish completion for gpudeb

function __gpudeb_has_candidates
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -g __gpudeb_candidates (command $words[1] __complete $words[2..] "$typed" 2>/dev/null)
    set -q __gpudeb_candidates[1]
end

complete -c gpudeb -n __gpudeb_has_candidates -f -a '$__gpudeb_candidates'
