package main

import (
	"path/filepath"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/quiltcli"
	"github.com/urfave/cli/v2"
)

func init() {
	for _, command := range quiltcli.Commands() {
		command.Category = groupStack
		addCommand(func() *cli.Command { return command })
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
