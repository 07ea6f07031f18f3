package quiltcli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/getopt"
	"github.com/gpudeb/gpudeb/internal/terminal"
)

// Version is the release of quilt whose behaviour the commands have.
const Version = "0.68"

// exit ends a command with a status, once it has said all that it has to say.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const (
	failed      exit = 1
	nothingToDo exit = 2
)

// errUsage ends a command with its usage line.
var errUsage = errors.New("wrong usage")

// Main runs a command line and returns its exit status. program is "quilt" or "gpudeb".
func Main(program string, args []string) int {
	c := &call{ctx: context.Background(), program: program}
	return c.finish(c.start(args))
}

// start finds the command, reads the configuration, and runs the one with the other.
func (c *call) start(args []string) error {
	name, rcFile, args := splitGlobalOptions(args)
	if name == "" && slices.Contains(args, "--version") {
		c.printf("%s\n", Version)
		return nil
	}
	candidates := matching(name)
	if name == "" || len(candidates) == 0 {
		c.printf("%s", overview(c.program))
		if name == "" && (slices.Contains(args, "-h") || slices.Contains(args, "--help")) {
			return nil
		}
		return failed
	}
	if len(candidates) > 1 {
		return c.fail(failed, "%s : %s", name, strings.Join(candidates, " "))
	}
	c.command = commands[candidates[0]]
	c.command.HelpName = c.program + " " + c.command.Name
	if err := c.configure(rcFile); err != nil {
		return err
	}
	help, err := c.parse(args)
	if err != nil {
		return err
	}
	if help {
		c.printf("%s", strings.ReplaceAll(manual.Help(c.command.Command), "\n  gpudeb ", "\n  "+c.program+" "))
		return nil
	}
	if !c.command.takes.allows(len(c.args)) {
		return errUsage
	}
	if c.command.needs != 0 {
		if err := c.openPatch(c.command.needs, c.command.find); err != nil {
			return err
		}
	}
	c.colors, err = c.palette()
	if err != nil {
		return err
	}
	c.paged = c.command.paged
	return c.command.run(c)
}

// splitGlobalOptions takes out the command's name and the options that quilt accepts on either side of it.
func splitGlobalOptions(args []string) (name, rcFile string, rest []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return name, rcFile, append(rest, args[i:]...)
		case arg == "--quiltrc" && i+1 < len(args):
			i++
			rcFile = args[i]
		case strings.HasPrefix(arg, "--quiltrc="):
			rcFile = strings.TrimPrefix(arg, "--quiltrc=")
		case arg == "--trace" || strings.HasPrefix(arg, "--trace="):
		case name == "" && !strings.HasPrefix(arg, "-"):
			name = arg
		default:
			rest = append(rest, arg)
		}
	}
	return name, rcFile, rest
}

// parse reads the command's default arguments and then the given ones.
func (c *call) parse(given []string) (help bool, err error) {
	defaults, err := c.words("QUILT_" + strings.ToUpper(c.command.Name) + "_ARGS")
	if err != nil {
		return false, err
	}
	c.args = slices.Concat(defaults, given)
	if c.command.ownArguments {
		return slices.Equal(given, []string{"-h"}) || slices.Equal(given, []string{"--help"}), nil
	}
	line, err := getopt.Parse(c.args, append(manual.Getopt(c.command.Flags), "h|help")...)
	if err != nil {
		c.warnf("%s: %v\n", c.command.HelpName, err)
		return false, errUsage
	}
	c.Options, c.args = line.Options, line.Operands
	return c.Has("h"), nil
}

// finish commits what the command did, even if it then failed, as quilt keeps the patches before one that fails.
func (c *call) finish(err error) int {
	if commitError := c.release(); commitError != nil {
		err = commitError
	}
	status := c.report(err)
	if err := c.flush(); err != nil && status == 0 {
		fmt.Fprintf(terminal.Stderr(), "%s: %v\n", c.program, err)
		return int(failed)
	}
	return status
}

// report prints an error, and returns the status that it stands for.
func (c *call) report(err error) int {
	if status, ok := errors.AsType[exit](err); ok || err == nil {
		return int(status)
	}
	if errors.Is(err, errUsage) {
		c.paged = false
		c.printf("Usage: %s\n", manual.Usage(c.command.Command))
		return int(failed)
	}
	findings := finding.From(err)
	if findings == nil {
		c.warnf("%s: %v\n", c.program, err)
	}
	for _, f := range findings {
		c.tell(f)
	}
	return int(failed)
}

// tell prints a finding. One without a place is in quilt's words, which stand as they are.
func (c *call) tell(f finding.Finding) {
	switch {
	case f.File != "" && f.Severity == finding.Warning:
		f.Message = "warning: " + f.Message
		fallthrough
	case f.File != "":
		c.warnf("%s\n", f.Error())
	case f.Tag == finding.TagUnrecordedEdits:
		c.warnf("%s\n%s\n", f.Message, f.Remedy)
	case f.Remedy != "" && (c.explains() || f.Tag != finding.TagBinaryFile):
		c.warnf("%s\n  %s\n", f.Message, f.Remedy)
	default:
		c.warnf("%s\n", f.Message)
	}
}
