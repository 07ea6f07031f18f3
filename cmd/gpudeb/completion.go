package main

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/urfave/cli/v2"
)

//go:embed completion
var completionScripts embed.FS

func init() {
	addCommand(func() *cli.Command {
		return &cli.Command{
			Name:      "completion",
			Category:  groupSetup,
			Usage:     "print the script that makes a shell complete gpudeb's commands",
			ArgsUsage: "bash|zsh|fish",
			Description: `It completes commands, options, patches, variants, suites and GPUs. The Debian package installs all three scripts.

Example:
   source <(gpudeb completion bash)`,
			Action: func(c *cli.Context) error {
				script, err := completionScripts.ReadFile("completion/gpudeb." + c.Args().First())
				if err != nil || c.NArg() != 1 {
					return usageErrorf(c, "name one shell: bash, zsh or fish")
				}
				_, err = c.App.Writer.Write(script)
				return err
			},
		}
	})
	// The scripts call this with the words after "gpudeb", up to the one being typed. It prints a line for each
	// candidate, perhaps with a tab and a description. If there is none, the shell completes file names.
	addCommand(func() *cli.Command {
		return &cli.Command{Name: "__complete", Hidden: true, SkipFlagParsing: true, HideHelp: true, Action: func(c *cli.Context) error {
			if words := c.Args().Slice(); len(words) > 0 {
				for _, candidate := range complete(c, words[:len(words)-1], words[len(words)-1]) {
					fmt.Fprintln(c.App.Writer, candidate)
				}
			}
			return nil
		}}
	})
}

func complete(c *cli.Context, before []string, typed string) []string {
	page := programPage()
	if len(before) > 0 && before[0] == "help" {
		before = before[1:]
	}
	for len(before) > 0 && len(page.Groups) > 0 {
		var found bool
		if page, found = page.Command(before[0]); !found {
			return nil
		}
		before = before[1:]
	}
	candidates := slices.Clone(candidatesFor(c, page, before, typed))
	return slices.DeleteFunc(candidates, func(candidate string) bool { return !strings.HasPrefix(candidate, typed) })
}

func candidatesFor(c *cli.Context, page manual.Page, args []string, typed string) (candidates []string) {
	if len(args) > 0 {
		if option, _ := page.Option(args[len(args)-1]); option.Value != "" {
			return optionValues(c.Context, page, option, args)
		}
	}
	name, _, attached := strings.Cut(typed, "=")
	switch option, known := page.Option(name); {
	case attached && known:
		for _, value := range optionValues(c.Context, page, option, args) {
			candidates = append(candidates, name+"="+value)
		}
	case strings.HasPrefix(typed, "-") && !slices.Contains(args, "--"):
		for _, option := range append(page.Options, manual.Option{Names: []string{"--help"}, Help: "show the help"}) {
			for _, name := range option.Names {
				candidates = append(candidates, name+"\t"+option.Help)
			}
		}
	case len(page.Groups) > 0:
		for _, command := range page.Commands() {
			candidates = append(candidates, command.Word()+"\t"+command.Summary)
		}
	default:
		return operands(c.Context, page)
	}
	return candidates
}
