package main

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/quiltcli"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/urfave/cli/v2"
)

// groupSetup holds the commands that must work even if the settings file is faulty.
const groupSetup = "Learn and set up"

// allCommands lists the commands in the order of the help.
func allCommands() []*cli.Command {
	group := func(title string, commands ...*cli.Command) []*cli.Command {
		for _, command := range commands {
			command.Category = title
		}
		return commands
	}
	return slices.Concat(
		group("Bring in upstream's fixes and releases", dep3Command(), lintCommand(), pickCommand(), rebaseCommand()),
		group("Plan and build packages", backportCommand(), buildCommand(), cacheCommand(), envCommand(),
			planCommand(), sourceCommand(), testCommand(), withdrawCommand()),
		group("Examine GPU code and toolkits", inspectCommand(), probeCommand(), scanCommand()),
		group("Run in CI", ciCommand(), imageCommand(), reportCommand()),
		group("Keep the patch stack, as quilt does", quiltcli.Commands()...),
		group(groupSetup, completionCommand(), helpCommand(),
			&cli.Command{Name: "__complete", Hidden: true, SkipFlagParsing: true, Action: complete}),
	)
}

// rootCommand is gpudeb itself, with all its commands. Parsing, help, man pages and completion all work from it.
func rootCommand() *cli.Command {
	root := &cli.Command{
		Name:      "gpudeb",
		Usage:     "patch, plan and build Debian packages of GPU software",
		ArgsUsage: "COMMAND [ARGUMENT...]",
		Description: `gpudeb turns one Debian packaging into correctly versioned packages for each suite and each variant,
such as CPU, CUDA or ROCm. It also keeps that packaging's patches in order. Every command has a --help option.

The exit status is 0 for success, and 1 when the input is at fault, as with a conflict or a failed build. It is 2 for
wrong usage or a failure of gpudeb itself. The commands that come from quilt exit as they do in quilt. When gpudeb runs
through a link named quilt, it has only those commands.

The file ~/.config/gpudeb/config can give the long options of the other commands new defaults, as in "Suite: bookworm".

Example:
   gpudeb build gpu-burn/trixie --suite bookworm`,
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "version", Usage: "print gpudeb's version"}},
		Subcommands: allCommands(),
		Action:      runProgram,
	}
	prepare(root, root.Name)
	return root
}

// run runs a command line, given without the program's name.
func run(args []string) error {
	cli.HelpFlag = nil // or urfave/cli would take an operand beside --help for the name of a command
	root := rootCommand()
	app := &cli.App{
		Name:                      root.Name,
		HelpName:                  root.HelpName,
		Flags:                     root.Flags,
		Commands:                  root.Subcommands,
		Action:                    root.Action,
		OnUsageError:              root.OnUsageError,
		Writer:                    clearing{terminal.Stdout()},
		ErrWriter:                 clearing{terminal.Stderr()},
		HideHelp:                  true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	for _, command := range app.Commands {
		command.HelpName = command.Name // app.Run puts the program's name before it
	}
	return app.Run(append([]string{root.Name}, flagsFirst(root, args)...))
}

func runProgram(c *cli.Context) error {
	if c.Bool("version") {
		version, _ := programVersion()
		fmt.Fprintln(c.App.Writer, "gpudeb", version)
		return nil
	}
	if c.Args().Present() {
		return unknownCommandError(c, c.Command, c.Args().First())
	}
	fmt.Fprint(c.App.ErrWriter, manual.Overview(rootCommand()))
	return cli.Exit("", exitFailure)
}

// prepare gives a command its full name. Unless it parses its own flags, it also gets --help, short usage errors and
// a context that Ctrl-C ends.
func prepare(command *cli.Command, fullName string) {
	command.HelpName, command.HideHelp = fullName, true
	for _, sub := range command.Subcommands {
		prepare(sub, fullName+" "+sub.Name)
	}
	if command.SkipFlagParsing {
		return
	}
	command.Flags = append(command.Flags, &cli.BoolFlag{Name: "help", Aliases: []string{"h"}, Hidden: true})
	command.OnUsageError = onUsageError
	action := command.Action
	command.Action = func(c *cli.Context) error {
		switch {
		case c.Bool("help"):
			fmt.Fprint(c.App.Writer, manual.Help(command))
			return nil
		case action != nil:
			return runInterruptibly(c, action)
		case c.Args().Present():
			return unknownCommandError(c, command, c.Args().First())
		}
		fmt.Fprint(c.App.ErrWriter, manual.Help(command))
		return cli.Exit("", exitFailure)
	}
}

func runInterruptibly(c *cli.Context, action cli.ActionFunc) error {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer screen.close()
	c.Context = ctx
	err := runWithSettings(c, action)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func unknownCommandError(c *cli.Context, parent *cli.Command, word string) error {
	names := lists.Map(parent.VisibleCommands(), func(command *cli.Command) string { return command.Name })
	if len(names) == 0 {
		return usageErrorf(c, "%s has no commands of its own", parent.HelpName)
	}
	return usageErrorf(c, "unknown command %q%s", word, didYouMean(word, names))
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return usageErrorf(c, "%v", err)
	}
	names := lists.Map(c.Command.Flags, func(flag cli.Flag) string { return "--" + flag.Names()[0] })
	return usageErrorf(c, "unknown option %s%s", manual.Dashed(name), didYouMean("--"+name, names))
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
