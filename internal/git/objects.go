package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/patches"
)

// List gives each path in a commit or tree its mode and its id, parted by a space. Directories have only their mode.
func (r Repo) List(ctx context.Context, tree string) (map[string]string, error) {
	records, err := r.Records(ctx, "ls-tree", "-rtz", "--full-tree", "--end-of-options", tree)
	listing := make(map[string]string, len(records))
	for _, record := range records {
		facts, name, _ := strings.Cut(record, "\t")
		mode, rest, _ := strings.Cut(facts, " ")
		if id, isBlob := strings.CutPrefix(rest, "blob "); isBlob {
			listing[name] = mode + " " + id
		} else {
			listing[name] = Mode(fs.ModeDir)
		}
	}
	return listing, err
}

// IsFile reports whether a value of List is that of a file or a symbolic link.
func IsFile(entry string) bool { return strings.Contains(entry, " ") }

// Objects reads many files through one git process. It is not safe for concurrent use.
type Objects struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

// Objects starts that process. The caller must close it.
func (r Repo) Objects(ctx context.Context) (*Objects, error) {
	cmd := r.command(ctx, Call{Args: []string{"cat-file", "--batch=%(objectsize)"}})
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &Objects{cmd, requests, bufio.NewReader(answers)}, cmd.Start()
}

// Read returns the file that a value of List describes, or nil for "". One past limits.File is a finding.
func (o *Objects) Read(entry string) (*patches.Blob, error) {
	mode, id, isFile := strings.Cut(entry, " ")
	switch {
	case entry == "":
		return nil, nil
	case !isFile:
		return &patches.Blob{Mode: fs.ModeDir}, nil
	}
	if _, err := fmt.Fprintln(o.requests, id); err != nil {
		return nil, fmt.Errorf("git failed: %w", err)
	}
	answer, _ := o.answers.ReadString('\n')
	size, err := strconv.Atoi(strings.TrimSpace(answer))
	if err != nil {
		return nil, fmt.Errorf("git cannot read the object %s", id)
	}
	if size > limits.File {
		_, _ = o.answers.Discard(size + 1)
		return nil, limits.TooLarge("the file", limits.File)
	}
	data := make([]byte, size+1)
	_, err = io.ReadFull(o.answers, data)
	return &patches.Blob{Data: data[:size], Mode: modeOf(mode)}, err
}

// Close ends the process.
func (o *Objects) Close() {
	_ = o.requests.Close()
	_ = o.cmd.Wait()
}
