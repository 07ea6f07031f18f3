package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/progress"
)

// ErrGone is wrapped by a download's error when the mirror has removed or replaced a file that the index lists.
// The index is then renewed by the next run, or after [Target.Reload].
var ErrGone = errors.New("the mirror has removed or replaced a file that its index lists")

// Download puts the files under their Name into dir, which is on the cache's file system, with apt's own methods and
// settings. A file appears there only whole and with its checksum verified. Several calls may share a directory.
func (c *Client) Download(ctx context.Context, files []File, dir string, sink progress.Sink) error {
	var missing []File
	for _, f := range files {
		switch {
		case !filepath.IsLocal(f.Name) || filepath.Base(f.Name) != f.Name || f.SHA256 == "":
			return fmt.Errorf("the index lists %q, which is not a plain file name with a SHA-256 checksum", f.Name)
		case slices.Contains(missing, f) || f.isIn(dir):
		case c.options.Offline && !strings.HasPrefix(f.URI, "file:"):
			return fmt.Errorf("%s is not cached\n  run once without --offline", f.Name)
		default:
			missing = append(missing, f)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return c.fetchFiles(ctx, missing, dir, sink)
}

// isIn reports whether dir holds the file, undamaged.
func (f File) isIn(dir string) bool {
	sum, _, err := files.SHA256(filepath.Join(dir, f.Name))
	return err == nil && strings.EqualFold(sum, f.SHA256)
}

func (c *Client) fetchFiles(ctx context.Context, files []File, dir string, sink progress.Sink) error {
	indexes := c.indexesOf(files)
	var mirrorLists string // apt's mirror: methods know only the addresses that are in sources.list
	for _, x := range indexes {
		if strings.HasPrefix(x.repository.URI, "mirror") {
			mirrorLists += "deb " + x.repository.URI + " ./\n"
		}
	}
	apt, err := c.newPrivateApt(ctx, map[string]string{"sources.list": mirrorLists})
	if err != nil {
		return err
	}
	defer apt.remove()
	partial := apt.path("state/lists/partial")
	args := []string{"-q", "download-file"}
	for _, f := range files {
		uri := f.URI
		if at := slices.IndexFunc(indexes, func(x cachedIndex) bool { return x.mayList(f) }); at >= 0 {
			uri = indexes[at].repository.URI + strings.TrimPrefix(uri, indexes[at].repository.publicURI())
		}
		if rest, local := strings.CutPrefix(uri, "file:"); local { // apt's file: method makes no copy
			uri = "copy:" + rest
		}
		args = append(args, uri, filepath.Join(partial, f.Name), "SHA256:"+f.SHA256)
	}
	stop := watchDownload(files, partial, sink)
	_, err = apt.run(ctx, "/usr/lib/apt/apt-helper", args...)
	stop()
	for _, f := range files {
		if err != nil && !f.isIn(partial) { // what did arrive need not be fetched again
			continue
		}
		if err := os.Rename(filepath.Join(partial, f.Name), filepath.Join(dir, f.Name)); err != nil {
			return err
		}
	}
	failure, failed := errors.AsType[*tool.Failure](err)
	switch {
	case !failed:
		return err
	case !containsAny(failure.Stderr, "404  ", "Hash Sum mismatch", "unexpected size"):
		return fmt.Errorf("a download failed%s", aptComplaints(failure.Stderr))
	}
	for _, x := range indexes {
		x.expire()
	}
	return fmt.Errorf("%w%s\n  run again, which renews the index; if that does not help, try another --mirror",
		ErrGone, aptComplaints(failure.Stderr))
}

// watchDownload reports how much of the files has arrived in dir, until stop is called.
func watchDownload(files []File, dir string, sink progress.Sink) (stop func()) {
	var total int64
	for _, f := range files {
		total += f.Size
	}
	step := fmt.Sprintf("downloading %d files, %s", len(files), humanize.Bytes(uint64(total)))
	if len(files) == 1 {
		step = fmt.Sprintf("downloading %s, %s", files[0].Name, humanize.Bytes(uint64(total)))
	}
	sink.Advance(step, 0, total)
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-tick:
			}
			var arrived int64
			for _, f := range files {
				if info, err := os.Stat(filepath.Join(dir, f.Name)); err == nil {
					arrived += info.Size()
				}
			}
			sink.Advance(step, arrived, total)
		}
	}()
	return func() { done <- struct{}{} }
}
