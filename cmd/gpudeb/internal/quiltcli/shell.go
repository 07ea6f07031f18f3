package quiltcli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: subshell, needs: reading, find: anyPatch, ownArguments: true, Command: &cli.Command{
		Name:      "shell",
		Usage:     "run a command in a copy of the tree, and add its changes to the top patch",
		ArgsUsage: "[command]",
		Description: `Without a command, your shell runs. If a change cannot be carried over, such as one to a binary
file, the copy is kept and its place is printed.` + example("shell sed -i s/cc/gcc/ Makefile"),
	}})
}

func subshell(c *call) error {
	copied, err := c.stack.Copy(c.ctx)
	if err != nil {
		return err
	}
	if len(c.args) == 0 {
		c.args = []string{cmp.Or(c.env("SHELL"), "/bin/sh")}
	}
	cmd := c.userCommand("", c.args...)
	cmd.Dir = filepath.Join(copied.Dir, c.subdir)
	err = c.interact(cmd)
	if _, ran := errors.AsType[*exec.ExitError](err); ran || err == nil {
		err = c.carryBack(copied)
	}
	if err != nil {
		c.report(err)
		return c.fail(failed, "The copy of the tree is kept in %s", copied.Dir)
	}
	return os.RemoveAll(copied.Dir)
}

func (c *call) carryBack(copied *quilt.Copy) error {
	s, err := c.open(writing)
	if err != nil {
		return err
	}
	added, left, err := s.CarryBack(copied)
	if err != nil {
		return err
	}
	for _, name := range added {
		c.printf("File %s added to patch %s\n", name, s.Label(s.Top()))
	}
	if err := c.commit(); err != nil || left == nil {
		return err
	}
	return fmt.Errorf("not carried over, as binary, among the patches, or changed here too: %s", strings.Join(left, ", "))
}
