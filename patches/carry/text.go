package carry

import (
	"bytes"
	"iter"
	"slices"

	"github.com/gpudeb/gpudeb/internal/lineindex"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/patches"
)

// text is a file in lines. Lines are compared by their keys, which lack the white space at both ends.
type text struct {
	data        []byte
	lines, keys [][]byte
	index       *lineindex.Index // built when first needed
	flow        *flow            // likewise
	alignedTo   *text            // likewise; see view.aligned
	alignment   []int
}

func newText(data []byte) *text {
	lines := patches.SplitLines(data)
	return &text{data: data, lines: lines, keys: keysOf(lines)}
}

func keysOf(lines [][]byte) [][]byte { return lists.Map(lines, bytes.TrimSpace) }

func (t *text) indexed() *lineindex.Index {
	if t.index == nil {
		t.index = lineindex.New(t.keys)
	}
	return t.index
}

// first returns the first line that has this key, or -1.
func (t *text) first(key []byte) int { return t.indexed().First(key) }
func (t *text) count(key []byte) int { return t.indexed().Count(key) }
func (t *text) has(key []byte) bool  { return t.first(key) >= 0 }

func (t *text) matches(keys [][]byte, at int) bool {
	return at >= 0 && at+len(keys) <= len(t.keys) && sameLines(t.keys[at:at+len(keys)], keys)
}

// find returns each place where all of keys stand in a row, in no particular order.
func (t *text) find(keys [][]byte) (places []int) {
	if len(keys) == 0 {
		return nil
	}
	rarest := 0
	for i, key := range keys {
		if t.count(key) < t.count(keys[rarest]) {
			rarest = i
		}
	}
	for line := range t.indexed().Places(keys[rarest]) {
		if t.matches(keys, line-rarest) {
			places = append(places, line-rarest)
		}
	}
	return places
}

// around returns the keys from first up to end, with a margin of lines on each side where there are any.
func (t *text) around(first, end, margin int) [][]byte {
	return t.keys[max(0, first-margin):min(len(t.keys), end+margin)]
}

func sameLines(a, b [][]byte) bool { return slices.EqualFunc(a, b, bytes.Equal) }

// align returns, for each line of from, the line of to that it has become, or -1.
func align(from, to *text) []int {
	lines := make([]int, 0, len(from.keys))
	shift := 0
	for _, e := range append(patches.Edits(from.keys, to.keys), patches.Edit{Old: len(from.keys)}) {
		for len(lines) < e.Old {
			lines = append(lines, len(lines)+shift)
		}
		for len(lines) < e.OldEnd {
			lines = append(lines, -1)
		}
		shift = e.NewEnd - e.OldEnd
	}
	return lines
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c >= 0x80
}

// hasWord tells a line that says something from one that is blank or only punctuation.
func hasWord(line []byte) bool { return slices.ContainsFunc(line, isWordByte) }

// tokens yields the words and punctuation marks of data. It is no lexer of C, as scan has: a patch may change any text.
func tokens(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start := 0; start < len(data); {
			end := start + 1
			if isWordByte(data[start]) {
				for end < len(data) && isWordByte(data[end]) {
					end++
				}
			}
			if data[start] > ' ' && !yield(data[start:end]) {
				return
			}
			start = end
		}
	}
}

// similar reports whether b looks like an edited a: they share at least half of their words' letters.
func similar(a, b []byte) bool {
	unmatched, shared, total := map[string]int{}, 0, 0
	for token := range tokens(a) {
		unmatched[string(token)]++
		total += len(token)
	}
	for token := range tokens(b) {
		total += len(token)
		if unmatched[string(token)] > 0 {
			unmatched[string(token)]--
			shared += 2 * len(token)
		}
	}
	return hasWord(a) && 2*shared >= total
}
