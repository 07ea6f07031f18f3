package patches

import (
	"bytes"
	"slices"

	"github.com/gpudeb/gpudeb/internal/lineindex"
)

// indexedText gives a file's lines by number, from 0. Counting lines is much quicker than finding each, so it counts
// them block by block, and finds those of a block when one is asked for.
type indexedText struct {
	data     []byte
	count    int
	newlines []int            // before each block, and then in all
	starts   []int            // of each line; 0 until it is found
	known    *lineindex.Index // the lines, once lacks has been called
}

const blockSize = 1024

// index makes t describe data, reusing its memory.
func (t *indexedText) index(data []byte) {
	t.data, t.count, t.newlines, t.known = data, 0, append(t.newlines[:0], 0), nil
	for block := range slices.Chunk(data, blockSize) {
		t.count += bytes.Count(block, newline)
		t.newlines = append(t.newlines, t.count)
	}
	if unterminated(data) {
		t.count++
	}
	t.starts = append(t.starts[:0], make([]int, t.count+1)...)
}

func (t *indexedText) start(i int) int {
	if i >= t.count {
		return len(t.data)
	}
	if i > 0 && t.starts[i] == 0 {
		next, _ := slices.BinarySearch(t.newlines, i)
		at := (next - 1) * blockSize
		for line := t.newlines[next-1] + 1; line <= t.newlines[next]; line++ {
			at += len(firstLine(t.data[at:]))
			t.starts[line] = at
		}
	}
	return t.starts[i]
}

func (t *indexedText) line(i int) []byte { return t.span(i, i+1) }

// span returns the lines from first up to end, as far as they exist.
func (t *indexedText) span(first, end int) []byte { return t.data[t.start(first):t.start(end)] }

// lacks reports whether the file has no such line.
func (t *indexedText) lacks(line []byte) bool {
	if t.known == nil {
		t.known = lineindex.New(SplitLines(t.data))
	}
	return t.known.First(line) < 0
}
