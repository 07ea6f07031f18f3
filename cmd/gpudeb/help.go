package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/urfave/cli/v2"
)

func helpCommand() *cli.Command {
	return &cli.Command{
		Name:      "help",
		Usage:     "show a command's help, or write the help as man pages or Markdown",
		ArgsUsage: "[COMMAND...]",
		Description: `Example:
   gpudeb help cache prune`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "man", Usage: "write a man page for each command into `DIR`", TakesFile: true},
			&cli.BoolFlag{Name: "markdown", Usage: "print all the help as one Markdown document"},
		},
		Action: runHelp,
	}
}

func runHelp(c *cli.Context) error {
	command, rest := descend(rootCommand(), c.Args().Slice())
	switch {
	case len(rest) > 0:
		return unknownCommandError(c, command, rest[0])
	case c.IsSet("man"):
		return writeManPages(command, c.String("man"))
	case c.Bool("markdown"):
		fmt.Fprint(c.App.Writer, manual.Reference(command))
	default:
		fmt.Fprint(c.App.Writer, manual.Help(command))
	}
	return nil
}

func writeManPages(top *cli.Command, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	version, date := programVersion()
	for _, command := range manual.All(top) {
		file := filepath.Join(dir, manual.ManName(command)+".1")
		if err := os.WriteFile(file, []byte(manual.Man(command, version, date)), 0o666); err != nil {
			return err
		}
	}
	return nil
}
