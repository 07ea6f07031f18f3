// Package git is the one way in which gpudeb runs git and reads the files of a commit.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/patches"
)

// Repo is a directory of a repository.
type Repo string

// Call is one run of git.
type Call struct {
	Args  []string
	Env   []string // beyond the user's
	Stdin []byte
}

// Environment returns the user's variables for a program that runs git, without those that name a repository.
// A hook has them set to its own.
func Environment(variables []string) []string {
	return slices.DeleteFunc(variables, func(variable string) bool {
		return plaintext.HasAnyPrefix(variable, "GIT_DIR=", "GIT_WORK_TREE=", "GIT_INDEX_FILE=")
	})
}

func (r Repo) command(ctx context.Context, call Call) *exec.Cmd {
	options := []string{"-C", string(r), "--literal-pathspecs", "--no-optional-locks"}
	cmd := tool.Git.Command(ctx, append(options, call.Args...)...)
	cmd.Env = append(Environment(cmd.Env), call.Env...)
	if call.Stdin != nil {
		cmd.Stdin = bytes.NewReader(call.Stdin)
	}
	return cmd
}

// Output runs git in the repository and returns what it prints, which may not be larger than limits.File.
func (r Repo) Output(ctx context.Context, args ...string) ([]byte, error) {
	return r.Run(ctx, Call{Args: args})
}

// Line is Output for a command that prints one line.
func (r Repo) Line(ctx context.Context, args ...string) (string, error) {
	out, err := r.Output(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Records is Output for a command that ends each record with a NUL, as -z asks.
func (r Repo) Records(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Output(ctx, args...)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

// Run is Output with input or with more variables.
func (r Repo) Run(ctx context.Context, call Call) ([]byte, error) {
	stdout, err := tool.Stream(r.command(ctx, call))
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	out, err := limits.ReadAll("git's output", stdout, limits.File)
	if failure, failed := errors.AsType[*tool.Failure](err); failed {
		reason := strings.TrimPrefix(strings.TrimSpace(failure.Stderr), "fatal: ")
		return nil, errors.Join(ctx.Err(), fmt.Errorf("git failed: %s", reason))
	}
	return out, err
}

// Tree reads the files of a commit when they are asked for, by their names from the top of the repository.
func (r Repo) Tree(ctx context.Context, commit string) patches.Tree {
	return patches.TreeFunc(func(name string) (*patches.Blob, error) {
		entry, err := r.Output(ctx, "ls-tree", "--full-tree", "--end-of-options", commit, name)
		facts := strings.Fields(string(entry)) // its mode, kind, id and name
		if len(facts) < 3 {
			return nil, err
		}
		mode := modeOf(facts[0])
		if mode.IsDir() {
			return &patches.Blob{Mode: mode}, nil
		}
		data, err := r.Output(ctx, "cat-file", "blob", facts[2])
		return &patches.Blob{Data: data, Mode: mode}, err
	})
}

// modeOf reads git's mode. A submodule is a directory.
func modeOf(mode string) fs.FileMode {
	known := map[string]fs.FileMode{"100644": 0o644, "100755": 0o755, "120000": fs.ModeSymlink | 0o777}
	return cmp.Or(known[mode], fs.ModeDir)
}

// Mode is git's mode for a file, a symbolic link or a directory.
func Mode(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "040000"
	case mode&fs.ModeSymlink != 0:
		return "120000"
	case mode&0o111 != 0:
		return "100755"
	}
	return "100644"
}
