// Package git is the one way in which gpudeb runs git and reads the files of a commit.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/redact"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/patches"
)

// Repo is a directory of a repository.
type Repo string

// Output runs git in the repository and returns what it prints, which may not be larger than limits.File.
func (r Repo) Output(ctx context.Context, args ...string) ([]byte, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := tool.Git.Command(ctx, append([]string{"-C", string(r), "--literal-pathspecs"}, args...)...)
	// A hook's environment names the hook's own repository, and would overrule -C.
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool {
		return plaintext.HasAnyPrefix(variable, "GIT_DIR=", "GIT_WORK_TREE=", "GIT_INDEX_FILE=")
	})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	out, err := limits.ReadAll("git's output", stdout, limits.File)
	if err != nil {
		stop()
		_ = cmd.Wait()
		return nil, err
	}
	if err := cmd.Wait(); err != nil {
		reason := strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: ")
		return nil, errors.Join(ctx.Err(), fmt.Errorf("git failed: %s", redact.Text(reason)))
	}
	return out, nil
}

// Tree reads the files of a commit when they are asked for, by their names from the top of the repository.
func (r Repo) Tree(ctx context.Context, commit string) patches.Tree {
	return patches.TreeFunc(func(name string) (*patches.Blob, error) {
		entry, err := r.Output(ctx, "ls-tree", "--full-tree", "--end-of-options", commit, name)
		facts := strings.Fields(string(entry)) // its mode, kind, id and name
		if len(facts) < 3 {
			return nil, err
		}
		mode, isFile := map[string]fs.FileMode{"100644": 0o644, "100755": 0o755, "120000": fs.ModeSymlink | 0o777}[facts[0]]
		if !isFile {
			return &patches.Blob{Mode: fs.ModeDir}, nil
		}
		data, err := r.Output(ctx, "cat-file", "blob", facts[2])
		return &patches.Blob{Data: data, Mode: mode}, err
	})
}
