package deb822

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/gpudeb/gpudeb/internal/limits"
)

// Stanza is one paragraph as text, whose fields are found when they are asked for. It is the reader for what programs
// write in bulk, such as an archive's index, which is too large for [Parse]. It checks nothing and cannot be edited.
type Stanza string

// Fields yields each field's name, and its whole text with the name and the last line break.
func (s Stanza) Fields() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := string(s); rest != ""; {
			end := lineEnd(rest, 0)
			for isContinuation(rest[end:]) {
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

// Get returns the value of the first field with that name in any letter case, or "" if there is none.
func (s Stanza) Get(field string) string {
	for name, text := range s.Fields() {
		if len(name) == len(field) && strings.EqualFold(name, field) {
			return strings.TrimSpace(text[len(name)+1:])
		}
	}
	return ""
}

// Scan calls visit with each paragraph of r, without comment lines and with plain line ends.
func Scan(r io.Reader, visit func(Stanza) error) error {
	lines := bufio.NewScanner(io.MultiReader(r, strings.NewReader("\n\n")))
	lines.Buffer(make([]byte, 64<<10), limits.Text)
	var text []byte
	for len(text) <= limits.Text && lines.Scan() {
		switch line := lines.Bytes(); {
		case len(bytes.TrimSpace(line)) > 0 && line[0] != '#':
			text = append(append(text, line...), '\n')
		case len(bytes.TrimSpace(line)) == 0 && len(text) > 0:
			if err := visit(Stanza(text)); err != nil {
				return err
			}
			text = text[:0]
		}
	}
	if len(text) > limits.Text || errors.Is(lines.Err(), bufio.ErrTooLong) {
		return limits.TooLarge("a paragraph", limits.Text)
	}
	return lines.Err()
}
