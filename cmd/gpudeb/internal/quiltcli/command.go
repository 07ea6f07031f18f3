// Package quiltcli is quilt's command line: its options, messages and exit statuses, on top of package quilt.
//
// Each command's file calls register from init. A command gets a [call], opens the stack through it, and
// prints through it. Afterwards the call commits the stack, releases the lock, and only then writes the output.
// So success is never reported for a change that did not reach the disk, and a pipe to another quilt cannot block.
package quiltcli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/urfave/cli/v2"
)

// command is one of quilt's commands. urfave/cli describes it, but cannot read its options: see package getopt.
type command struct {
	*cli.Command
	run   func(*call) error
	takes operandCount
	// needs, if set, has the stack opened before run.
	needs access
	// find, if set, then fills in call.patch.
	find finder
	// ownArguments leaves all arguments in call.args, unparsed. Then -h asks for help only if it stands alone.
	ownArguments bool
	paged        bool
}

// operandCount is how many operands a command takes.
type operandCount int

const (
	anyNumber operandCount = iota
	none
	aPatch // which may be left out
	atMostOne
	justOne
	atLeastOne
)

func (o operandCount) allows(n int) bool {
	tooFew := n == 0 && (o == justOne || o == atLeastOne)
	tooMany := n > 0 && o == none || n > 1 && o != anyNumber && o != atLeastOne
	return !tooFew && !tooMany
}

var commands = map[string]command{}

func register(c command) {
	c.SkipFlagParsing, c.HideHelp = true, true
	c.Action = func(ctx *cli.Context) error {
		return cli.Exit("", Main("gpudeb", append([]string{c.Name}, ctx.Args().Slice()...)))
	}
	commands[c.Name] = c
}

// example ends a command's description.
func example(args string) string { return "\n\nExample:\n  gpudeb " + args }

func optional(name, usage string) cli.Flag {
	return manual.OptionalValue{StringFlag: &cli.StringFlag{Name: name, Usage: usage}}
}

// Commands lists the commands by name.
func Commands() []*cli.Command {
	return lists.Map(matching(""), func(name string) *cli.Command { return commands[name].Command })
}

// Has reports whether name is a command's full name.
func Has(name string) bool { return commands[name].Command != nil }

// matching returns name if a command has it, and otherwise all the names that it abbreviates.
func matching(name string) []string {
	if Has(name) {
		return []string{name}
	}
	names := slices.Sorted(maps.Keys(commands))
	return slices.DeleteFunc(names, func(full string) bool { return !strings.HasPrefix(full, name) })
}

func overview(program string) string {
	text := fmt.Sprintf("Usage: %[1]s [--quiltrc=FILE] command [-h] ...\n       %[1]s --version\nCommands are:\n", program)
	for _, command := range Commands() {
		text += fmt.Sprintf("\t%-10s %s\n", command.Name, command.Usage)
	}
	return text + "\nThis is gpudeb standing in for quilt.\n" +
		"--quiltrc=FILE reads FILE instead of ~/.quiltrc, and --quiltrc=- reads no such file.\n"
}
