// Package dep3 reads, edits and checks the header of a patch, in Debian's DEP-3 format.
//
// It is lossless: a header that is only read gives back its bytes, and an edit changes only the lines of its field.
package dep3

import (
	"cmp"
	"mime"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
	"golang.org/x/net/html/charset"
)

// The fields of DEP-3. Names are matched without regard to case, and Subject, From and Acked-by
// count as Description, Author and Reviewed-by.
const (
	Description     = "Description"
	Author          = "Author"
	Origin          = "Origin"
	Bug             = "Bug"
	BugDebian       = "Bug-Debian"
	Forwarded       = "Forwarded"
	ReviewedBy      = "Reviewed-by"
	LastUpdate      = "Last-Update"
	AppliedUpstream = "Applied-Upstream"
	// OnlyFor is gpudeb's own field: a relation that says which cells get the patch.
	OnlyFor = "Only-For"
)

// Names lists the fields that have a meaning. Any Bug-VENDOR has one too.
func Names() []string {
	return []string{
		Description, Author, Origin, Bug, BugDebian, Forwarded, ReviewedBy, LastUpdate, AppliedUpstream, OnlyFor,
	}
}

// Field is one field as the header has it.
type Field struct {
	// Name is spelled as in the header.
	Name string `json:"name"`
	// Value has its folded lines joined. Only Description keeps its line breaks.
	Value string `json:"value"`
	// Raw is the value as written, with its folds and nothing decoded.
	Raw string `json:"-"`
	// Line counts from 1.
	Line int `json:"line"`
	// Misplaced fields stand below the "---" line, where other DEP-3 readers do not look.
	Misplaced bool `json:"misplaced"`
	// Placeholder fields hold a template's unfilled text. Get and All pass over them.
	Placeholder bool `json:"placeholder"`

	span
	block int // counts the runs of fields from 0
}

// span is a range of bytes in the header.
type span struct{ start, end int }

// Is reports whether the field has the given name, or an alias of it.
func (f Field) Is(name string) bool { return strings.EqualFold(canonical(f.Name), canonical(name)) }

// Header is the text before a patch's first diff.
type Header struct {
	text      string
	fields    []Field
	blocks    int      // the runs of fields
	prose     []string // the lines outside any field, up to the end of the metadata
	metadata  span     // after any BOM, shebang or mbox line; before "---" or the diff
	commented bool     // each line starts with "#", as in dpatch
	tooLong   bool     // it has lines past limits.Items, which are kept but not read
}

// Parse reads a header. Any text is one. It may be a whole patch: reading stops at the first diff.
func Parse(text []byte) *Header { return parse(string(text)) }

// Bytes returns the text given to Parse, with the edits made since.
func (h *Header) Bytes() []byte { return []byte(h.text) }

// Fields returns every field in order, unknown ones included.
func (h *Header) Fields() []Field { return slices.Clone(h.fields) }

// Lookup returns the first filled-in field of that name, even a misplaced one.
func (h *Header) Lookup(name string) (Field, bool) {
	if at := slices.IndexFunc(h.fields, filledIn(name)); at >= 0 {
		return h.fields[at], true
	}
	return Field{}, false
}

func filledIn(name string) func(Field) bool {
	return func(f Field) bool { return f.Is(name) && !f.Placeholder }
}

// Get returns the value of the field that Lookup finds, or "".
func (h *Header) Get(name string) string {
	f, _ := h.Lookup(name)
	return f.Value
}

// All returns each value of a field that may repeat.
func (h *Header) All(name string) []string {
	return lists.Map(lists.Filter(h.fields, filledIn(name)), func(f Field) string { return f.Value })
}

// Prose returns the free text outside the fields, which continues the description.
func (h *Header) Prose() string { return strings.TrimSpace(strings.Join(h.prose, "\n")) }

// Description returns the one-line summary, without a mail's "[PATCH]", and the long text.
// In a header without the field, both come from the free text.
func (h *Header) Description() (summary, long string) {
	text := strings.TrimSpace(h.Get(Description) + "\n\n" + h.Prose())
	summary, long, _ = strings.Cut(text, "\n")
	return CleanSubject(summary), strings.Trim(long, "\n")
}

// IsForwarded reports whether upstream has been told, by DEP-3's rule: without Forwarded, a Bug field says yes.
func (h *Header) IsForwarded() bool {
	word := strings.ToLower(h.Get(Forwarded))
	if word == "" {
		return h.Get(Bug) != ""
	}
	return word != "no" && word != "not-needed"
}

// SplitOrigin parts an Origin value into its category (upstream, backport, vendor, other or "") and its place.
func SplitOrigin(value string) (category, place string) {
	first, rest, _ := strings.Cut(value, ",")
	first = strings.ToLower(strings.TrimSpace(first))
	switch first {
	case "upstream", "backport", "vendor", "other":
		return first, strings.TrimSpace(rest)
	}
	return "", value
}

// CleanSubject removes the leading brackets, up to the last that says PATCH, that mail adds to a summary.
func CleanSubject(subject string) string {
	subject = strings.TrimSpace(subject)
	for rest := subject; strings.HasPrefix(rest, "["); {
		tag, after, closed := strings.Cut(rest, "]")
		if !closed {
			break
		}
		rest = strings.TrimSpace(after)
		if strings.Contains(strings.ToUpper(tag), "PATCH") {
			subject = rest
		}
	}
	return subject
}

var aliases = map[string]string{"subject": Description, "from": Author, "acked-by": ReviewedBy}

func canonical(name string) string { return cmp.Or(aliases[strings.ToLower(name)], name) }

// Known reports whether a field's name has a meaning in DEP-3 or to gpudeb.
func Known(name string) bool {
	return isBug(name) || slices.ContainsFunc(Names(), Field{Name: name}.Is)
}

// Repeats reports whether a header may hold the field more than once.
func Repeats(name string) bool {
	f := Field{Name: name}
	return isBug(name) || f.Is(Author) || f.Is(ReviewedBy)
}

func isBug(name string) bool {
	first, _, _ := strings.Cut(name, "-")
	return strings.EqualFold(first, Bug)
}

// DecodeWords undoes mail's "=?utf-8?q?...?=" in any character set, and leaves text that it cannot decode as it is.
func DecodeWords(value string) string {
	decoded, _ := (&mime.WordDecoder{CharsetReader: charset.NewReaderLabel}).DecodeHeader(value)
	return cmp.Or(decoded, value)
}
