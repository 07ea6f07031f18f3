package quiltcli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: diff, needs: reading, find: appliedPatch, paged: true, Command: &cli.Command{
		Name:  "diff",
		Usage: "show the changes to a patch's files, with the edits since its last refresh",
		ArgsUsage: "[-p n|-p ab] [-u|-U num|-c|-C num] [--combine patch|-z] [-R] [-P patch] [--snapshot] " +
			"[--diff=utility] [--no-timestamps] [--no-index] [--sort] [--color[=always|auto|never]] [file ...]",
		Description: example("diff -z"),
		Flags: slices.Concat(formatOptions, []cli.Flag{
			&cli.StringFlag{Name: "P", Usage: "show this `PATCH` instead of the top one"},
			&cli.StringFlag{Name: "combine", Usage: "start at this earlier `PATCH`; - stands for the first one"},
			&cli.BoolFlag{Name: "z", Usage: "show only the edits since the last refresh"},
			&cli.BoolFlag{Name: "snapshot", Usage: "show the changes since the snapshot"},
			&cli.BoolFlag{Name: "R", Usage: "show the diff in reverse"},
			&cli.StringFlag{Name: "diff", Usage: "run `PROGRAM` on the old and the new version of each file"},
			colorOption,
		}),
	}})
}

func diff(c *call) (err error) {
	if c.Has("z") && (c.Has("combine") || c.Has("snapshot")) || c.Has("combine") && c.Has("snapshot") {
		return c.fail(failed, "Options `--combine', `--snapshot', and `-z' cannot be combined.")
	}
	s := c.stack
	scope := quilt.Scope{Patch: c.patch, Pending: c.Has("z"), Snapshot: c.Has("snapshot"), Reverse: c.Has("R")}
	if len(c.args) > 0 {
		scope.Only = c.filesFromRoot(c.args)
	}
	if from := c.Value("combine"); from == "-" {
		scope.From = s.Applied()[0]
	} else if from != "" {
		scope.From, err = appliedPatch(c, from)
		if err != nil {
			return err
		}
	}
	format, err := c.diffFormat(s.Series().Entry(c.patch))
	if err != nil {
		return err
	}
	comparison, err := s.Compare(scope)
	if err != nil {
		return err
	}
	if c.Has("diff") {
		return c.externalDiff(comparison.Changes)
	}
	rendered, err := comparison.Diff(format)
	c.write(c.colors.diff(terminal.Data(string(rendered.Text))))
	if err == nil && comparison.Shadowed {
		c.warnf("Warning: more recent patches modify files in patch %s\n", s.Label(scope.Patch))
	}
	return err
}

func (c *call) diffFormat(entry quilt.Entry) (quilt.Format, error) {
	format, err := c.format(c.Options, "diff")
	if err != nil || format.Style != "" {
		return format, err
	}
	format.Style, err = entry.Style()
	if err != nil {
		return format, c.refuseStyle("diff", entry.Strip)
	}
	return format, nil
}

// externalDiff shows each changed file in the user's program. The new side is the real file where it can be,
// so that the program can edit it.
func (c *call) externalDiff(changes []patches.Change) error {
	dir, err := os.MkdirTemp("", "quilt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var pairs [][]string
	for _, change := range changes {
		if change.Old.Equal(change.New) {
			continue
		}
		oldFile, oldError := c.materialize(filepath.Join(dir, "old"), change.Name, change.Old)
		newFile, newError := c.materialize(filepath.Join(dir, "new"), change.Name, change.New)
		if err := cmp.Or(oldError, newError); err != nil {
			return err
		}
		pairs = append(pairs, []string{oldFile, newFile})
	}
	for _, pair := range pairs {
		_ = c.interact(c.userCommand(c.Value("diff"), pair...)) // such programs fail to say "different"
	}
	return nil
}

// materialize returns a path that has the given contents of a file.
func (c *call) materialize(dir, name string, contents *patches.Blob) (string, error) {
	if contents == nil {
		return os.DevNull, nil
	}
	if current, _ := c.stack.Read(name); contents.Equal(current) {
		return asOperand(name), nil
	}
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, contents.Data, 0o400)
}

// asOperand keeps another program from taking a file's name for an option.
func asOperand(name string) string {
	if name[0] == '-' || name[0] == '+' {
		return "./" + name
	}
	return name
}
