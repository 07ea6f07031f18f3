package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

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
		case hasAttachedValue(command, arg):
			reordered = append(reordered, arg[:2], arg[2:])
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

// hasAttachedValue recognises -j2. urfave/cli itself reads -j=2, and long names after one dash.
func hasAttachedValue(command *cli.Command, arg string) bool {
	name, _, _ := strings.Cut(arg[1:], "=")
	known := slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
	return !known && takesValue(command, arg[1:2])
}

// dashed is an option's name as it is typed.
func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}
