package quiltcli

import (
	"cmp"
	"errors"
	"os/exec"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/urfave/cli/v2"
)

var patchOption = &cli.StringFlag{Name: "P", Usage: "act on this `PATCH` instead of the top one"}

func init() {
	register(command{run: func(c *call) error { return c.eachFile(c.add) }, Command: &cli.Command{
		Name:        "add",
		Usage:       "let a patch track files; do this before you change or create them",
		ArgsUsage:   "[-P patch] {file} ...",
		Description: example("add Makefile"),
		Flags:       []cli.Flag{patchOption},
	}})
	register(command{run: func(c *call) error { return c.eachFile(c.remove) }, Command: &cli.Command{
		Name:      "remove",
		Usage:     "restore files, and take them out of a patch",
		ArgsUsage: "[-P patch] {file} ...",
		Description: `If a file has edits that are in no patch, a copy of it is kept, and the command says where.` +
			example("remove Makefile"),
		Flags: []cli.Flag{patchOption},
	}})
	register(command{run: func(c *call) error { return c.eachFile(c.revert) }, Command: &cli.Command{
		Name:        "revert",
		Usage:       "undo the edits to files since the last refresh",
		ArgsUsage:   "[-P patch] {file} ...",
		Description: `A copy of each edited file is kept, and the command says where.` + example("revert Makefile"),
		Flags:       []cli.Flag{patchOption},
	}})
	register(command{run: edit, Command: &cli.Command{
		Name:        "edit",
		Usage:       "add files to the top patch, and open them in $VISUAL or $EDITOR",
		ArgsUsage:   "file ...",
		Description: example("edit Makefile"),
	}})
}

// eachFile goes on after a file that fails. The status is 1 if any did, or else 2 if any was already tracked.
func (c *call) eachFile(do func(patch, file string) error) error {
	if len(c.args) == 0 {
		return errUsage
	}
	if _, err := c.open(writing); err != nil {
		return err
	}
	patch, err := c.findApplied(c.value("P"))
	if err != nil {
		return err
	}
	c.quietRescue = true
	var status error
	for _, file := range c.filesFromRoot() {
		switch err := do(patch, file); {
		case err == nil:
		case finding.Is(err, finding.TagAlreadyTracked):
			status = cmp.Or(status, c.withStatus(nothingToDo, err))
		case finding.Is(err, finding.TagShadowed) && c.command.Name != "add":
			status = c.refuse("%s", finding.From(err)[0].Message)
		default:
			status = c.withStatus(failed, err)
		}
	}
	return status
}

func (c *call) add(patch, file string) error {
	err := c.stack.Add(patch, file)
	if err == nil {
		c.printf("File %s added to patch %s\n", file, c.stack.Label(patch))
	}
	return err
}

func (c *call) remove(patch, file string) error {
	err := c.stack.Remove(patch, file)
	if err == nil {
		c.printf("File %s removed from patch %s\n", file, c.stack.Label(patch))
	}
	return err
}

func (c *call) revert(patch, file string) error {
	changed, err := c.stack.Revert(patch, file)
	if err == nil && changed {
		c.printf("Changes to %s in patch %s reverted\n", file, c.stack.Label(patch))
	} else if err == nil {
		c.printf("File %s is unchanged\n", file)
	}
	return err
}

func edit(c *call) error {
	if err := c.eachFile(c.add); err != nil && !errors.Is(err, nothingToDo) {
		return err
	}
	patch := c.stack.Top()
	var operands []string
	for _, file := range c.filesFromRoot() {
		operands = append(operands, asOperand(file))
	}
	editorError := c.interact(c.editor(operands...))
	failure, editorFailed := errors.AsType[*exec.ExitError](editorError)
	if editorError != nil && !editorFailed {
		return editorError
	}
	if err := c.untrackUncreated(patch); err != nil || !editorFailed {
		return err
	}
	return exit(max(1, failure.ExitCode()))
}

// untrackUncreated takes the files that did not exist before, and still do not, out of the patch again.
func (c *call) untrackUncreated(patch string) error {
	s, err := c.open(writing)
	if err != nil || s.Top() != patch {
		return err
	}
	for _, file := range c.filesFromRoot() {
		before, beforeError := s.Before(patch, file)
		after, afterError := s.Read(file)
		if err := cmp.Or(beforeError, afterError); err != nil {
			return err
		}
		if before == nil && after == nil && s.Tracks(patch, file) {
			if err := c.remove(patch, file); err != nil {
				return err
			}
		}
	}
	return nil
}
