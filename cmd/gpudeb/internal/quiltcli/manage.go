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
	register(command{run: newPatch, takes: justOne, needs: writing | noSeries, Command: &cli.Command{
		Name:        "new",
		Usage:       "start an empty patch on top of the stack",
		ArgsUsage:   "[-p n|-p ab] {patchname}",
		Description: example("new fix-paths.patch"),
		Flags:       []cli.Flag{styleOption},
	}})
	register(command{run: rename, takes: justOne, needs: writing, find: anyPatch, Command: &cli.Command{
		Name:        "rename",
		Usage:       "give a patch another name",
		ArgsUsage:   "[-P patch] new_name",
		Description: example("rename use-system-paths.patch"),
		Flags:       []cli.Flag{patchOption},
	}})
	register(command{run: fork, takes: atMostOne, needs: writing, find: anyPatch, Command: &cli.Command{
		Name:      "fork",
		Usage:     "replace the top patch with a copy, and keep the old patch file",
		ArgsUsage: "[new_name]",
		Description: `If you give no name, fix.patch becomes fix-2.patch, and that becomes fix-3.patch.` +
			example("fork"),
	}})
	register(command{run: deletePatch, takes: aPatch, needs: writing, find: patchToDelete, Command: &cli.Command{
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
	var options []string
	if style := cmp.Or(c.Value("p"), "1"); !isStyle(style) {
		return c.fail(failed, "Cannot create patches with -p%s, please specify -p0, p1, or -pab instead", style)
	} else if style != "1" {
		options = []string{"-p" + style}
	}
	name := c.newPatchName(c.args[0])
	return c.confirm(c.stack.New(name, options), "Patch %s is now on top", c.stack.Label(name))
}

func rename(c *call) error {
	s, newName := c.stack, c.newPatchName(c.args[0])
	return c.confirm(s.Rename(c.patch, newName), "Patch %s renamed to %s", s.Label(c.patch), s.Label(newName))
}

func fork(c *call) error {
	s, newName := c.stack, cmp.Or(c.newPatchName(c.firstArg()), quilt.ForkName(c.patch))
	return c.confirm(s.Fork(c.patch, newName), "Fork of patch %s created as %s", s.Label(c.patch), s.Label(newName))
}

func deletePatch(c *call) error {
	s, name := c.stack, c.patch
	if name == s.Top() {
		c.quietRescue = true
		popped, err := s.Pop(quilt.PopOptions{Force: true})
		if err != nil {
			return c.abandonUnreadable(name, err)
		}
		c.tellPopped(popped, true)
		c.printPosition()
	}
	if c.Has("r") && c.Has("backup") && !s.IsApplied(name) {
		if err := s.BackUpPatch(name); err != nil {
			return err
		}
	}
	return c.confirm(s.Delete(name, c.Has("r")), "Removed patch %s", s.Label(name))
}

func patchToDelete(c *call, given string) (string, error) {
	switch {
	case !c.Has("n"):
		return anyPatch(c, given)
	case given != "":
		return "", errUsage
	case c.stack.Next() == "":
		return "", c.fail(failed, "No next patch")
	}
	return c.stack.Next(), nil
}

// abandonUnreadable follows quilt, where a patch whose backups cannot be listed stops counting as applied, with
// find's words, which quilt's delete.test requires. Here that is only so for a patch without a file, and the backups
// stay where they are.
func (c *call) abandonUnreadable(name string, err error) error {
	s := c.stack
	failure, ok := errors.AsType[*fs.PathError](err)
	if !ok || failure.Op != "list" || !errors.Is(err, fs.ErrPermission) || s.HasPatch(name) {
		return err
	}
	s.Forget()
	backups := s.PCDir() + "/" + name
	c.printf("Removing patch %s\n", s.Label(name))
	unreadable := "." + strings.TrimPrefix(failure.Path, backups)
	return c.fail(failed, "Its backups stay in %s: find: '%s': Permission denied", backups, unreadable)
}
