package devicecode

import (
	"bytes"
	"io"
)

const (
	keptStart  = 1 << 20 // holds all the dynamic strings of most files
	nameMargin = 256     // the longest file name
	maxKept    = 20_000  // excerpts around names
)

// excerpts keeps what may tell a streamed ELF file's links. The dynamic table says where the names of libraries are
// only after they have passed. So beside that table and the file's start, it keeps the surroundings of every ".so".
type excerpts struct {
	fixed  [2]excerpt
	names  []excerpt
	recent []byte // the end of the stream so far
}

type excerpt struct {
	start, end int64
	data       []byte
}

func newExcerpts(dynamic segment) *excerpts {
	return &excerpts{fixed: [2]excerpt{{end: keptStart}, {start: int64(dynamic.offset), end: int64(dynamic.offset + dynamic.size)}}}
}

// offer shows the stream's next bytes.
func (e *excerpts) offer(offset int64, data []byte) {
	end := offset + int64(len(data))
	for i := range e.fixed {
		part := &e.fixed[i]
		if from, to := max(offset, part.start), min(end, part.end); from < to {
			part.data = append(part.data, data[from-offset:to-offset]...)
		}
	}
	if end < keptStart-2*nameMargin || len(e.names) >= maxKept {
		return
	}
	// A name that the last bytes cut short is met again, and kept whole.
	e.recent = append(append(e.recent[:0], e.recent[max(0, len(e.recent)-2*nameMargin):]...), data...)
	for at := 0; len(e.names) < maxKept; at++ {
		found := bytes.Index(e.recent[at:], []byte(".so"))
		if found < 0 {
			return
		}
		at += found
		from, to := max(0, at-nameMargin), min(len(e.recent), at+nameMargin)
		e.names = append(e.names, excerpt{start: end - int64(len(e.recent)-from), data: bytes.Clone(e.recent[from:to])})
	}
}

// ReadAt reads from whichever excerpt holds the most at offset.
func (e *excerpts) ReadAt(p []byte, offset int64) (n int, err error) {
	for _, parts := range [][]excerpt{e.fixed[:], e.names} {
		for _, part := range parts {
			if offset >= part.start && offset-part.start < int64(len(part.data)) {
				n = max(n, copy(p, part.data[offset-part.start:]))
			}
		}
	}
	if n < len(p) {
		err = io.EOF
	}
	return n, err
}
