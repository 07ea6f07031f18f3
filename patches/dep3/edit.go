package dep3

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// CheckName returns an error if name cannot be a field's name. Set and Add need one that can.
func CheckName(name string) error {
	if !validName(name) {
		return fmt.Errorf("%q cannot be a field's name: use a letter, then letters, digits and hyphens", name)
	}
	return nil
}

// Set makes value the field's only value. The field keeps its place and spelling, unless it was misplaced.
// Later lines of the value become continuation lines.
func (h *Header) Set(name, value string) {
	at := slices.IndexFunc(h.fields, func(f Field) bool { return f.Is(name) && !f.Misplaced })
	if at < 0 {
		h.Delete(name)
		h.Add(name, value)
		return
	}
	kept := h.fields[at]
	h.remove(func(f Field) bool { return f.Is(name) && f.start != kept.start })
	if kept.Value != value {
		h.splice(kept.span, h.format(kept.Name, value))
	}
}

// SetSummary replaces the first line of the description and keeps the long text.
func (h *Header) SetSummary(summary string) {
	f, _ := h.Lookup(Description)
	if f.Misplaced || !strings.Contains(f.Value, "\n") {
		_, long, _ := strings.Cut(f.Value, "\n")
		h.Set(Description, strings.TrimRight(summary+"\n"+long, "\n"))
		return
	}
	h.splice(span{f.start, f.start + strings.IndexByte(h.text[f.start:], '\n') + 1}, h.format(f.Name, summary))
}

// Add gives the header one more field, after any of the same name.
func (h *Header) Add(name, value string) { h.insert(name, h.format(name, value)) }

// Delete removes every field of that name.
func (h *Header) Delete(name string) { h.remove(func(f Field) bool { return f.Is(name) }) }

// MoveUp moves the filled-in fields below "---" to where DEP-3 reads them. It leaves a field that may not repeat
// where it is if the header already has a value for it.
func (h *Header) MoveUp() {
	var moved strings.Builder
	for _, f := range h.fields {
		if h.movable(f) {
			moved.WriteString(strings.TrimRight(h.text[f.start:f.end], "\r\n") + h.newline())
		}
	}
	if moved.Len() > 0 {
		h.remove(h.movable)
		h.insert("", moved.String())
	}
}

func (h *Header) movable(f Field) bool {
	if !f.Misplaced || f.Placeholder || !Known(f.Name) {
		return false
	}
	first, _ := h.Lookup(f.Name)
	return Repeats(f.Name) || first.start == f.start
}

func (h *Header) remove(unwanted func(Field) bool) {
	var kept strings.Builder
	at := 0
	for _, f := range h.fields {
		if unwanted(f) {
			kept.WriteString(h.text[at:f.start])
			at = f.end
		}
	}
	*h = *parse(kept.String() + h.text[at:])
}

// insert puts a field's text beside its like, or else at the end of the DEP-3 fields. A mail's own header is not
// extended, because git and gbp pq drop what they do not know there; the field then starts a paragraph below the text.
func (h *Header) insert(name, text string) {
	var like, last Field
	mailBlock := -1
	for _, f := range h.fields {
		if f.Misplaced {
			break
		}
		if strings.EqualFold(f.Name, "Subject") && mailBlock < 0 {
			mailBlock = f.block
		}
		if f.Is(name) {
			like = f
		}
		if f.block <= 1 {
			last = f
		}
	}
	switch {
	case like.Name != "" && like.block != mailBlock:
		h.splice(span{like.end, like.end}, text)
	case Field{Name: name}.Is(Description):
		h.insertFirst(text)
	case last.Name != "" && last.block != mailBlock:
		h.splice(span{last.end, last.end}, text)
	default:
		h.insertParagraph(text)
	}
}

func (h *Header) insertFirst(text string) {
	at := h.metadata.start
	opensWithField := len(h.fields) > 0 && h.fields[0].start == at
	if !opensWithField && at < h.metadata.end {
		text += h.blankLine()
	}
	h.splice(span{at, at}, text)
}

func (h *Header) insertParagraph(text string) {
	at := h.metadata.start
	if before := strings.TrimRight(h.text[at:h.metadata.end], " \t\r\n"); before != "" {
		at += len(before)
		rest, _, _ := strings.Cut(h.text[at:], "\n")
		at = min(at+len(rest)+1, len(h.text))
		text = h.blankLine() + text
	}
	h.splice(span{at, at}, text)
}

func (h *Header) splice(old span, text string) {
	before := h.text[:old.start]
	if before != "" && before != plaintext.BOM && !strings.HasSuffix(before, "\n") {
		before += h.newline()
	}
	*h = *parse(before + text + h.text[old.end:])
}

// format writes a field. A Subject cannot hold line breaks, so one that needs them becomes a Description.
func (h *Header) format(name, value string) string {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(value, "\r", "")), "\n")
	if len(lines) > 1 && (Field{Name: name}).Is(Description) {
		name = Description
	}
	var text strings.Builder
	for i, l := range lines {
		l = strings.TrimRight(l, " \t")
		switch {
		case i == 0:
			l = strings.TrimSpace(name + ": " + l)
		case l == "":
			l = " ."
		default:
			l = " " + l
		}
		if h.commented {
			l = "# " + l
		}
		text.WriteString(l + h.newline())
	}
	return text.String()
}

func (h *Header) blankLine() string {
	if h.commented {
		return "#" + h.newline()
	}
	return h.newline()
}

func (h *Header) newline() string { return plaintext.Newline(h.text) }
