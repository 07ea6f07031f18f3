package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/progress"
)

// ErrGone is wrapped by a download's error when the mirror no longer has a file that the index lists.
// The index is then renewed by the next run, or after [Target.Reload].
var ErrGone = errors.New("the mirror no longer has a file that its index lists")

// Download is [Client.Download].
func (t *Target) Download(ctx context.Context, files []File, dir string, sink progress.Sink) error {
	return t.client.Download(ctx, files, dir, sink)
}

// Download puts the files into dir under their Name, with apt's own methods and settings. A file appears there only
// whole and with its checksum verified, so one that is there with the right size is kept: where different files can have
// one name, put the checksum into Name. Several calls may share a directory.
func (c *Client) Download(ctx context.Context, files []File, dir string, sink progress.Sink) error {
	var missing []File
	for _, f := range files {
		if !filepath.IsLocal(f.Name) || filepath.Base(f.Name) != f.Name || f.SHA256 == "" {
			return fmt.Errorf("the index lists %q, which is not a plain file name with a SHA-256 checksum", f.Name)
		}
		if info, err := os.Stat(filepath.Join(dir, f.Name)); (err != nil || info.Size() != f.Size) && !slices.Contains(missing, f) {
			if c.options.Offline && !strings.HasPrefix(f.URI, "file:") {
				return fmt.Errorf("%s is not cached\n  run once without --offline", f.Name)
			}
			missing = append(missing, f)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	partial, remove, err := partialDir(ctx, dir)
	if err != nil {
		return err
	}
	defer remove()
	defer watchDownload(missing, partial, sink)()
	failure := c.fetchFiles(ctx, missing, partial)
	for _, f := range missing {
		path := filepath.Join(partial, f.Name)
		if failure != nil && !isWhole(path, f) { // what did arrive need not be fetched again
			continue
		}
		if err := os.Rename(path, filepath.Join(dir, f.Name)); err != nil {
			return err
		}
	}
	return failure
}

func isWhole(path string, f File) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != f.Size {
		return false
	}
	sum, _, err := files.SHA256(path)
	return err == nil && sum == f.SHA256
}

// partialDir makes a directory in dir for one download, and clears away those that killed runs have left.
func partialDir(ctx context.Context, dir string) (path string, remove func(), err error) {
	const prefix = ".partial-"
	if dir, err = filepath.Abs(dir); err != nil {
		return "", nil, err
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// A very young one may not be locked yet.
		if old := filepath.Join(dir, entry.Name()); strings.HasPrefix(entry.Name(), prefix) && time.Since(modified(old)) > time.Minute {
			lock := flock.New(filepath.Join(old, lockName))
			if abandoned, _ := lock.TryLock(); abandoned {
				_ = errors.Join(os.RemoveAll(old), lock.Unlock())
			}
		}
	}
	path = filepath.Join(dir, prefix+rand.Text())
	unlock, err := lockDir(ctx, path)
	return path, func() {
		_ = os.RemoveAll(path)
		unlock()
	}, err
}

func (c *Client) fetchFiles(ctx context.Context, files []File, dir string) error {
	var mirrorLists string // apt's mirror: methods know only the addresses that are in sources.list
	for _, x := range c.indexesOf(files) {
		if strings.HasPrefix(x.repository.URI, "mirror") {
			mirrorLists += "deb " + x.repository.URI + " ./\n"
		}
	}
	apt, err := c.temporaryApt(mirrorLists)
	if err != nil {
		return err
	}
	defer apt.remove()
	args := []string{"-q", "download-file"}
	for _, f := range files {
		uri := f.URI
		if rest, local := strings.CutPrefix(uri, "file:"); local { // apt's file: method makes no copy
			uri = "copy:" + rest
		}
		args = append(args, uri, filepath.Join(dir, f.Name), "SHA256:"+f.SHA256)
	}
	_, err = tool.Output(apt.command(ctx, "/usr/lib/apt/apt-helper", args...))
	failure, failed := errors.AsType[*tool.Failure](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !failed:
		return err
	case strings.Contains(failure.Stderr, "404  "):
		for _, x := range c.indexesOf(files) {
			x.expire()
		}
		return fmt.Errorf("%w%s\n  run again, which renews the index; if the file stays missing, try another --mirror", ErrGone, aptComplaints(failure.Stderr))
	}
	return fmt.Errorf("a download failed%s", aptComplaints(failure.Stderr))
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
