package carry

import (
	"bytes"
	"path"
	"slices"
	"strconv"
)

// This file handles code that the other side has only laid out anew, as clang-format does.

// isFreeForm reports whether a file is in a language like C, in which indentation and line breaks mean nothing.
func isFreeForm(name string) bool {
	endings := []string{".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".cl", ".h", ".hh", ".hpp", ".hxx", ".cuh"}
	return slices.Contains(endings, path.Ext(name))
}

// flow is a text without its layout.
type flow struct {
	words  []byte // each token, followed by a space
	starts []int  // where each line starts in words, and where the last one ends
}

func (t *text) flowing() *flow {
	if t.flow == nil {
		t.flow = newFlow(t.keys, len(t.data))
	}
	return t.flow
}

// newFlow keeps the white space that matters: that in quotes, and the end of a directive or of a // comment.
func newFlow(keys [][]byte, size int) *flow {
	f, inDirective := &flow{make([]byte, 0, size*5/4), make([]int, 0, len(keys)+1)}, false
	for _, key := range keys {
		f.starts = append(f.starts, len(f.words))
		line, continued := bytes.CutSuffix(key, []byte(`\`))
		quoted := true
		for part := range bytes.SplitSeq(line, []byte(`"`)) {
			quoted = !quoted
			if quoted {
				f.words = append(strconv.AppendQuote(f.words, string(part)), ' ')
				continue
			}
			for token := range tokens(part) {
				f.words = append(append(f.words, token...), ' ')
			}
		}
		inDirective = inDirective || bytes.HasPrefix(key, []byte("#")) || bytes.Contains(key, []byte("//"))
		if inDirective && !continued {
			f.words, inDirective = append(f.words, "\n "...), false
		}
	}
	f.starts = append(f.starts, len(f.words))
	return f
}

// mayHave is a quick test that shift needs to pass: f has the words of some lines of t, and of the line on each side.
func (f *flow) mayHave(t *text, first, end int) bool {
	first = max(0, first-1)
	start := first // of a directive that goes on to there
	for start > 0 && bytes.HasSuffix(t.keys[start-1], []byte(`\`)) {
		start--
	}
	part := newFlow(t.keys[start:min(end+1, len(t.keys))], 0)
	return bytes.Contains(f.words, part.words[part.starts[first-start]:])
}

// shift finds the lines from first up to end, with some context, in a file that may have laid them out otherwise.
// If each file has them just once, it returns how far their words have moved, and the lines that it compared.
func (f *flow) shift(first, end int, onto *flow) (by, from, to int, found bool) {
	const leastContext = 32 // bytes on each side, which is about a short statement
	from, to = first, end
	for from > 0 && f.starts[first]-f.starts[from] < leastContext {
		from--
	}
	for to < len(f.starts)-1 && f.starts[to]-f.starts[end] < leastContext {
		to++
	}
	window := f.words[max(0, f.starts[from]-1):f.starts[to]] // from the space before its first token
	at := bytes.Index(onto.words, window)
	found = at >= 0 && occursOnce(onto.words[at:], window) && occursOnce(f.words, window)
	// Where the context is cut short by an end of the file, it must be that of the other file too.
	found = found && (f.starts[from] > 0 || at == 0) && (f.starts[to] < len(f.words) || at+len(window) == len(onto.words))
	return at - max(0, f.starts[from]-1), from, to, found
}

// occursOnce reports whether words, which has window, has it in no second place.
func occursOnce(words, window []byte) bool {
	next := bytes.Index(words, window) + 1
	return next > len(words) || !bytes.Contains(words[next:], window)
}

// lineAt returns the line that starts at a place in words, or -1. Of blank lines there, it may pass over all.
func (f *flow) lineAt(place int, pastBlanks bool) int {
	line, found := slices.BinarySearch(f.starts, place)
	if !found {
		return -1
	}
	for pastBlanks && line+1 < len(f.starts) && f.starts[line+1] == place {
		line++
	}
	return line
}

// judgeReflowed judges an edit by the words of the code alone. Where it can be made, the lines that it touches get the
// patch's layout.
func (f *file) judgeReflowed(e *edit) {
	onto := f.target.text
	if !isFreeForm(f.target.name) || f.base.ending(0) != onto.ending(0) {
		return
	}
	now := onto.flowing()
	if !now.mayHave(f.base, e.Old, e.OldEnd) && !now.mayHave(f.theirs, e.New, e.NewEnd) {
		return
	}
	base := f.base.flowing()
	by, from, to, todo := base.shift(e.Old, e.OldEnd, now)
	_, _, _, done := f.theirs.flowing().shift(e.New, e.NewEnd, now)
	if done && !todo {
		e.state = present
	}
	if done || !todo {
		return
	}
	isBlank := func(line int) bool { return line >= 0 && line < len(f.base.keys) && len(f.base.keys[line]) == 0 }
	first, end := e.Old, e.OldEnd
	for first > from && now.lineAt(base.starts[first]+by, false) < 0 {
		first--
	}
	for end < to && now.lineAt(base.starts[end]+by, false) < 0 {
		end++
	}
	s := splice{
		now.lineAt(base.starts[first]+by, isBlank(first-1)),
		now.lineAt(base.starts[end]+by, isBlank(end-1) && !isBlank(end)),
		slices.Concat(f.base.lines[first:e.Old], f.theirs.lines[e.New:e.NewEnd], f.base.lines[e.OldEnd:end]),
	}
	if s.first >= 0 && s.end >= 0 {
		s.end = max(s.first, s.end)
		e.state, e.target, e.splice, e.reflowed = placed, f.target, s, true
	}
}
