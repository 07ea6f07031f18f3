package quiltcli

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"

	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: newPatch, Command: &cli.Command{
		Name:        "new",
		Usage:       "start an empty patch on top of the stack",
		ArgsUsage:   "[-p n|-p ab] {patchname}",
		Description: example("new fix-paths.patch"),
		Flags:       []cli.Flag{styleOption},
	}})
	register(command{run: rename, Command: &cli.Command{
		Name:        "rename",
		Usage:       "give a patch another name",
		ArgsUsage:   "[-P patch] new_name",
		Description: example("rename use-system-paths.patch"),
		Flags:       []cli.Flag{patchOption},
	}})
	register(command{run: fork, Command: &cli.Command{
		Name:      "fork",
		Usage:     "replace the top patch with a copy, and keep the old patch file",
		ArgsUsage: "[new_name]",
		Description: `If you give no name, fix.patch becomes fix-2.patch, and that becomes fix-3.patch.` +
			example("fork"),
	}})
	register(command{run: deletePatch, Command: &cli.Command{
		Name:        "delete",
		Usage:       "take a patch out of the series, popping it first if it is on top",
		ArgsUsage:   "[-r] [--backup] [patch|-n]",
		Description: example("delete -r -n"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "n", Usage: "take out the next patch instead of the top one"},
			&cli.BoolFlag{Name: "r", Usage: "remove the patch's file too"},
			&cli.BoolFlag{Name: "backup", Usage: "with -r, keep the file as NAME~"},
		},
	}})
}

func newPatch(c *call) error {
	if len(c.args) != 1 {
		return errUsage
	}
	var options []string
	if style := cmp.Or(c.value("p"), "1"); !isStyle(style) {
		return c.fail(failed, "Cannot create patches with -p%s, please specify -p0, p1, or -pab instead", style)
	} else if style != "1" {
		options = []string{"-p" + style}
	}
	s, err := c.open(writing | noSeries)
	if err != nil {
		return err
	}
	name := c.newPatchName(c.args[0])
	if err := s.New(name, options); err != nil {
		return err
	}
	c.printf("Patch %s is now on top\n", s.Label(name))
	return nil
}

func rename(c *call) error {
	if len(c.args) != 1 {
		return errUsage
	}
	s, err := c.open(writing)
	if err != nil {
		return err
	}
	name, err := c.findPatch(c.value("P"))
	if err != nil {
		return err
	}
	newName := c.newPatchName(c.args[0])
	if err := s.Rename(name, newName); err != nil {
		return err
	}
	c.printf("Patch %s renamed to %s\n", s.Label(name), s.Label(newName))
	return nil
}

func fork(c *call) error {
	s, name, err := c.openAt(writing, func(c *call, _ string) (string, error) { return c.top() })
	if err != nil {
		return err
	}
	newName := cmp.Or(c.newPatchName(c.firstArg()), quilt.ForkName(name))
	if err := s.Fork(name, newName); err != nil {
		return err
	}
	c.printf("Fork of patch %s created as %s\n", s.Label(name), s.Label(newName))
	return nil
}

func deletePatch(c *call) error {
	s, name, err := c.openAt(writing, (*call).patchToDelete)
	if err != nil {
		return err
	}
	if name == s.Top() {
		c.quietRescue = true
		if err := c.popOne(quilt.PopOptions{Force: true}, true); err != nil {
			return c.abandonUnreadable(name, err)
		}
		c.printPosition()
	}
	if c.has("r") && c.has("backup") && !s.IsApplied(name) {
		if err := s.BackUpPatch(name); err != nil {
			return err
		}
	}
	if err := s.Delete(name, c.has("r")); err != nil {
		return err
	}
	c.printf("Removed patch %s\n", s.Label(name))
	return nil
}

func (c *call) patchToDelete(given string) (string, error) {
	switch {
	case !c.has("n"):
		return c.findPatch(given)
	case given != "":
		return "", errUsage
	case c.stack.Next() == "":
		return "", c.fail(failed, "No next patch")
	}
	return c.stack.Next(), nil
}

// abandonUnreadable follows quilt, where a patch whose backups cannot be listed stops counting as applied, with
// find's words. Here that is only so for a patch without a file, and the backups stay where they are.
func (c *call) abandonUnreadable(name string, err error) error {
	s := c.stack
	failure, ok := errors.AsType[*fs.PathError](err)
	if !ok || failure.Op != "list" || !errors.Is(err, fs.ErrPermission) || s.HasPatch(name) {
		return err
	}
	s.Forget()
	backups := s.PCDir() + "/" + name
	c.printf("Removing patch %s\n", s.Label(name))
	return c.fail(failed, "Its backups stay in %s: find: '.%s': Permission denied", backups, strings.TrimPrefix(failure.Path, backups))
}
