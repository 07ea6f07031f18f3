// Package deb822 reads and edits Debian's control-file syntax without loss: comments, order, spacing, line endings
// and unknown fields survive, and a file that was not edited prints as it was read.
package deb822

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// File is a sequence of paragraphs. Removing one from Paragraphs removes the comments above it too.
type File struct {
	Paragraphs []*Paragraph
	tail       string // what follows the last field
}

// Paragraph is a sequence of fields.
type Paragraph struct {
	Fields  []*Field
	above   string // what is before the first field: blank lines, comments, a byte order mark
	newline string
}

// Field is a name and its value, which may run over several lines.
type Field struct {
	Name  string // as it is spelled in the file
	Line  int    // 0 in a field that was added
	above string // comments
	colon string // what lies between the name and the value, the colon included
	raw   string // the value, with its comments and line endings
}

// Bytes returns the file's text.
func (f *File) Bytes() []byte {
	var text []byte
	for _, p := range f.Paragraphs {
		text = append(text, p.above...)
		for _, field := range p.Fields {
			text = append(text, field.above+field.Name+field.colon+field.raw...)
		}
	}
	return append(text, f.tail...)
}

// Line is the line of the paragraph's first field.
func (p *Paragraph) Line() int {
	if len(p.Fields) == 0 {
		return 0
	}
	return p.Fields[0].Line
}

// Field returns the field with that name in any letter case, or nil. A nil Field reads as an empty one.
func (p *Paragraph) Field(name string) *Field {
	return lists.Find(p.Fields, func(field *Field) bool { return strings.EqualFold(field.Name, name) })
}

// Get returns the value of the named field, or "" if there is none.
func (p *Paragraph) Get(name string) string { return p.Field(name).Value() }

// Set replaces the named field's value, or adds the field: before Description, which is last by custom, or at the end.
// Each line of value after the first becomes a continuation line.
func (p *Paragraph) Set(name, value string) {
	field := p.Field(name)
	if field == nil {
		field = &Field{Name: name, colon: ":"}
		at := slices.Index(p.Fields, p.Field("Description"))
		if at < 1 {
			at = len(p.Fields)
		}
		if at > 0 && !strings.HasSuffix(p.Fields[at-1].raw, "\n") {
			p.Fields[at-1].raw += p.newline
		}
		p.Fields = slices.Insert(p.Fields, at, field)
	}
	field.raw = fold(value, p.newline)
}

func fold(value, newline string) string {
	lines := strings.Split(value, "\n")
	for i, line := range lines {
		switch {
		case strings.TrimSpace(line) == "" && i > 0:
			lines[i] = " ."
		case line != "" && !isContinuation(line):
			lines[i] = " " + line
		}
	}
	return strings.Join(lines, newline) + newline
}

// Delete removes the named field, with the comments directly above it.
func (p *Paragraph) Delete(name string) {
	p.Fields = slices.DeleteFunc(p.Fields, func(field *Field) bool { return strings.EqualFold(field.Name, name) })
}

// Value returns the value without comments and outer white space. Its lines are joined by "\n" and keep their indent.
func (f *Field) Value() string {
	if f == nil {
		return ""
	}
	var lines []string
	for i, line := range strings.Split(f.raw, "\n") {
		if i == 0 || !isComment(line) {
			lines = append(lines, strings.TrimRight(line, space))
		}
	}
	return strings.Trim(strings.Join(lines, "\n"), space)
}
