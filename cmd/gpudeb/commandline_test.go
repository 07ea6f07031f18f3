package main

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
	"mvdan.cc/sh/v3/syntax"
)

// checkCommandLines requires that a script is valid shell, and that gpudeb has the commands and options that it is given there.
// It returns the commands' names.
func checkCommandLines(t *testing.T, place, script string) []string {
	t.Helper()
	calls, err := gpudebCalls(script)
	if err != nil {
		t.Errorf("%s: not a shell script: %v", place, err)
	}
	var names []string
	for _, args := range calls {
		if err := checkArguments(&cli.Command{Name: "gpudeb", Subcommands: newApp().Commands}, args); err != nil {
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

func checkArguments(command *cli.Command, args []string) error {
	if len(command.Subcommands) > 0 && len(args) > 0 && !strings.HasPrefix(args[0], "-") && args[0] != "help" {
		sub := command.Command(args[0])
		if sub == nil {
			return fmt.Errorf("%s has no command %q", command.Name, args[0])
		}
		return checkArguments(sub, args[1:])
	}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		option, _, hasValue := strings.Cut(args[i], "=")
		name := strings.TrimLeft(option, "-")
		switch {
		case name == option || name == "" || name == "h" || name == "help" || name == "version" && command.Name == "gpudeb":
		case command.SkipFlagParsing && describesOption(command, option):
		case !slices.ContainsFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }):
			return fmt.Errorf("%s has no option %s", command.Name, option)
		case takesValue(command, name) && !hasValue:
			if i++; i == len(args) {
				return fmt.Errorf("%s needs a value", option)
			}
		}
	}
	return nil
}

// describesOption looks in the help of a command that reads its own options. Of a cluster such as -aq it checks the first.
func describesOption(command *cli.Command, option string) bool {
	if !strings.HasPrefix(option, "--") {
		option = option[:2]
	}
	return regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(option)).MatchString(command.ArgsUsage + " " + command.UsageText + " " + command.Description)
}

func TestWrongCommandLinesAreNoticed(t *testing.T) {
	root := &cli.Command{Name: "gpudeb", Subcommands: newApp().Commands}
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
