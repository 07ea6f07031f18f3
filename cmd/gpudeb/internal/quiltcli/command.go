// Package quiltcli is quilt's command line: its options, messages and exit statuses, on top of package quilt.
//
// Each command's file calls register from init. A command gets a [call], opens the stack through it, and
// prints through it. Afterwards the call commits the stack, releases the lock, and only then writes the output.
// So success is never reported for a change that did not reach the disk, and a pipe to another quilt cannot block.
package quiltcli

import (
	"fmt"
	"slices"
	"strings"
)

// Command is one of quilt's commands.
type Command struct {
	Name     string
	Synopsis string // what follows the name in the usage line
	Summary  string // one line, in lower case
	Details  string // optional paragraphs
	Example  string // what follows the program's name
	Options  []Option

	// ownArguments leaves all arguments in call.args, unparsed. Then -h asks for help only if it stands alone.
	ownArguments bool
	paged        bool
	run          func(*call) error
}

var commands []*Command

func register(command *Command) { commands = append(commands, command) }

// Commands lists the commands by name.
func Commands() []*Command {
	return slices.SortedFunc(slices.Values(commands), func(a, b *Command) int { return strings.Compare(a.Name, b.Name) })
}

// Has reports whether name is a command's full name.
func Has(name string) bool {
	return slices.ContainsFunc(commands, func(c *Command) bool { return c.Name == name })
}

// matching returns the command with this name, or else all that it abbreviates.
func matching(name string) []*Command {
	all := slices.DeleteFunc(Commands(), func(c *Command) bool { return !strings.HasPrefix(c.Name, name) })
	if len(all) > 0 && all[0].Name == name {
		return all[:1]
	}
	return all
}

func (command *Command) usage(program string) string {
	return strings.TrimSpace(fmt.Sprintf("Usage: %s %s %s", program, command.Name, command.Synopsis)) + "\n"
}

// Description is the details and the example.
func (command *Command) Description(program string) string {
	return strings.TrimSpace(fmt.Sprintf("%s\n\nExample:\n  %s %s", command.Details, program, command.Example))
}

func (command *Command) help(program string) string {
	width := 0
	for _, option := range command.Options {
		width = max(width, len(option.Spelling()))
	}
	var options string
	for _, option := range command.Options {
		options += fmt.Sprintf("  %-*s  %s\n", width, option.Spelling(), option.Help)
	}
	if options != "" {
		options += "\n"
	}
	summary := strings.ToUpper(command.Summary[:1]) + command.Summary[1:]
	return fmt.Sprintf("%s\n%s.\n\n%s%s\n", command.usage(program), summary, options, command.Description(program))
}

func overview(program string) string {
	text := fmt.Sprintf("Usage: %s [--quiltrc=FILE] command [-h] ...\n       %s --version\nCommands are:\n", program, program)
	for _, command := range Commands() {
		text += fmt.Sprintf("\t%-10s %s\n", command.Name, command.Summary)
	}
	return text + "\nThis is gpudeb standing in for quilt. --quiltrc reads FILE in place of ~/.quiltrc, or with - nothing.\n"
}
