package devicecode

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
)

const (
	windowSize = 256 << 10 // holds any header, and the first block of a zstd stream
	firstRead  = 1 << 10
)

// window reads a file from front to back, and jumps over what is skipped if the file is on disk.
// Its methods return short results at the end of the file and after a failure, which err then holds.
type window struct {
	ctx    context.Context
	buffer *bufio.Reader
	source io.Reader
	disk   *os.File // the source, if it can seek
	size   int64    // of the file on disk
	read   int64    // how far the source has been read
	chunk  int      // the most to read at once: little after a jump, then more and more
	keep   *excerpts
	err    error
}

func newWindow(ctx context.Context) *window {
	return &window{ctx: ctx, buffer: bufio.NewReaderSize(nil, windowSize)}
}

func (w *window) reset(source io.Reader) {
	*w = window{ctx: w.ctx, buffer: w.buffer, source: source, chunk: firstRead}
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			w.disk, w.size = file, info.Size()
		}
	}
	w.buffer.Reset(w)
}

// Read feeds the buffer.
func (w *window) Read(p []byte) (int, error) {
	if w.err == nil {
		w.err = w.ctx.Err()
	}
	if w.err == nil && max(w.read, w.size) > MaxFileSize {
		w.err = tooLarge("the file is larger than %d GiB", MaxFileSize>>30)
	}
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.source.Read(p[:min(len(p), w.chunk)])
	if w.keep != nil {
		w.keep.offer(w.read, p[:n])
	}
	w.read, w.chunk = w.read+int64(n), min(2*w.chunk, windowSize)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// offset is the position of the next byte.
func (w *window) offset() int64 { return w.read - int64(w.buffer.Buffered()) }

// peek returns the next n bytes, which stay valid until the next call.
func (w *window) peek(n int) []byte {
	data, _ := w.buffer.Peek(min(n, windowSize))
	return data
}

// skip passes n bytes and reports whether there were as many.
func (w *window) skip(n uint64) bool {
	if n > MaxFileSize {
		return false
	}
	if to := w.offset() + int64(n); w.disk != nil && to > w.read {
		if _, err := w.disk.Seek(to, io.SeekStart); err != nil {
			w.err = err
		}
		w.read, w.chunk = to, firstRead
		w.buffer.Reset(w)
		return to <= w.size
	}
	skipped, _ := w.buffer.Discard(int(n))
	return skipped == int(n)
}

// take consumes and returns up to n bytes.
func (w *window) take(n int64) []byte {
	data, _ := io.ReadAll(io.LimitReader(w.buffer, n))
	return data
}
