package carry

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/memo"
)

// This file handles two sides that insert lines at one place. Mostly a person must choose their order, or choose one.
// That is not so where each adds whole entries to a collection whose order does not matter.

// entryForms match a line that is one entry of a list. The group is what the entry is about.
var entryForms = []func() *regexp.Regexp{
	memo.Regexp(`^#\s*include\s*["<](?:.*/)?([^/">]+)[">]\s*(?:/\*.*\*/|//.*)?$`),
	memo.Regexp(`^(?:from [\w.]+ )?import (?:[\w.]+ as )?([\w.]+)$`),
	memo.Regexp(`^(?:[\w./+-]*/)?(\w[\w+-]*)\.[\w.]+\s*\\$`),                             // a file, in make
	memo.Regexp(`^(?:[\w./+-]*/)?(\w[\w+-]*)\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp|hip|cl)$`),    // in CMake
	memo.Regexp(`^'(?:[\w./+-]*/)?(\w[\w+-]*)\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp|hip|cl)',$`), // in Meson
	memo.Regexp(`^(?://config:\s*)?(?:select|depends on) (\w+)$`),                        // in Kconfig
}

var (
	pythonHead = memo.Regexp(`^(?:async def|def|class) (\w+)`)
	// braceHead is the line that names a function. A macro that defines a test is named by all of it.
	braceHead = memo.Regexp(`^([A-Z_]+\(.*\))|^(?:[\w:<>*&]+[ *&]+)*([\w:~]+) ?\(`)
)

// rival returns the lines that the other side has inserted where an edit inserts its own. There may be none.
func (e *edit) rival(before *view) (first, end int) {
	if e.Old < e.OldEnd {
		return 0, 0
	}
	end = len(before.onto.keys)
	if e.Old > 0 {
		first = before.aligned(e.Old-1) + 1
	}
	if e.Old < len(before.keys) {
		end = before.aligned(e.Old)
	}
	if e.Old > 0 && first == 0 || end <= first {
		return 0, 0
	}
	return first, end
}

// collides reports whether both sides insert definitions at one place that cannot stand side by side: they have the
// same name, or one would end up inside the other.
func (f *file) collides(e *edit, before *view) bool {
	ours := f.theirs.lines[e.New:e.NewEnd]
	a := f.definitions(ours, e.Old)
	if a == nil {
		return false
	}
	first, end := e.rival(before)
	theirs := before.onto.lines[first:end]
	b := f.definitions(theirs, e.Old)
	return b != nil && (!areApart(a, b) || margin(ours) != margin(theirs))
}

// placeBeside places an insertion next to the lines that the other side has inserted at the same place, if it may.
func (f *file) placeBeside(e *edit, before *view) {
	first, end := e.rival(before)
	ours, theirs := f.theirs.lines[e.New:e.NewEnd], before.onto.lines[first:end]
	at := end
	if form := sharedForm(ours, theirs); form != nil {
		if e.Old == 0 || !form.Match(f.base.keys[e.Old-1]) {
			at = first // it was meant to come first, as config.h is
		}
	} else if !areApart(f.definitions(ours, e.Old), f.definitions(theirs, e.Old)) {
		return
	}
	if s := before.measure(e.Old, e.Old, at); before.vouchedFor(e.Old, e.Old, s) {
		f.place(e, s, f.target)
		e.beside = true
	}
}

// sharedForm returns the form of a list in which both runs of lines are entries, and about different things.
func sharedForm(ours, theirs [][]byte) *regexp.Regexp {
	for _, form := range entryForms {
		if areApart(entries(form(), ours), entries(form(), theirs)) {
			return form()
		}
	}
	return nil
}

// entries returns what each line is about, or nil if one that is not blank has another form.
func entries(form *regexp.Regexp, lines [][]byte) (names []string) {
	for _, key := range keysOf(lines) {
		if parts := form.FindSubmatch(key); parts != nil {
			names = append(names, string(parts[1]))
		} else if len(key) > 0 {
			return nil
		}
	}
	return names
}

func areApart(ours, theirs []string) bool {
	return ours != nil && theirs != nil && !slices.ContainsFunc(ours, func(name string) bool {
		return slices.ContainsFunc(theirs, func(other string) bool { return strings.EqualFold(name, other) })
	})
}

// margin is the indentation of the first line that is not blank.
func margin(lines [][]byte) string {
	for _, line := range lines {
		if len(bytes.TrimSpace(line)) > 0 {
			return indentation(line)
		}
	}
	return ""
}

// definitions names what lines define, if they are whole definitions and nothing else when put before a line of base.
func (f *file) definitions(lines [][]byte, at int) []string {
	switch {
	case path.Ext(f.target.name) == ".py":
		if at > 0 && bytes.HasPrefix(f.base.keys[at-1], []byte("@")) {
			return nil
		}
		return pythonDefinitions(lines, margin(f.base.lines[at:]))
	case isFreeForm(f.target.name):
		return braceDefinitions(lines)
	}
	return nil
}

// pythonDefinitions wants functions or classes that are indented no less than the line that follows them.
func pythonDefinitions(lines [][]byte, next string) (names []string) {
	level, decorating := -1, false
	for _, line := range lines {
		key, depth := bytes.TrimSpace(line), len(indentation(line))
		if len(key) == 0 || key[0] == '#' {
			continue
		}
		if level < 0 {
			level = depth
		}
		switch head := pythonHead().FindSubmatch(key); {
		case depth < level, depth == level && head == nil && key[0] != '@' && key[0] != ')':
			return nil
		case depth == level:
			decorating = head == nil && (decorating || key[0] == '@')
			if head != nil {
				names = append(names, string(head[1]))
			}
		}
	}
	if decorating || level < len(next) {
		return nil
	}
	return names
}

// braceDefinitions wants functions that begin and end at the margin.
func braceDefinitions(lines [][]byte) (names []string) {
	depth, inComment, closed := 0, false, true
	for _, line := range lines {
		var code []byte
		code, inComment = withoutProse(bytes.TrimSpace(line), inComment)
		code = bytes.TrimSpace(bytes.TrimPrefix(code, []byte("/")))
		if len(code) == 0 {
			continue
		}
		if depth == 0 {
			if code[0] == '#' || bytes.HasSuffix(code, []byte(";")) || closed && indentation(line) != "" {
				return nil
			}
			if head := braceHead().FindSubmatch(line); head != nil {
				names = append(names, string(head[1])+string(head[2]))
			}
		}
		depth += bytes.Count(code, []byte("{")) - bytes.Count(code, []byte("}"))
		closed = depth == 0 && line[0] == '}'
		if depth < 0 {
			return nil
		}
	}
	isStatement := func(name string) bool { return slices.Contains([]string{"if", "for", "while", "switch"}, name) }
	if !closed || inComment || slices.ContainsFunc(names, isStatement) {
		return nil
	}
	return names
}
