package quiltcli

import (
	"fmt"
	"strings"
	"testing"
)

var sampleOptions = []Option{
	{Short: "a"}, {Short: "p", Value: "N"}, {Short: "z", Value: "NAME", Optional: true},
	{Long: "color", Value: "WHEN", Optional: true}, {Long: "combine", Value: "PATCH"}, {Long: "no"}, {Long: "no-index"},
}

func TestGetoptReadsAsGNUDoes(t *testing.T) {
	for line, want := range map[string]string{
		"3 -a":                 "[{a }] [3] <nil>",
		"-ap1 -p ab":           "[{a } {p 1} {p ab}] [] <nil>",
		"-z name -zother":      "[{z } {z other}] [name] <nil>",
		"--color auto --col=x": "[{color } {color x}] [auto] <nil>",
		"--comb - - --no":      "[{combine -} {no }] [-] <nil>",
		"-a -- -p":             "[{a }] [-p] <nil>",
		"--co":                 "[] [] option '--co' is ambiguous",
		"--no-i=1":             "[] [] option '--no-index' doesn't allow an argument",
		"--combine":            "[] [] option '--combine' requires an argument",
		"-ap":                  "[] [] option requires an argument -- 'p'",
		"-x":                   "[] [] invalid option -- 'x'",
		"--zzz":                "[] [] unrecognized option '--zzz'",
	} {
		found, operands, err := getopt(sampleOptions, strings.Fields(line))
		if got := fmt.Sprint(found, operands, err); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func FuzzGetopt(f *testing.F) {
	f.Add("-ap1 --col=x 3 -- -z")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		if _, operands, _ := getopt(sampleOptions, args); len(operands) > len(args) {
			t.Errorf("%q has more operands than words: %q", line, operands)
		}
	})
}

func TestAllOfQuiltsCommandsAreThereWithHelp(t *testing.T) {
	var names []string
	for _, command := range Commands() {
		names = append(names, command.Name)
		if help := command.help("gpudeb"); !strings.Contains(help, "Example:\n  gpudeb "+command.Name) {
			t.Errorf("%s has no example:\n%s", command.Name, help)
		}
	}
	const want = "add annotate applied delete diff edit files fold fork graph grep header import init mail new next patches pop " +
		"previous push refresh remove rename revert series setup shell snapshot top unapplied upgrade"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got %s", got)
	}
}
