package quilt

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
)

// Series is a series file. Edits keep its comments, blank lines and line endings.
type Series struct {
	File    string // from the root of the tree
	Entries []Entry

	bom     string
	lines   []string // like Entries, never overwritten, so that a copy of the Series stays as it is
	changed bool
}

// Entry is a series' line for one patch. dpkg-source ignores the options: it always strips one component.
type Entry struct {
	Name    string
	Options []string // GNU patch's, as written
	Strip   int      // what the options amount to
	Reverse bool
	Line    int
}

// ParseSeries reads a series. Like dpkg-source, and unlike quilt, it accepts CRLF and indented lines.
func ParseSeries(file string, data []byte) (*Series, error) {
	if err := plaintext.Check(file, data, limits.Text); err != nil {
		return nil, err
	}
	if bytes.Count(data, []byte("\n")) > limits.Items {
		return nil, limits.TooMany("lines", limits.Items).At(file, 0)
	}
	if bytes.Count(data, []byte(" "))+bytes.Count(data, []byte("\t")) > limits.Entries {
		return nil, limits.TooMany("words", limits.Entries).At(file, 0)
	}
	text := strings.TrimPrefix(string(data), plaintext.BOM)
	s := &Series{File: file, bom: string(data[:len(data)-len(text)]), lines: slices.Collect(strings.Lines(text))}
	for i, line := range s.lines {
		if entry := parseEntry(line, i+1); entry.Name != "" {
			s.Entries = append(s.Entries, entry)
		}
	}
	return s, nil
}

const blanks = " \t\r\n\f\v"

func isBlank(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' }

// splitLine cuts a line into its indent, its words, and the rest: blanks, a comment and the line's ending.
func splitLine(line string) (indent, words, rest string) {
	words = strings.TrimLeft(line, blanks)
	indent = line[:len(line)-len(words)]
	for i := range len(words) {
		if words[i] == '#' && (i == 0 || isBlank(rune(words[i-1]))) {
			words = words[:i]
			break
		}
	}
	words = strings.TrimRight(words, blanks)
	return indent, words, line[len(indent)+len(words):]
}

func parseEntry(line string, number int) Entry {
	_, text, _ := splitLine(line)
	words := strings.FieldsFunc(text, isBlank)
	if len(words) == 0 {
		return Entry{}
	}
	entry := Entry{Name: words[0], Options: words[1:], Line: number}
	options := entry.patchOptions(patches.Options{})
	entry.Strip, entry.Reverse = options.Strip, options.Reverse
	return entry
}

// Bytes returns the file's text.
func (s *Series) Bytes() []byte { return []byte(s.bom + strings.Join(s.lines, "")) }

// Names lists the entries' names.
func (s *Series) Names() []string { return Names(s.Entries) }

// Names lists the names of entries.
func Names(entries []Entry) []string {
	return lists.Map(entries, func(entry Entry) string { return entry.Name })
}

// Index returns the position of a patch's first entry, or -1.
func (s *Series) Index(name string) int {
	return slices.IndexFunc(s.Entries, func(e Entry) bool { return e.Name == name })
}

// Entry returns a patch's entry. A patch that is not in the series has one with the default options.
func (s *Series) Entry(name string) Entry {
	if i := s.Index(name); i >= 0 {
		return s.Entries[i]
	}
	return Entry{Name: name, Strip: 1}
}

// Insert adds a line for a patch just above that of the patch before, or with "" at the end.
func (s *Series) Insert(name string, options []string, before string) {
	position, line := len(s.Entries), len(s.lines)
	if i := s.Index(before); i >= 0 {
		position, line = i, s.Entries[i].Line-1
	}
	newline := "\n"
	if len(s.lines) > 0 {
		newline = plaintext.Newline(s.lines[0])
	}
	s.lines = slices.Concat(s.lines[:line], []string{joinEntry(name, options) + newline}, s.lines[line:])
	if line > 0 {
		s.lines[line-1] = plaintext.Terminated(s.lines[line-1], newline)
	}
	s.Entries = slices.Insert(slices.Clip(s.Entries), position, parseEntry(s.lines[line], line+1))
	s.renumber(position+1, 1)
}

// Remove deletes a patch's line.
func (s *Series) Remove(name string) {
	if i := s.Index(name); i >= 0 {
		s.lines = slices.Concat(s.lines[:s.Entries[i].Line-1], s.lines[s.Entries[i].Line:])
		s.Entries = slices.Concat(s.Entries[:i], s.Entries[i+1:])
		s.renumber(i, -1)
	}
}

// Replace gives a patch's line another name and options, and keeps its comment.
func (s *Series) Replace(name, newName string, options []string) {
	i := s.Index(name)
	if i < 0 || name == newName && slices.Equal(options, s.Entries[i].Options) {
		return
	}
	s.lines, s.Entries = slices.Clone(s.lines), slices.Clone(s.Entries)
	number := s.Entries[i].Line
	indent, _, rest := splitLine(s.lines[number-1])
	s.lines[number-1] = indent + joinEntry(newName, options) + rest
	s.Entries[i], s.changed = parseEntry(s.lines[number-1], number), true
}

func (s *Series) renumber(from, by int) {
	for i := from; i < len(s.Entries); i++ {
		s.Entries[i].Line += by
	}
	s.changed = true
}

func joinEntry(name string, options []string) string {
	return strings.Join(append([]string{name}, options...), " ")
}
