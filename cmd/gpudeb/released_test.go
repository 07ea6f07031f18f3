package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
)

func TestEveryReleasedCommandAndOptionIsAccepted(t *testing.T) {
	list, err := os.ReadFile(repoRoot + "/testdata/released-options.txt")
	must(t, err)
	for line := range strings.Lines(string(list)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		name, options, _ := strings.Cut(line, ":")
		args := strings.Fields(name)[1:]
		command, _ := descend(rootCommand(), args)
		for option := range strings.FieldsSeq(options) {
			bare := strings.TrimRight(option, "[=]")
			flag := flagNamed(command, bare)
			_, optional := flag.(manual.OptionalValue)
			required := strings.HasSuffix(option, "=")
			if flag == nil || takesValue(command, bare) != required || optional != strings.HasSuffix(option, "]") {
				t.Errorf("%s has lost %s, or reads it differently", name, option)
			}
			args = append(args, bare)
			if required {
				args = append(args, "0") // a number, a time and a text alike
			}
		}
		help, err := exec.Command("gpudeb", append(args, "--help")...).CombinedOutput()
		if err != nil || !strings.HasPrefix(string(help), "Usage: "+name) {
			t.Errorf("gpudeb %s --help: %v\n%s", strings.Join(args, " "), err, help)
		}
	}
}
