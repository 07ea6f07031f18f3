package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/tool"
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

// Objects reads files through one git process, which starts when it is first needed.
// It is not safe for concurrent use.
type Objects struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

// Objects prepares that process. The caller must close it.
func (r Repo) Objects(ctx context.Context) *Objects {
	return &Objects{cmd: r.command(ctx, Call{Args: []string{"cat-file", batchFormat}})}
}

const batchFormat = "--batch=%(objecttype) %(objectsize)"

// Read returns what a commit has at a path from the top of the repository, or nil. It does not tell the kinds of
// file apart, save directories. A file past limits.File is a finding.
func (o *Objects) Read(commit, name string) (*patches.Blob, error) {
	if strings.Contains(name, "\n") || !filepath.IsLocal(name) {
		return nil, nil
	}
	if o.answers == nil {
		requests, inErr := o.cmd.StdinPipe()
		answers, outErr := o.cmd.StdoutPipe()
		if err := errors.Join(inErr, outErr, o.cmd.Start()); err != nil {
			return nil, err
		}
		o.requests, o.answers = requests, bufio.NewReaderSize(answers, 64<<10)
	}
	if _, err := fmt.Fprintf(o.requests, "%s:%s\n", commit, name); err != nil {
		return nil, fmt.Errorf("git failed: %w", err)
	}
	return readObject(o.answers, nil)
}

// readObject reads one answer of cat-file, into buffer if that has room.
func readObject(answers *bufio.Reader, buffer []byte) (*patches.Blob, error) {
	answer, err := answers.ReadString('\n')
	if strings.HasSuffix(answer, " missing\n") {
		return nil, nil
	}
	kind, number, _ := strings.Cut(strings.TrimSpace(answer), " ")
	size, notNumber := strconv.Atoi(number)
	switch {
	case err != nil || notNumber != nil:
		return nil, fmt.Errorf("git cannot read the repository: %w", cmp.Or(err, notNumber))
	case size > limits.File:
		_, _ = answers.Discard(size + 1)
		return nil, limits.TooLarge("the file", limits.File)
	case kind != "blob":
		_, err = answers.Discard(size + 1)
		return &patches.Blob{Mode: fs.ModeDir}, err
	}
	data := slices.Grow(buffer[:0], size+1)[:size+1]
	_, err = io.ReadFull(answers, data)
	return &patches.Blob{Data: data[:size], Mode: 0o644}, err
}

// Close ends the process.
func (o *Objects) Close() {
	if o.answers != nil {
		_ = o.requests.Close()
		_ = o.cmd.Wait()
	}
}

// ReadEach calls visit with each of the named files of a listing, whose data is valid until visit returns.
// It passes over directories, and files past limits.File.
func (r Repo) ReadEach(
	ctx context.Context, listing map[string]string, names []string, visit func(name string, file *patches.Blob),
) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !IsFile(listing[name]) })
	ids := []byte{}
	for _, name := range names {
		_, id, _ := strings.Cut(listing[name], " ")
		ids = append(ids, id+"\n"...)
	}
	output, err := tool.Stream(r.command(ctx, Call{Args: []string{"cat-file", batchFormat, "--buffer"}, Stdin: ids}))
	if err != nil {
		return err
	}
	defer output.Close()
	answers := bufio.NewReaderSize(output, 64<<10)
	var buffer []byte
	for _, name := range names {
		file, err := readObject(answers, buffer)
		switch {
		case finding.From(err) != nil:
			continue
		case err != nil:
			return err
		case file == nil:
			return fmt.Errorf("the repository lacks the content of %s", name)
		}
		mode, _, _ := strings.Cut(listing[name], " ")
		buffer, file.Mode = file.Data, modeOf(mode)
		visit(name, file)
	}
	return nil
}
