package quiltcli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: subshell, ownArguments: true, Command: &cli.Command{
		Name:      "shell",
		Usage:     "run a command in a copy of the tree, and add its changes to the top patch",
		ArgsUsage: "[command]",
		Description: `Without a command, your shell runs. If a change cannot be carried over, such as one to a binary
file, the copy is kept and its place is printed.` + example("shell sed -i s/cc/gcc/ Makefile"),
	}})
}

func subshell(c *call) error {
	s, err := c.open(reading)
	if err != nil {
		return err
	}
	if _, err := c.top(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "quilt-")
	if err != nil {
		return err
	}
	_, err = tool.Output(tool.Tool{Name: "cp", Package: "coreutils"}.Command(c.ctx, "-a", "--reflink=auto", ".", dir))
	before, listError := listFiles(dir, s.PCDir())
	if err := cmp.Or(err, listError); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	cmd := c.userCommand("", c.args...)
	if len(c.args) == 0 {
		cmd = c.userCommand("", cmp.Or(c.env("SHELL"), "/bin/sh"))
	}
	cmd.Dir = filepath.Join(dir, c.subdir)
	err = c.interact(cmd)
	if _, ran := errors.AsType[*exec.ExitError](err); ran || err == nil {
		err = c.carryBack(dir, before)
	}
	if err != nil {
		c.report(err)
		return c.fail(failed, "The copy of the tree is kept in %s", dir)
	}
	return os.RemoveAll(dir)
}

// listFiles returns the files and links below dir, apart from those of git and of the stack's state.
func listFiles(dir, pc string) (map[string]fs.FileInfo, error) {
	found := map[string]fs.FileInfo{}
	return found, fs.WalkDir(files.Dir(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && (name == pc || d.Name() == ".git") {
			return fs.SkipDir
		}
		if err == nil && !d.IsDir() {
			found[name], err = d.Info()
		}
		return err
	})
}

func looksSame(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// carryBack amends the top patch with the changes made in the copy.
func (c *call) carryBack(dir string, before map[string]fs.FileInfo) error {
	s, err := c.open(writing)
	if err != nil {
		return err
	}
	after, err := listFiles(dir, s.PCDir())
	if err != nil {
		return err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changes []patches.Change
	var left []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if looksSame(before[name], after[name]) {
			continue
		}
		change, err := c.changeInCopy(dir, name, after[name])
		switch original, _ := os.Lstat(name); {
		case err == nil && change.Old.Equal(change.New):
		case err != nil, !looksSame(original, before[name]), strings.HasPrefix(name, s.PatchesDir()+"/"), patches.IsBinary(change.New.Content()):
			left = append(left, name)
		default:
			changes = append(changes, change)
		}
	}
	added, err := s.Amend(changes)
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

func (c *call) changeInCopy(dir, name string, info fs.FileInfo) (patches.Change, error) {
	old, err := c.stack.Read(name)
	change := patches.Change{Name: name, Old: old}
	if info == nil || err != nil {
		return change, err
	}
	change.New = &patches.Blob{Mode: info.Mode()}
	switch path := filepath.Join(dir, name); {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		change.New.Data = []byte(target)
		return change, err
	case !info.Mode().IsRegular() || info.Size() > limits.File:
		return change, fs.ErrInvalid
	default:
		change.New.Data, err = os.ReadFile(path)
		return change, err
	}
}
