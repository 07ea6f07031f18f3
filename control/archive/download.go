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
	apt, err := c.newPrivateApt(ctx, nil)
	if err != nil {
		return err
	}
	defer apt.remove()
	addresses, release, err := apt.addressesOf(indexes)
	if err != nil {
		return err
	}
	defer release()
	partial := apt.path("state/lists/partial")
	args := []string{"-q", "download-file"}
	for _, f := range files {
		uri := f.URI
		if at := slices.IndexFunc(indexes, func(x cachedIndex) bool { return x.mayList(f) }); at >= 0 {
			uri = addresses[at] + strings.TrimPrefix(uri, indexes[at].repository.publicURI())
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

// addressesOf gives each index's repository an address for a command line, which every user of the machine can read.
// The addresses work until release is called.
//
// One with a password goes into a file, as a list of one mirror. auth.conf could not hold a password with a space.
// apt finds no list whose path needs escaping, as the cache's may, so the path leads through /proc.
func (a privateApt) addressesOf(indexes []cachedIndex) (addresses []string, release func(), err error) {
	dir, err := os.Open(a.dir)
	if err != nil {
		return nil, nil, err
	}
	var sources []byte // apt's mirror: methods know only the addresses that are in sources.list
	for i, x := range indexes {
		address := x.repository.URI
		sources = fmt.Appendf(sources, "deb %s ./\n", address)
		if address != x.repository.publicURI() {
			list := fmt.Sprint("mirror", i)
			err = errors.Join(err, os.WriteFile(a.path(list), []byte(address+"\n"), 0o600))
			address = fmt.Sprintf("mirror+file:/proc/%d/fd/%d/%s", os.Getpid(), dir.Fd(), list)
			sources = fmt.Appendf(sources, "deb %s ./\n", address)
		}
		addresses = append(addresses, address)
	}
	if err := errors.Join(err, os.WriteFile(a.path("sources.list"), sources, 0o600)); err != nil {
		dir.Close()
		return nil, nil, err
	}
	return addresses, func() { dir.Close() }, nil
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
