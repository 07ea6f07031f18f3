package quiltcli

import (
	"cmp"
	"errors"
	"os/exec"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/urfave/cli/v2"
)

var patchOption = &cli.StringFlag{Name: "P", Usage: "act on this `PATCH` instead of the top one"}

func init() {
	registerForFiles(add, &cli.Command{
		Name:        "add",
		Usage:       "let a patch track files; do this before you change or create them",
		Description: example("add Makefile"),
	})
	registerForFiles(remove, &cli.Command{
		Name:  "remove",
		Usage: "restore files, and take them out of a patch",
		Description: `If a file has edits that are in no patch, a copy of it is kept, and the command says where.` +
			example("remove Makefile"),
	})
	registerForFiles(revert, &cli.Command{
		Name:        "revert",
		Usage:       "undo the edits to files since the last refresh",
		Description: `A copy of each edited file is kept, and the command says where.` + example("revert Makefile"),
	})
	register(command{run: edit, takes: atLeastOne, needs: writing, find: appliedPatch, Command: &cli.Command{
		Name:        "edit",
		Usage:       "add files to the top patch, and open them in $VISUAL or $EDITOR",
		ArgsUsage:   "file ...",
		Description: example("edit Makefile"),
	}})
}

func registerForFiles(do func(c *call, file string) error, described *cli.Command) {
	described.ArgsUsage, described.Flags = "[-P patch] {file} ...", []cli.Flag{patchOption}
	register(command{run: eachFile(do), takes: atLeastOne, needs: writing, find: appliedPatch, Command: described})
}

// eachFile goes on after a file that fails. The status is 1 if any did, or else 2 if any was already tracked.
func eachFile(do func(c *call, file string) error) func(*call) error {
	return func(c *call) (status error) {
		c.quietRescue = true
		for _, file := range c.filesFromRoot(c.args) {
			err := do(c, file)
			switch {
			case err == nil:
			case finding.Is(err, finding.TagAlreadyTracked):
				c.report(err)
				status = cmp.Or[error](status, nothingToDo)
			case finding.Is(err, finding.TagShadowed) && c.command.Name != "add":
				status = c.refuse("%s", finding.From(err)[0].Message)
			default:
				status = c.withStatus(failed, err)
			}
		}
		return status
	}
}

func add(c *call, file string) error {
	return c.confirm(c.stack.Add(c.patch, file), "File %s added to patch %s", file, c.stack.Label(c.patch))
}

func remove(c *call, file string) error {
	return c.confirm(c.stack.Remove(c.patch, file), "File %s removed from patch %s", file, c.stack.Label(c.patch))
}

func revert(c *call, file string) error {
	changed, err := c.stack.Revert(c.patch, file)
	if !changed {
		return c.confirm(err, "File %s is unchanged", file)
	}
	return c.confirm(err, "Changes to %s in patch %s reverted", file, c.stack.Label(c.patch))
}

func edit(c *call) error {
	if err := eachFile(add)(c); err != nil && !errors.Is(err, nothingToDo) {
		return err
	}
	editorError := c.interact(c.editor(lists.Map(c.filesFromRoot(c.args), asOperand)...))
	failure, editorFailed := errors.AsType[*exec.ExitError](editorError)
	if editorError != nil && !editorFailed {
		return editorError
	}
	if err := c.untrackUncreated(); err != nil || !editorFailed {
		return err
	}
	return exit(max(1, failure.ExitCode()))
}

// untrackUncreated takes the files that did not exist before, and still do not, out of the patch again.
func (c *call) untrackUncreated() error {
	s, err := c.open(writing)
	if err != nil || s.Top() != c.patch {
		return err
	}
	for _, file := range c.filesFromRoot(c.args) {
		before, beforeError := s.Before(c.patch, file)
		after, afterError := s.Read(file)
		if err := cmp.Or(beforeError, afterError); err != nil {
			return err
		}
		if before == nil && after == nil && s.Tracks(c.patch, file) {
			if err := remove(c, file); err != nil {
				return err
			}
		}
	}
	return nil
}
