package main

import (
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/quiltcli"
	"github.com/urfave/cli/v2"
)

func init() {
	for _, command := range quiltcli.Commands() {
		addCommand(func() *cli.Command { return describeQuiltCommand(command) })
	}
}

// runAsQuilt runs a command line that is quilt's: any under that name, and under ours one of quilt's commands.
// They have their own option syntax, and start quicker without the other commands being set up.
func runAsQuilt(args []string) (status int, handled bool) {
	if filepath.Base(args[0]) == "quilt" {
		return quiltcli.Main("quilt", args[1:]), true
	}
	if len(args) > 1 && quiltcli.Has(args[1]) {
		return quiltcli.Main("gpudeb", args[1:]), true
	}
	return 0, false
}

// describeQuiltCommand gives a command its place in the help, the manual and completion.
func describeQuiltCommand(command *quiltcli.Command) *cli.Command {
	return &cli.Command{
		Name:            command.Name,
		Category:        groupStack,
		Usage:           command.Summary,
		ArgsUsage:       command.Synopsis,
		UsageText:       strings.TrimSpace("gpudeb " + command.Name + " " + command.Synopsis),
		Description:     command.Description("gpudeb"),
		SkipFlagParsing: true,
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			return cli.Exit("", quiltcli.Main("gpudeb", append([]string{command.Name}, c.Args().Slice()...)))
		},
	}
}
