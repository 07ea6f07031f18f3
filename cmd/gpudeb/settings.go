package main

import (
	"fmt"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/settings"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/urfave/cli/v2"
)

// takesSettings leaves out quilt's commands, which have the quiltrc, and those of groupSetup.
func takesSettings(command *cli.Command) bool {
	return command != nil && !command.SkipFlagParsing && command.Category != groupSetup
}

// runWithSettings runs a command with the defaults of the user's settings file. An error says which of them were used.
func runWithSettings(c *cli.Context, action cli.ActionFunc) error {
	_, words, _ := strings.Cut(c.Command.HelpName, " ")
	name, _, _ := strings.Cut(words, " ")
	if !takesSettings(c.App.Command(name)) {
		return action(c)
	}
	file, err := settings.Read(lists.Filter(c.App.Commands, takesSettings))
	if err != nil {
		return err
	}
	applied, err := file.Apply(c, name)
	if err != nil {
		return err
	}
	err = action(c)
	if err != nil && err.Error() != "" && applied != nil {
		return fmt.Errorf("%w\n  %s set %s", err, file.Path, strings.Join(applied, ", "))
	}
	return err
}
