package quiltcli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/source"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"
)

const systemQuiltrc = "/etc/quilt.quiltrc"

// settings are the environment as the quiltrc leaves it.
type settings struct {
	variables map[string]expand.Variable // nil if no quiltrc was read
	defaults  map[string]string
	shell     *interp.Runner
	// debianDefaults says that gpudeb, under its own name, is in a Debian source tree.
	debianDefaults bool
	fuzz           int
}

// configure reads the quiltrc: the one given, or $QUILTRC, or the user's, or the system's.
func (c *call) configure(rcFile string) (err error) {
	c.startDir, err = os.Getwd()
	if err != nil {
		return err
	}
	if c.program != "quilt" {
		_, c.debianDefaults = source.StackRoot(c.startDir)
	}
	if c.debianDefaults {
		const form, color = "-p ab --no-timestamps --no-index", " --color=auto"
		c.defaults = map[string]string{
			"QUILT_REFRESH_ARGS": form, "QUILT_DIFF_ARGS": form + color, "QUILT_PATCH_OPTS": "--reject-format=unified",
			"QUILT_PUSH_ARGS": color, "QUILT_SERIES_ARGS": color, "QUILT_PATCHES_ARGS": color,
		}
	}
	rcFile = cmp.Or(rcFile, os.Getenv("QUILTRC"))
	switch {
	case rcFile == "-":
		return nil
	case rcFile != "":
	case exists(os.Getenv("HOME") + "/.quiltrc"):
		rcFile = os.Getenv("HOME") + "/.quiltrc"
	case c.debianDefaults:
		c.defaults["QUILT_PATCHES_PREFIX"] = "yes"
		return nil
	case exists(systemQuiltrc):
		rcFile = systemQuiltrc
	default:
		return nil
	}
	return c.source(c.ctx, rcFile)
}

// exists follows links, so that a dangling one counts as no file.
func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// source runs a quiltrc, which is a bash script, in this process.
func (s *settings) source(ctx context.Context, path string) error {
	text, err := readQuiltrc(path)
	if err != nil || text == "" {
		return err
	}
	if _, err := syntax.NewParser().Parse(strings.NewReader(text), path); err != nil {
		return err
	}
	// The source builtin, unlike running the text itself, lets the file use "return".
	const name = "/proc/self/quiltrc"
	open := func(ctx context.Context, opened string, flag int, perm os.FileMode) (io.ReadWriteCloser, error) {
		if opened == name {
			return textFile{bytes.NewBufferString(text)}, nil
		}
		return interp.DefaultOpenHandler()(ctx, opened, flag, perm)
	}
	runner, err := interp.New(interp.StdIO(nil, os.Stdout, os.Stderr), interp.OpenHandler(open))
	if err != nil {
		return err
	}
	script, _ := syntax.NewParser().Parse(strings.NewReader("source "+name), path)
	if err := runner.Run(ctx, script); err != nil && runner.Exited() {
		return fmt.Errorf("%s: %w", path, err)
	}
	s.variables, s.shell = runner.Vars, runner
	return nil
}

// function returns a shell function of the quiltrc as a filter, or nil if there is none of that name.
func (c *call) function(name string) func(stdin []byte, args ...string) ([]byte, error) {
	if c.shell == nil || c.shell.Funcs[name] == nil {
		return nil
	}
	return func(stdin []byte, args ...string) ([]byte, error) {
		script, _ := syntax.NewParser().Parse(strings.NewReader(name+` "$@"`), name)
		var stdout bytes.Buffer
		subshell := c.shell.Subshell()
		if err := interp.StdIO(bytes.NewReader(stdin), &stdout, os.Stderr)(subshell); err != nil {
			return nil, err
		}
		subshell.Dir, _ = os.Getwd()
		subshell.Params = args
		err := subshell.Run(c.ctx, script.Stmts[0])
		return stdout.Bytes(), err
	}
}

type textFile struct{ *bytes.Buffer }

func (textFile) Close() error { return nil }

func readQuiltrc(path string) (string, error) {
	saved, err := plaintext.Read(path)
	var text strings.Builder
	for line := range strings.Lines(saved) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			line = strings.ToValidUTF8(line, "?") // the shell's parser insists on it, even for a name in an old comment
		}
		text.WriteString(line)
	}
	return text.String(), err
}

// lookup returns a variable's value, and whether it is set.
func (s *settings) lookup(name string) (string, bool) {
	value, set := os.LookupEnv(name)
	if s.variables != nil {
		value, set = s.variables[name].String(), s.variables[name].IsSet()
	}
	if !set {
		value, set = s.defaults[name]
	}
	return value, set
}

func (s *settings) env(name string) string {
	value, _ := s.lookup(name)
	return value
}

// firstSet returns the first of the variables that is set, even to nothing.
func (s *settings) firstSet(fallback string, names ...string) string {
	for _, name := range names {
		if value, set := s.lookup(name); set {
			return value
		}
	}
	return fallback
}

// words splits a variable as the shell would.
func (s *settings) words(name string) ([]string, error) {
	if s.env(name) == "" {
		return nil, nil
	}
	words, err := shell.Fields(s.env(name), s.env)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return words, nil
}
