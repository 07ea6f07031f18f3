package main

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/internal/getopt"
	"github.com/urfave/cli/v2"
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
		if err := checkArguments(rootCommand(), args); err != nil {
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

func checkArguments(root *cli.Command, args []string) error {
	command, args := descend(root, args)
	if len(command.Subcommands) > 0 && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return fmt.Errorf("%s has no command %q", command.HelpName, args[0])
	}
	if command.Name == "grep" || command.Name == "shell" { // the options are another program's
		return nil
	}
	line, err := getopt.Parse(args, append(manual.Getopt(command.Flags), "h|help")...)
	for _, word := range line.Words {
		if strings.HasPrefix(word, "--") && word != "--help" && flagNamed(command, word) == nil {
			return fmt.Errorf("%s has no option %s", command.HelpName, word)
		}
	}
	return err
}

func TestWrongCommandLinesAreNoticed(t *testing.T) {
	root := rootCommand()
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
