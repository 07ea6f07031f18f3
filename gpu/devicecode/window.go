package devicecode

import (
	"errors"
	"io"
	"slices"
)

const (
	windowSize = 256 << 10 // holds any header, and the first block of a zstd stream
	firstRead  = 1 << 10
)

// window moves through a file from front to back. What it skips is not read.
// Its methods return short results at the end of the file and after a failure, which err then holds.
type window struct {
	file   *io.SectionReader
	offset int64  // of the next byte
	ahead  []byte // what has been read from there on
	buffer []byte // that ahead is a part of
	err    error
}

// peek returns the next n bytes, which stay valid until the next call.
func (w *window) peek(n int) []byte {
	n = int(min(int64(n), w.file.Size()-w.offset))
	if len(w.ahead) < n {
		w.buffer = slices.Grow(w.buffer[:0], n)
		read, err := w.file.ReadAt(w.buffer[:n], w.offset)
		if err != nil && !errors.Is(err, io.EOF) {
			w.err = err
		}
		w.ahead = w.buffer[:read]
	}
	return w.ahead[:min(n, len(w.ahead))]
}

// skip passes n bytes and reports whether there were as many.
func (w *window) skip(n uint64) bool {
	passed := min(n, uint64(w.file.Size()-w.offset))
	w.offset, w.ahead = w.offset+int64(passed), w.ahead[min(passed, uint64(len(w.ahead))):]
	return passed == n
}
