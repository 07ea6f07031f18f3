package quiltcli

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/internal/getopt"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: grep, needs: reading | noSeries | anySeries, ownArguments: true, Command: &cli.Command{
		Name:      "grep",
		Usage:     "run grep on the tree's files, leaving out the patches and .pc",
		ArgsUsage: "[-h|options] {pattern} [file...]",
		Description: `All options are passed to grep. To pass grep's own -h, put it after --.
A pattern that starts with a dash goes after a second --.` + example("grep -n cudaMalloc src"),
	}})
}

func grep(c *call) error {
	options, paths := splitGrepArguments(c.args)
	if options == nil {
		return errUsage
	}
	paths = c.filesFromRoot(paths)
	if len(paths) == 0 {
		paths = []string{"."}
	}
	files, err := regularFiles(paths, filepath.Clean(c.stack.PatchesDir()), filepath.Clean(c.stack.PCDir()))
	if err != nil {
		return err
	}
	if terminal.Is(os.Stdout) { // grep's colours cannot be told from escapes in the files
		options = append(options, "--color=never")
	}
	const filesPerRun = 4000
	for batch := range slices.Chunk(files, filesPerRun) {
		cmd := c.userCommand("exec grep -H", slices.Concat(options, []string{"--"}, batch)...)
		cmd.Stderr = terminal.Stderr()
		if terminal.Is(os.Stdout) {
			cmd.Stdout = terminal.Stdout()
		}
		err := c.interact(cmd)
		const noMatch = 1 // as in quilt, that is no failure
		if status, ran := errors.AsType[*exec.ExitError](err); ran && status.ExitCode() != noMatch {
			return failed
		} else if err != nil && !ran {
			return err
		}
	}
	return nil
}

// grepOptions are those of grep that take a value, and one whose name would pass for an abbreviation of them.
var grepOptions = []string{
	"e|regexp:", "f|file:", "m|max-count:", "A|after-context:", "B|before-context:", "C|context:", "D|devices:",
	"d|directories:", "label:", "include:", "exclude:", "exclude-from:", "exclude-dir:", "group-separator:",
	"binary-files:", "binary",
}

// splitGrepArguments parts grep's options, which then hold the pattern, from the paths. Without a pattern they are nil.
func splitGrepArguments(args []string) (options, paths []string) {
	if at := slices.Index(args, "--"); at >= 0 {
		args = slices.Delete(slices.Clone(args), at, at+1)
	}
	line, _ := getopt.Parse(args, grepOptions...) // grep judges the other options
	switch {
	case line.Has("e", "f"):
		return line.Words, line.Operands
	case len(line.Operands) == 0:
		return nil, nil
	}
	return append(line.Words, "-e", line.Operands[0]), line.Operands[1:]
}

func regularFiles(paths []string, skipped ...string) ([]string, error) {
	var files []string
	for _, path := range paths {
		err := filepath.WalkDir(path, func(name string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() && slices.Contains(skipped, name) {
				return fs.SkipDir
			}
			if err == nil && d.Type().IsRegular() {
				files = append(files, name)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
