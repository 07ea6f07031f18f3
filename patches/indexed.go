package patches

import (
	"slices"
	"sort"
)

// blockSize is about how many bytes are indexed at a time.
const blockSize = 2048

// indexedText gives a file's lines by number, from 0. Most hunks need few of them, and counting
// newlines is many times quicker than finding them, so it only finds those of the blocks that are used.
type indexedText struct {
	data   []byte
	blocks []block             // then one for the end
	starts []int               // of each line, then len(data); 0 inside a block not yet used
	known  map[string]struct{} // the lines, once lacks has been called
}

// block is where a run of whole lines starts.
type block struct{ line, at int }

// index makes t describe data, reusing its memory.
func (t *indexedText) index(data []byte) {
	t.data, t.blocks, t.known = data, slices.Grow(t.blocks[:0], len(data)/blockSize+2), nil
	var next block
	for next.at < len(data) {
		t.blocks = append(t.blocks, next)
		end := min(next.at+blockSize, len(data))
		end += len(firstLine(data[end:]))
		next = block{next.line + countLines(data[next.at:end]), end}
	}
	t.blocks = append(t.blocks, next)
	t.starts = append(t.starts[:0], make([]int, next.line+1)...)
	t.starts[next.line] = len(data)
}

func (t *indexedText) count() int { return len(t.starts) - 1 }

func (t *indexedText) start(line int) int {
	if t.starts[line] == 0 && line > 0 {
		t.indexBlockOf(line)
	}
	return t.starts[line]
}

func (t *indexedText) indexBlockOf(line int) {
	after := sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].line > line })
	for b := t.blocks[after-1]; b.line < t.blocks[after].line; b.line++ {
		t.starts[b.line] = b.at
		b.at += len(firstLine(t.data[b.at:]))
	}
}

func (t *indexedText) line(i int) []byte { return t.data[t.start(i):t.start(i+1)] }

// span returns the lines from first up to end, as far as they exist.
func (t *indexedText) span(first, end int) []byte {
	return t.data[t.start(min(first, t.count())):t.start(min(end, t.count()))]
}

// lacks reports whether the file has no such line.
func (t *indexedText) lacks(line []byte) bool {
	if t.known == nil {
		t.known = map[string]struct{}{}
		for i := range t.count() {
			t.known[string(t.line(i))] = struct{}{}
		}
	}
	_, has := t.known[string(line)]
	return !has
}
