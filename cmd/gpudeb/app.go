package main

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/urfave/cli/v2"
)

// The groups of commands in the help.
const (
	groupStack    = "Keep the patch stack (as quilt does)"
	groupBackport = "Backport"
	groupBuild    = "Build"
	groupGPU      = "Examine GPU code and toolkits"
	groupCI       = "Run in CI"
	groupSetup    = "Learn and set up"
)

// commands holds a constructor for each command. Each command's file adds its own from init.
var commands []func() *cli.Command

func addCommand(constructor func() *cli.Command) { commands = append(commands, constructor) }

// rootCommand is gpudeb itself.
func rootCommand() *cli.Command {
	root := &cli.Command{
		Name:      "gpudeb",
		Usage:     "patch, plan and build Debian packages of GPU software",
		ArgsUsage: "COMMAND [ARGUMENT...]",
		Description: `gpudeb turns one Debian packaging into versioned packages for each suite and GPU flavour, and keeps that
packaging's patches in order. Each command has --help.

The exit status is 0 for success, 1 for a verdict against the input, such as a conflict or a failed build, and 2 for
wrong usage or a failure of the tool. quilt's commands have quilt's statuses. Through a link named quilt, gpudeb is
quilt and nothing else.

Example:
   gpudeb build gpu-burn/trixie --suite bookworm`,
		Flags: []cli.Flag{&cli.BoolFlag{Name: "version", Usage: "print gpudeb's version"}},
	}
	for _, constructor := range commands {
		root.Subcommands = append(root.Subcommands, prepare(constructor()))
	}
	return root
}

func newApp() *cli.App {
	cli.HelpFlag = nil // or urfave/cli would answer --help with its own form of the help
	root := rootCommand()
	return &cli.App{
		Name:                      root.Name,
		HelpName:                  root.Name,
		Flags:                     append(root.Flags, helpFlag()),
		Commands:                  root.Subcommands,
		HideHelp:                  true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              onUsageError,
		Action:                    runProgram,
	}
}

func runProgram(c *cli.Context) error {
	switch {
	case c.Bool("version"):
		version, _ := programVersion()
		fmt.Fprintln(c.App.Writer, "gpudeb", version)
	case c.Bool("help"):
		return runHelp(c)
	default:
		return unknownCommand(c)
	}
	return nil
}

func helpFlag() cli.Flag {
	return &cli.BoolFlag{Name: "help", Aliases: []string{"h"}, Hidden: true}
}

// prepare gives a command, unless it parses its own flags, --help, short usage errors and a context that Ctrl-C ends.
func prepare(command *cli.Command) *cli.Command {
	if command.SkipFlagParsing {
		return command
	}
	command.HideHelp, command.Flags = true, append(command.Flags, helpFlag())
	command.OnUsageError = onUsageError
	for _, sub := range command.Subcommands {
		prepare(sub)
	}
	action := command.Action
	if action == nil {
		action = unknownCommand
	}
	command.Action = func(c *cli.Context) error {
		if c.Bool("help") {
			printHelp(c.App.Writer, pageOf(c))
			return nil
		}
		ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		c.Context = ctx
		err := action(c)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	}
	return command
}

func unknownCommand(c *cli.Context) error {
	if c.Args().Present() {
		return unknownCommandError(c, pageOf(c), c.Args().First())
	}
	printHelp(c.App.ErrWriter, pageOf(c))
	return cli.Exit("", exitFailure)
}

func unknownCommandError(c *cli.Context, parent manual.Page, word string) error {
	var names []string
	for _, command := range parent.Commands() {
		names = append(names, command.Word())
	}
	if len(names) == 0 {
		return usageErrorf(c, "%s has no commands of its own", parent.Name)
	}
	return usageErrorf(c, "unknown command %q%s", word, didYouMean(word, names))
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return usageErrorf(c, "%v", err)
	}
	var names []string
	for _, flag := range c.Command.Flags {
		names = append(names, "--"+flag.Names()[0])
	}
	return usageErrorf(c, "unknown option %s%s", dashed(name), didYouMean("--"+name, names))
}

// didYouMean is the end of a message about an unknown word, if a valid one is near it.
func didYouMean(word string, valid []string) string {
	if nearest := suggest.Nearest(word, valid); nearest != "" && len(strings.TrimLeft(word, "-")) > 1 {
		return "; did you mean " + nearest + "?"
	}
	return ""
}

// usageErrorf reports wrong usage and points to the command's help.
func usageErrorf(c *cli.Context, format string, args ...any) error {
	return fmt.Errorf("%s\n  for help: %s --help", fmt.Sprintf(format, args...), c.Command.HelpName)
}
