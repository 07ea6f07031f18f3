// Package terminal keeps text from packages, patches and logs from steering the terminal that shows it.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/redact"
	"golang.org/x/term"
)

// Safe spells out control characters, as in \x1b, apart from tabs and line ends. It does the same for the marks that
// reverse the direction of text. JSON keeps its value: what an encoder leaves raw is spelled in JSON's own way.
func Safe(text string) string {
	var safe strings.Builder
	safe.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n', r == '\t', strings.HasPrefix(text, "\r\n"):
			safe.WriteRune(r)
		case r < ' ', r == utf8.RuneError && unicode.IsControl(rune(text[0])): // a terminal may read Latin-1
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// Line is Safe for a cell of a table or a line of progress: tabs and line ends become spaces.
func Line(text string) string {
	return Safe(strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ").Replace(text))
}

// Stdout passes each write through Safe on its way to standard output.
func Stdout() io.Writer { return writer{os.Stdout, Safe} }

// Stderr passes each write through Message on its way to standard error.
func Stderr() io.Writer { return writer{os.Stderr, Message} }

type writer struct {
	file   *os.File
	filter func(string) string
}

func (w writer) Write(text []byte) (int, error) {
	if _, err := w.file.WriteString(w.filter(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}

// Is reports whether a file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Data returns a command's data, such as a diff, for standard output: exact for a program, and Safe for a terminal.
func Data(text string) string {
	if Is(os.Stdout) {
		return Safe(text)
	}
	return text
}

// Message returns an error, a warning or a note of progress as it may be shown: Safe, and without secrets.
func Message(text string) string { return Safe(redact.Text(text)) }

// sequence matches the control sequences, command strings and plain escapes of ECMA-48.
var sequence = memo.Regexp(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])`)

// Strip removes the escape sequences from a program's output, such as its colours. Other control characters stay.
func Strip(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return sequence().ReplaceAllString(text, "")
}
