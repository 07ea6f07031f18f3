package quiltcli

import (
	"errors"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func init() {
	register(&Command{
		Name:     "grep",
		Synopsis: "[-h|options] {pattern} [file...]",
		Summary:  "run grep on the tree's files, leaving out the patches and .pc",
		Details:  "The options are grep's. Put its own -h after --, and a pattern that starts with a dash after a second --.",
		Example:  "grep -n cudaMalloc src",

		ownArguments: true,
		run:          grep,
	})
}

func grep(c *call) error {
	options, paths := splitGrepArguments(c.args)
	if options == nil {
		return errUsage
	}
	s, err := c.open(reading | noSeries | anySeries)
	if err != nil {
		return err
	}
	for i, given := range paths {
		paths[i] = c.fromRoot(given)
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	files, err := regularFiles(paths, filepath.Clean(s.PatchesDir()), filepath.Clean(s.PCDir()))
	if err != nil {
		return err
	}
	const filesPerRun = 4000
	for batch := range slices.Chunk(files, filesPerRun) {
		err := c.interact(c.userCommand("exec grep -H", slices.Concat(options, []string{"--"}, batch)...))
		if status, ran := errors.AsType[*exec.ExitError](err); ran && status.ExitCode() != 1 { // as in quilt, no match is no failure
			return failed
		} else if err != nil && !ran {
			return err
		}
	}
	return nil
}

// splitGrepArguments parts grep's options, which then hold the pattern, from the paths. Without a pattern they are nil.
func splitGrepArguments(args []string) (options, paths []string) {
	if at := slices.Index(args, "--"); at >= 0 {
		args = slices.Delete(slices.Clone(args), at, at+1)
	}
	hasPattern := false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			paths, i = append(paths, args[i+1:]...), len(args)
		case len(arg) < 2 || arg[0] != '-':
			paths = append(paths, arg)
		default:
			name, wantsValue := grepOptionWithValue(arg)
			hasPattern = hasPattern || slices.Contains([]string{"e", "f", "regexp", "file"}, name)
			if options = append(options, arg); wantsValue && i+1 < len(args) {
				i++
				options = append(options, args[i])
			}
		}
	}
	switch {
	case hasPattern:
		return options, paths
	case len(paths) == 0:
		return nil, nil
	}
	return append(options, "-e", paths[0]), paths[1:]
}

// grepOptionWithValue names the option in arg that has a value, if any, and says whether that is the next argument.
func grepOptionWithValue(arg string) (name string, next bool) {
	if long, ok := strings.CutPrefix(arg, "--"); ok {
		name, _, attached := strings.Cut(long, "=")
		return name, !attached && slices.Contains([]string{"regexp", "file", "max-count", "label", "after-context", "before-context", "context",
			"binary-files", "devices", "directories", "include", "exclude", "exclude-from", "exclude-dir", "group-separator"}, name)
	}
	if at := strings.IndexAny(arg, "ABCDdefm"); at >= 0 {
		return arg[at : at+1], at == len(arg)-1
	}
	return "", false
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
