package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/parallel"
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

// ReadEach calls visit, concurrently, with each of the named files of a listing, whose data is valid until visit
// returns. It passes over directories, and files past limits.File.
func (r Repo) ReadEach(ctx context.Context, listing map[string]string, names []string, visit Visit) error {
	const fewest = 16 // that are worth a process
	names = lists.Filter(names, func(name string) bool { return IsFile(listing[name]) })
	shares := slices.Collect(slices.Chunk(names, max(fewest, len(names)/runtime.GOMAXPROCS(0)+1)))
	return parallel.Each(shares, func(share []string) error { return r.readShare(ctx, listing, share, visit) })
}

// Visit is given a file of a commit.
type Visit func(name string, file *patches.Blob)

func (r Repo) readShare(ctx context.Context, listing map[string]string, names []string, visit Visit) error {
	ids := []byte{}
	for _, name := range names {
		_, id, _ := strings.Cut(listing[name], " ")
		ids = append(ids, id+"\n"...)
	}
	call := Call{Args: []string{"cat-file", "--batch=%(objectsize)", "--buffer"}, Stdin: ids}
	output, err := tool.Stream(r.command(ctx, call))
	if err != nil {
		return err
	}
	defer output.Close()
	answers := bufio.NewReaderSize(output, 64<<10)
	var data []byte
	for _, name := range names {
		var size int
		if _, err := fmt.Fscanln(answers, &size); err != nil {
			return fmt.Errorf("git cannot read %s from the repository: %w", name, err)
		}
		if size > limits.File {
			_, _ = answers.Discard(size + 1)
			continue
		}
		data = slices.Grow(data[:0], size+1)[:size+1]
		if _, err := io.ReadFull(answers, data); err != nil {
			return err
		}
		mode, _, _ := strings.Cut(listing[name], " ")
		visit(name, &patches.Blob{Data: data[:size], Mode: modeOf(mode)})
	}
	return nil
}
