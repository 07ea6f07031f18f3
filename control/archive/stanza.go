package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
)

// maxStanza bounds one paragraph of an index. Debian's largest, the linux source, has about 0.4 MB.
const maxStanza = 16 << 20

// stanza is one paragraph of an index, as text. Indexes are too large to parse before a paragraph is asked for.
type stanza string

// fields yields each field's name, and its whole text with the name and the last line break.
func (s stanza) fields() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := string(s); rest != ""; {
			end := lineEnd(rest, 0)
			for end < len(rest) && (rest[end] == ' ' || rest[end] == '\t') {
				end = lineEnd(rest, end)
			}
			if name, _, found := strings.Cut(rest[:end], ":"); found && !yield(name, rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

func lineEnd(text string, from int) int {
	if at := strings.IndexByte(text[from:], '\n'); at >= 0 {
		return from + at + 1
	}
	return len(text)
}

// get returns a field's value, or "" if there is no such field.
func (s stanza) get(field string) string {
	for name, text := range s.fields() {
		if len(name) == len(field) && strings.EqualFold(name, field) {
			return strings.TrimSpace(text[len(name)+1:])
		}
	}
	return ""
}

// eachStanza calls visit with each paragraph of r, without comment lines and with plain line ends.
func eachStanza(r io.Reader, visit func(stanza) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxStanza)
	var text []byte
	var err error
	flush := func() {
		if len(text) > 0 {
			err = visit(stanza(text))
		}
		text = text[:0]
	}
	for err == nil && len(text) <= maxStanza && lines.Scan() {
		switch line := lines.Bytes(); {
		case len(bytes.TrimSpace(line)) == 0:
			flush()
		case line[0] != '#':
			text = append(append(text, line...), '\n')
		}
	}
	if len(text) > maxStanza || errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a paragraph is larger than %d MiB", maxStanza>>20)
	}
	flush()
	return cmp.Or(err, lines.Err())
}
