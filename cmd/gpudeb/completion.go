package main

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/urfave/cli/v2"
)

//go:embed completion
var completionScripts embed.FS

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the script that makes a shell complete gpudeb's commands",
		ArgsUsage: "bash|zsh|fish",
		Description: `The script completes commands, options, patches, variants, suites and GPUs.
The Debian package installs it for all three shells.

Example:
   source <(gpudeb completion bash)`,
		Action: printCompletionScript,
	}
}

func printCompletionScript(c *cli.Context) error {
	script, err := completionScripts.ReadFile("completion/gpudeb." + c.Args().First())
	if err != nil || c.NArg() != 1 {
		return usageErrorf(c, "name one shell: bash, zsh or fish")
	}
	_, err = c.App.Writer.Write(script)
	return err
}

// complete is called by the scripts with the words after "gpudeb", up to the one being typed. It prints a line for each
// candidate, perhaps with a tab and a description. If there is none, the shell completes file names.
//
// urfave/cli's own completion is not used, because after "--" it runs the command that is being completed.
func complete(c *cli.Context) error {
	if c.NArg() == 0 {
		return nil
	}
	before, typed := c.Args().Slice()[:c.NArg()-1], c.Args().Get(c.NArg()-1)
	if len(before) > 0 && before[0] == "help" {
		before = before[1:]
	}
	command, args := descend(rootCommand(), before)
	for _, candidate := range candidatesFor(c.Context, command, args, typed) {
		if strings.HasPrefix(candidate, typed) {
			fmt.Fprintln(c.App.Writer, candidate)
		}
	}
	return nil
}

func candidatesFor(ctx context.Context, command *cli.Command, args []string, typed string) (candidates []string) {
	switch name, _, attached := strings.Cut(typed, "="); {
	case len(args) > 0 && takesValue(command, args[len(args)-1]):
		return optionValues(ctx, command, args[len(args)-1], args)
	case attached && takesValue(command, name):
		for _, value := range optionValues(ctx, command, name, args) {
			candidates = append(candidates, name+"="+value)
		}
	case strings.HasPrefix(typed, "-") && !slices.Contains(args, "--"):
		for _, flag := range command.VisibleFlags() {
			for _, name := range flag.Names() {
				candidates = append(candidates, manual.Dashed(name)+"\t"+manual.Meaning(flag))
			}
		}
		return append(candidates, "--help\tshow the help")
	case len(command.Subcommands) > 0 && len(args) == 0:
		for _, sub := range command.VisibleCommands() {
			candidates = append(candidates, sub.Name+"\t"+sub.Usage)
		}
	case len(command.Subcommands) == 0:
		return operands(ctx, command)
	}
	return candidates
}
