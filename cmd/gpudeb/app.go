package main

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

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
)

// commands holds a constructor for each command. Each command's file adds its own from init.
var commands []func() *cli.Command

func addCommand(constructor func() *cli.Command) { commands = append(commands, constructor) }

func newApp() *cli.App {
	app := &cli.App{
		Name:                      "gpudeb",
		Usage:                     "patch, plan and build Debian packages of GPU software",
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              onUsageError,
		Action:                    unknownCommand,
	}
	for _, constructor := range commands {
		app.Commands = append(app.Commands, prepare(constructor()))
	}
	return app
}

// prepare gives a command, unless it parses its own flags, short usage errors and a context that Ctrl-C ends.
func prepare(command *cli.Command) *cli.Command {
	if command.SkipFlagParsing {
		return command
	}
	command.HideHelpCommand = true
	command.OnUsageError = onUsageError
	for _, sub := range command.Subcommands {
		prepare(sub)
	}
	action := command.Action
	if action == nil {
		action = unknownCommand
	}
	command.Action = func(c *cli.Context) error {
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
	if !c.Args().Present() {
		if err := cli.ShowSubcommandHelp(c); err != nil {
			return err
		}
		return cli.Exit("", exitFailure)
	}
	var names []string
	for _, command := range c.Command.VisibleCommands() {
		names = append(names, command.Name)
	}
	return usageErrorf(c, "unknown command %q; %s", c.Args().First(), suggest.Hint(c.Args().First(), names))
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return usageErrorf(c, "%v", err)
	}
	var names []string
	for _, flag := range c.Command.VisibleFlags() {
		names = append(names, "--"+flag.Names()[0])
	}
	return usageErrorf(c, "unknown option --%s; %s", name, suggest.Hint("--"+name, names))
}

// usageErrorf reports wrong usage and points to the command's help.
func usageErrorf(c *cli.Context, format string, args ...any) error {
	return fmt.Errorf("%s\n  for help: %s --help", fmt.Sprintf(format, args...), c.Command.HelpName)
}

// flagsFirst moves a command's flags before its arguments, because urfave/cli stops reading flags at the first argument.
func flagsFirst(commands []*cli.Command, args []string) []string {
	if len(args) == 0 {
		return nil
	}
	at := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[0]) })
	if at < 0 || commands[at].SkipFlagParsing {
		return args
	}
	command, reordered := commands[at], []string{args[0]}
	if len(command.Subcommands) > 0 {
		return append(reordered, flagsFirst(command.Subcommands, args[1:])...)
	}
	var operands []string
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			operands, i = append(operands, args[i+1:]...), len(args)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			operands = append(operands, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			reordered = append(reordered, arg)
		case i+1 == len(args):
			return append(reordered, arg) // the parser reports the missing value
		default:
			reordered = append(reordered, arg, args[i+1])
			i++
		}
	}
	return slices.Concat(reordered, []string{"--"}, operands)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}
