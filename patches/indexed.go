package patches

import (
	"bytes"
	"slices"
)

// indexedText gives a file's lines by number, from 0.
type indexedText struct {
	data   []byte
	starts []int               // of each line, then len(data)
	known  map[string]struct{} // the lines, once lacks has been called
}

// index makes t describe data, reusing its memory.
func (t *indexedText) index(data []byte) {
	t.data, t.known = data, nil
	t.starts = append(slices.Grow(t.starts[:0], countLines(data)+1), 0)
	end := 0
	for line := range bytes.Lines(data) {
		end += len(line)
		t.starts = append(t.starts, end)
	}
}

func (t *indexedText) count() int { return len(t.starts) - 1 }

func (t *indexedText) line(i int) []byte { return t.data[t.starts[i]:t.starts[i+1]] }

// span returns the lines from first up to end, as far as they exist.
func (t *indexedText) span(first, end int) []byte {
	return t.data[t.starts[min(first, t.count())]:t.starts[min(end, t.count())]]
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
