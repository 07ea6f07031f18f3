package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Each script completes the line in $LINE as its shell does at a tab, and prints the candidates.
var completers = map[string]string{
	"bash": `source <(gpudeb completion bash)
		COMP_LINE=$LINE COMP_POINT=${#LINE} _gpudeb gpudeb
		eval "printf '%s\n' ${COMPREPLY[*]}"`,
	"fish": `gpudeb completion fish | source; complete -C $LINE | cut -f1`,
	// zsh completes only in its line editor, so a second one runs on a pseudo-terminal.
	"zsh": `zmodload zsh/zpty; zpty editor zsh -f -i
		zpty -w editor 'autoload compinit; compinit -uD; source <(gpudeb completion zsh)'
		zpty -w editor 'compadd() { local -a got; builtin compadd -O got "$@"; print -rl -- $got >> ../candidates }'
		zpty -w editor 'tab() { zle complete-word; exit }; zle -N tab; bindkey "^I" tab'
		zpty -wn editor "$LINE"$'\t'; zpty -r editor >/dev/null; sort -u ../candidates; rm ../candidates`,
}

func TestShellsComplete(t *testing.T) {
	for shell, script := range completers {
		t.Run(shell, func(t *testing.T) {
			needTool(t, shell, "apt install "+shell)
			c := newCheckout(t)
			c.run(`gpudeb push; gpudeb rename 'first$(one).patch'`)
			for line, want := range map[string][]string{
				"gpudeb pus":             {"push"},
				"gpudeb cache ":          {"list", "prune"},
				"gpudeb pop ":            {"first$(one).patch"},
				"gpudeb build --varia":   {"--variant"},
				"gpudeb plan --variant ": {"base", "twin"},
			} {
				cmd := exec.CommandContext(t.Context(), "timeout", "60", shell, "-c", script)
				cmd.Dir, cmd.Env = c.dir, slices.Concat(c.env, []string{"LINE=" + line})
				output, err := cmd.CombinedOutput()
				got := strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
				if err != nil || !slices.Equal(got, want) {
					t.Errorf("%q gives %q (%v), want %q", line, got, err, want)
				}
			}
		})
	}
}
