package carry

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// restyle returns an edit's added lines with the indentation and line ending that the lines at s have
// now. It fails if those do not show what the indentation should be.
func (f *file) restyle(e *edit, s spot, onto *text) ([][]byte, bool) {
	added := f.theirs.lines[e.New:e.NewEnd]
	first, end := e.Old, e.OldEnd
	for n := 0; n < s.above && first > 0 && (n == 0 || len(f.base.keys[first]) == 0); n++ {
		first--
	}
	for n := 0; n < s.below && end < len(f.base.keys) && (n == 0 || len(f.base.keys[end-1]) == 0); n++ {
		end++
	}
	indents, reindented := map[string]string{}, false
	for line := first; line < end; line++ {
		if len(f.base.keys[line]) == 0 {
			continue
		}
		was, now := indentation(f.base.lines[line]), indentation(onto.lines[s.at+line-e.Old])
		if other, seen := indents[was]; seen && other != now {
			return nil, len(added) == 0
		}
		indents[was], reindented = now, reindented || was != now
	}
	if reindented && sameLines(f.removed(e), f.added(e)) {
		return nil, false // both sides changed the white space
	}
	ending := onto.ending(s.at)
	added = slices.Clone(added)
	for i, line := range added {
		if reindented && len(bytes.TrimSpace(line)) > 0 {
			var ok bool
			line, ok = reindent(line, indents)
			if !ok {
				return nil, false
			}
		}
		if ending != f.base.ending(e.Old) && bytes.HasSuffix(line, []byte("\n")) {
			line = slices.Concat(bytes.TrimRight(line, "\r\n"), []byte(ending))
		}
		added[i] = line
	}
	return added, true
}

func indentation(line []byte) string {
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// reindent replaces the longest known indentation that line begins with. What is left of its own must
// be of the same kind, tabs or spaces.
func reindent(line []byte, indents map[string]string) ([]byte, bool) {
	own := indentation(line)
	for n := len(own); n >= 0; n-- {
		if now, known := indents[own[:n]]; known {
			sameKind := n == len(own) || strings.Contains(now, "\t") == strings.Contains(own, "\t")
			return slices.Concat([]byte(now), line[n:]), sameKind
		}
	}
	return nil, false
}

// ending looks at a line, or at an earlier one if it is the last, which may have none.
func (t *text) ending(line int) string {
	if len(t.lines) == 0 {
		return "\n"
	}
	return plaintext.Newline(string(t.lines[max(0, min(line, len(t.lines)-2))]))
}
