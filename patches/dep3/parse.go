package dep3

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// line is one line of a header, without its ending and any comment mark.
type line struct {
	text   string
	number int
	span
}

func lineAt(text string, at, number int) line {
	first, _, _ := strings.Cut(text[at:], "\n")
	return line{strings.TrimSuffix(first, "\r"), number, span{at, min(at+len(first)+1, len(text))}}
}

func (l line) blank() bool     { return strings.TrimSpace(l.text) == "" }
func (l line) continues() bool { return !l.blank() && (l.text[0] == ' ' || l.text[0] == '\t') }

func parse(text string) *Header {
	h := &Header{text: text}
	lines := h.splitLines()
	end := slices.IndexFunc(lines, func(l line) bool { return strings.TrimRight(l.text, " \t") == "---" })
	if end < 0 {
		h.readSection(lines, false)
		return h
	}
	h.metadata.end = lines[end].start
	h.readSection(lines[:end], false)
	h.readSection(lines[end+1:], true)
	return h
}

// splitLines returns the lines between any shebang or mbox separator and the first diff.
func (h *Header) splitLines() []line {
	var lines []line
	at := len(h.text) - len(strings.TrimPrefix(h.text, plaintext.BOM))
	h.metadata.start = at
	for number := 1; at < len(h.text) && !startsDiff(h.text[at:]); number++ {
		if number > limits.Items {
			h.tooLong = true
			break
		}
		l := lineAt(h.text, at, number)
		at = l.end
		if len(lines) == 0 && (l.blank() || strings.HasPrefix(l.text, "#!") || isMboxSeparator(l.text)) {
			h.metadata.start = at
			h.commented = h.commented || strings.HasPrefix(l.text, "#!")
			continue
		}
		if len(lines) == 0 && strings.HasPrefix(l.text, "#") {
			h.commented = true
		}
		if h.commented {
			l.text = uncomment(l.text)
		}
		lines = append(lines, l)
	}
	h.metadata.end = at
	return lines
}

// isMboxSeparator tells "From SENDER DATE" from a sentence by the time in the date.
func isMboxSeparator(text string) bool {
	words := strings.Fields(text)
	return len(words) >= 3 && words[0] == "From" && strings.Count(text, ":") >= 2
}

func startsDiff(text string) bool {
	first, rest, _ := strings.Cut(text, "\n")
	second, rest, _ := strings.Cut(rest, "\n")
	switch {
	case plaintext.HasAnyPrefix(first, "diff --git ", "@DPATCH@"):
		return true
	case plaintext.HasAnyPrefix(first, "Index: ", "diff -"):
		return plaintext.HasAnyPrefix(second, "====", "--- ", "*** ")
	case strings.HasPrefix(first, "--- "):
		return strings.HasPrefix(second, "+++ ") && strings.HasPrefix(rest, "@@ ")
	}
	return strings.HasPrefix(first, "*** ") && strings.HasPrefix(second, "--- ") && strings.HasPrefix(rest, "****")
}

// uncomment strips "# ", and the "## DP: " of dpatch and of Debian's toolchain packages.
func uncomment(text string) string {
	bare, commented := strings.CutPrefix(text, "#")
	if !commented {
		return text
	}
	bare = strings.TrimPrefix(strings.TrimLeft(bare, "#"), " ")
	if described, ok := strings.CutPrefix(bare, "DP:"); ok {
		return strings.TrimPrefix(described, " ")
	}
	return bare
}

// readSection sorts lines into fields and prose. A run of field-like lines counts as fields only if one of them has
// a known name, so that prose which starts with "Note:" stays prose.
func (h *Header) readSection(lines []line, misplaced bool) {
	for at := 0; at < len(lines); {
		fields, length := readRun(lines[at:])
		opensParagraph := at == 0 || lines[at-1].blank()
		convincing := func(f Field) bool { return Known(f.Name) && (opensParagraph || f.Name[0] < 'a') }
		length = max(length, 1)
		if slices.ContainsFunc(fields, convincing) {
			for _, f := range fields {
				f.Misplaced, f.block = misplaced, h.blocks
				h.fields = append(h.fields, f)
			}
			h.blocks++
		} else if !misplaced {
			for _, l := range lines[at : at+length] {
				h.prose = append(h.prose, l.text)
			}
		}
		at += length
	}
}

// CutFields parts a mail, or any text, into the fields that it starts with and the rest, less the blank line between.
// It passes over the "From " line of a mailbox.
func CutFields(text string) (fields []Field, rest string) {
	if first, below, _ := strings.Cut(text, "\n"); isMboxSeparator(first) {
		text = below
	}
	var lines []line
	for at := 0; at < len(text) && len(lines) < limits.Items; at = lines[len(lines)-1].end {
		lines = append(lines, lineAt(text, at, len(lines)+1))
	}
	fields, length := readRun(lines)
	if length == 0 {
		return nil, text
	}
	if length < len(lines) && lines[length].blank() {
		length++
	}
	return fields, text[lines[length-1].end:]
}

// readRun reads the fields that lines starts with, and says how many lines they take.
func readRun(lines []line) (fields []Field, length int) {
	for length < len(lines) {
		first := lines[length]
		name, value, found := strings.Cut(first.text, ":")
		if !found || !validName(name) || strings.HasPrefix(value, "//") {
			break
		}
		written := []string{strings.TrimSpace(value)}
		for length++; length < len(lines) && lines[length].continues(); length++ {
			written = append(written, strings.TrimRight(lines[length].text, " \t"))
		}
		f := Field{Name: name, Raw: strings.Join(written, "\n"), Line: first.number}
		f.Value, f.span = unfold(name, written), span{first.start, lines[length-1].end}
		f.Placeholder = isPlaceholder(f)
		fields = append(fields, f)
	}
	return fields, length
}

func validName(name string) bool {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789-_") == ""
}

func unfold(name string, lines []string) string {
	if !strings.EqualFold(name, Description) {
		for i := range lines {
			lines[i] = strings.TrimSpace(lines[i])
		}
		return DecodeWords(strings.TrimSpace(strings.Join(lines, " ")))
	}
	for i := 1; i < len(lines); i++ {
		lines[i] = lines[i][1:]
		if lines[i] == "." {
			lines[i] = ""
		}
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

// isPlaceholder recognises the "<what goes here>" of dpkg-source's and quilt's templates.
func isPlaceholder(f Field) bool {
	first, _, _ := strings.Cut(f.Value, "\n")
	before, after, _ := strings.Cut(first, "<")
	inside, rest, closed := strings.Cut(after, ">")
	switch {
	case !closed || !Known(f.Name) || f.Is(OnlyFor) || strings.Contains(inside, "@") || strings.Contains(inside, "://"):
		return false
	case f.Is(Description), f.Is(Author), f.Is(ReviewedBy):
		return before == "" && rest == "" && strings.Contains(inside, " ")
	}
	return before == "" || strings.HasSuffix(before, "/")
}
