package quiltcli

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"

	"github.com/gpudeb/gpudeb/quilt"
)

func init() {
	register(&Command{
		Name: "new", Synopsis: "[-p n|-p ab] {patchname}", Options: []Option{styleOption},
		Summary: "start an empty patch on top of the stack",
		Example: "new fix-paths.patch",
		run:     newPatch,
	})
	register(&Command{
		Name: "rename", Synopsis: "[-P patch] new_name", Options: []Option{patchOption},
		Summary: "give a patch another name",
		Example: "rename use-system-paths.patch",
		run:     rename,
	})
	register(&Command{
		Name: "fork", Synopsis: "[new_name]",
		Summary: "put a copy of the top patch in its place, and leave its file as it is",
		Details: "Without a name, fix.patch becomes fix-2.patch, and that fix-3.patch.",
		Example: "fork",
		run:     fork,
	})
	register(&Command{
		Name: "delete", Synopsis: "[-r] [--backup] [patch|-n]",
		Summary: "take a patch out of the series; the top one is popped first",
		Example: "delete -r -n",
		Options: []Option{
			{Short: "n", Help: "take out the next patch"},
			{Short: "r", Help: "remove its file too"},
			{Long: "backup", Help: "with -r, keep the file as NAME~"},
		},
		run: deletePatch,
	})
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
