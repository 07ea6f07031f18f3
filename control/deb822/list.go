package deb822

import (
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// Item is one member of a field whose value is a list.
type Item struct {
	Text       string // on one line, with single spaces
	Line       int
	start, end int // within the field's raw value
}

// Items splits the value at commas.
func (f *Field) Items() []Item { return f.split(",") }

// Words splits the value at white space and commas.
func (f *Field) Words() []Item { return f.split("," + space) }

func (f *Field) split(separators string) []Item {
	if f == nil {
		return nil
	}
	text := f.withoutComments()
	var items []Item
	line, counted := f.Line, 0
	for start := 0; start < len(text); {
		length := strings.IndexAny(text[start:], separators)
		if length < 0 {
			length = len(text) - start
		}
		piece := text[start : start+length]
		if trimmed := strings.Trim(piece, space); strings.TrimSpace(trimmed) != "" {
			at := start + len(piece) - len(strings.TrimLeft(piece, space))
			line, counted = line+strings.Count(text[counted:at], "\n"), at
			items = append(items, Item{strings.Join(strings.Fields(trimmed), " "), line, at, at + len(trimmed)})
		}
		start += length + 1
	}
	return items
}

// withoutComments returns the raw value with spaces in place of its comments, so that offsets hold.
func (f *Field) withoutComments() string {
	lines := strings.Split(f.raw, "\n")
	for i, line := range lines {
		if i > 0 && isComment(line) {
			lines[i] = strings.Repeat(" ", len(line))
		}
	}
	return strings.Join(lines, "\n")
}

// EditItems replaces each item of a comma-separated field by what edit returns, and removes it if that is "".
// The other items keep their layout. A field that loses its last item is deleted.
func (p *Paragraph) EditItems(name string, edit func(Item) string) {
	field := p.Field(name)
	items := field.Items()
	if len(items) == 0 {
		return
	}
	var raw strings.Builder
	raw.WriteString(field.raw[:items[0].start])
	separator, kept := "", 0
	for i, item := range items {
		text := edit(item)
		if text == "" {
			continue
		}
		if text == item.Text {
			text = field.raw[item.start:item.end]
		}
		raw.WriteString(separator + text)
		kept++
		if i+1 < len(items) {
			separator = field.raw[item.end:items[i+1].start]
		}
	}
	field.raw = raw.String() + field.raw[items[len(items)-1].end:]
	if kept == 0 {
		p.Delete(name)
	}
}

// AddItems appends to a comma-separated field the items that it lacks, laid out like those that it has.
func (p *Paragraph) AddItems(name string, texts ...string) {
	field := p.Field(name)
	items := field.Items()
	present := lists.Map(items, func(item Item) string { return item.Text })
	added := lists.AppendNew(present, texts...)[len(present):]
	if len(added) == 0 {
		return
	}
	if len(items) == 0 {
		p.Set(name, strings.Join(added, ", "))
		return
	}
	last, separator := items[len(items)-1], ", "
	lineStart := strings.LastIndexByte(field.raw[:last.start], '\n') + 1
	if indent := field.raw[lineStart:last.start]; lineStart > 0 && isBlank(indent) {
		separator = "," + p.newline + indent
	}
	field.raw = field.raw[:last.end] + separator + strings.Join(added, separator) + field.raw[last.end:]
}
