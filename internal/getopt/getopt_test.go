package getopt

import (
	"fmt"
	"strings"
	"testing"
)

var sample = []string{"a", "p|strip:", "z::", "color::", "combine:", "no", "no-index"}

func TestParseReadsAsGNUDoes(t *testing.T) {
	for typed, want := range map[string]string{
		"3 -a":                 "[{a }] [3] <nil>",
		"-ap1 --strip ab":      "[{a } {p 1} {p ab}] [] <nil>",
		"-z name -zother":      "[{z } {z other}] [name] <nil>",
		"--color auto --col=x": "[{color } {color x}] [auto] <nil>",
		"--comb - - --no":      "[{combine -} {no }] [-] <nil>",
		"-a -- -p":             "[{a }] [-p] <nil>",
		"--co":                 "[] [] option '--co' is ambiguous",
		"--no-index=1":         "[] [] option '--no-index' doesn't allow an argument",
		"--combine":            "[] [] option '--combine' requires an argument",
		"-p":                   "[] [] option requires an argument -- 'p'",
		"-x":                   "[] [] invalid option -- 'x'",
		"--a":                  "[] [] unrecognized option '--a'",
	} {
		line, err := Parse(strings.Fields(typed), sample...)
		if got := fmt.Sprint(line.Options, line.Operands, err); got != want {
			t.Errorf("%s: got %s, want %s", typed, got, want)
		}
	}
}

func TestParseGoesOnAfterARefusedWord(t *testing.T) {
	line, err := Parse(strings.Fields("-xp 1 file --zzz=2 -a"), sample...)
	const want = "{[{p 1} {a }] [file] [-xp 1 --zzz=2 -a] [-xp --zzz=2]} invalid option -- 'x'"
	if got := fmt.Sprint(line, err); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("-ap1 --col=x 3 -- -z")
	f.Fuzz(func(t *testing.T, typed string) {
		args := strings.Split(typed, " ")
		line, _ := Parse(args, sample...)
		if lost := len(args) - len(line.Words) - len(line.Operands); lost != 0 && lost != 1 { // only -- may go
			t.Errorf("%q became %q", typed, line)
		}
	})
}
