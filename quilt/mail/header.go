package mail

import (
	"fmt"
	"mime"
	netmail "net/mail"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches/dep3"
)

// Field is a line of a mail's header. A folded value keeps its line breaks.
type Field struct{ Name, Value string }

// Header is a mail's fields in order. Names are matched without regard to case.
type Header []Field

// Split parts a mail into its fields and its body. It passes over the "From " line of a mailbox.
func Split(text string) (h Header, body string) {
	fields, body := dep3.CutFields(text)
	return lists.Map(fields, func(f dep3.Field) Field { return Field{f.Name, f.Raw} }), body
}

func (h Header) index(name string) int {
	return slices.IndexFunc(h, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Get returns the first value of a field, or "".
func (h Header) Get(name string) string {
	if at := h.index(name); at >= 0 {
		return h[at].Value
	}
	return ""
}

func (h *Header) set(name, value string) {
	if at := h.index(name); at >= 0 {
		(*h)[at].Value = value
	} else {
		*h = append(*h, Field{name, value})
	}
}

func (h Header) without(names ...string) Header {
	return lists.Without(h, func(f Field) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(f.Name, name) })
	})
}

// String writes the fields. A line break in a value stays inside its field.
func (h Header) String() string {
	var text strings.Builder
	for _, f := range h {
		text.WriteString(f.Name + ": ")
		for i, line := range strings.FieldsFunc(f.Value, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if i > 0 && strings.TrimSpace(line) != "" {
				text.WriteString("\n ")
				line = strings.TrimPrefix(line, " ")
			}
			text.WriteString(line)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// parseAddresses reads a list, or one address whose name lacks the quotes that it needs.
func parseAddresses(text string) ([]*netmail.Address, error) {
	text = strings.Trim(plaintext.OneLine(text), ", ")
	if text == "" {
		return nil, nil
	}
	list, err := netmail.ParseAddressList(text)
	if name, rest, found := strings.Cut(text, "<"); err != nil && found {
		mailbox, _, _ := strings.Cut(rest, ">")
		if _, err := netmail.ParseAddress(mailbox); err == nil && !strings.Contains(rest, "<") {
			return []*netmail.Address{{Name: strings.Trim(name, `" `), Address: mailbox}}, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a mail address", text)
	}
	return list, nil
}

func formatAddress(a *netmail.Address, charset string) string {
	name := encode(a.Name, charset)
	switch {
	case name == "":
		return a.Address
	case name == a.Name && strings.ContainsAny(name, `()<>[]:;@\,."`):
		name = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"`
	case name != a.Name && strings.ContainsAny(a.Name, `()<>[]:;@\,"`):
		name = mime.BEncoding.Encode(charset, a.Name) // the Q form would leave those bare
	}
	return name + " <" + a.Address + ">"
}

// encode makes text that is not ASCII fit for a header. Like quilt, it writes a space as =20.
func encode(text, charset string) string {
	if isASCII(text) {
		return text
	}
	return strings.ReplaceAll(mime.QEncoding.Encode(charset, plaintext.OneLine(text)), "_", "=20")
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' })
}
