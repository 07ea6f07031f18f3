package main

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"mvdan.cc/sh/v3/syntax"
)

// checkCommandLines requires that a script is valid shell, and that gpudeb has the commands and options that it is given there.
// It returns the arguments of each call.
func checkCommandLines(t *testing.T, place, script string) []string {
	t.Helper()
	calls, err := gpudebCalls(script)
	if err != nil {
		t.Errorf("%s: not a shell script: %v", place, err)
	}
	var names []string
	for _, args := range calls {
		if err := checkArguments(programPage(), args); err != nil {
			t.Errorf("%s: gpudeb %s: %v", place, strings.Join(args, " "), err)
		}
		names = append(names, strings.Join(args, " "))
	}
	return names
}

// gpudebCalls returns the arguments of each call of gpudeb. A word that is quoted or expands is cut where that starts.
func gpudebCalls(script string) ([][]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var calls [][]string
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			return true
		}
		words := make([]string, len(call.Args))
		for i, word := range call.Args {
			if literal, ok := word.Parts[0].(*syntax.Lit); ok {
				words[i] = literal.Value
			}
		}
		if len(words) > 0 && words[0] == "sudo" {
			words = words[1:]
		}
		if len(words) > 0 && path.Base(words[0]) == "gpudeb" {
			calls = append(calls, words[1:])
		}
		return true
	})
	return calls, nil
}

func checkArguments(page manual.Page, args []string) error {
	if len(page.Groups) > 0 && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		sub, found := page.Command(args[0])
		if !found {
			return fmt.Errorf("%s has no command %q", page.Name, args[0])
		}
		return checkArguments(sub, args[1:])
	}
	if page.Word() == "grep" || page.Word() == "shell" { // the options are another program's
		return nil
	}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, attached := strings.Cut(args[i], "=")
		if !strings.HasPrefix(name, "-") || name == "-" || name == "-h" || name == "--help" {
			continue
		}
		if name[1] != '-' && len(name) > 2 { // -p1 or -aq
			name, attached = name[:2], true
		}
		option, known := page.Option(name)
		if !known {
			return fmt.Errorf("%s has no option %s", page.Name, name)
		}
		if option.Value != "" && !attached {
			if i++; i == len(args) {
				return fmt.Errorf("%s needs a value", name)
			}
		}
	}
	return nil
}

func TestWrongCommandLinesAreNoticed(t *testing.T) {
	root := programPage()
	for line, valid := range map[string]bool{
		`gpudeb inspect --gpu sm_90 "$file"`:        true,
		`a=$(bin/gpudeb inspect --gpu="$g" --json)`: true,
		`gpudeb inspekt`:                            false,
		`true && sudo gpudeb inspect --gpus sm_90`:  false,
		`gpudeb inspect x.deb --gpu`:                false,
	} {
		calls, err := gpudebCalls(line)
		if err != nil || len(calls) != 1 || (checkArguments(root, calls[0]) == nil) != valid {
			t.Errorf("%s: calls %q (%v), want valid = %v", line, calls, err, valid)
		}
	}
}
