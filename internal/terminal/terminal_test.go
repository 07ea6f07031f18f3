package terminal

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestSafeSpellsOutWhatCouldSteerATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"a\x1b]0;title\a\x1b[2J": `a\x1b]0;title\x07\x1b[2J`,
		"hidden\rshown\b\x7f":    `hidden\x0dshown\x08\u007f`,
		"\u009b2J \x9b2J":        `\u009b2J \x9b2J`,
		"\u202egnp.exe":          `\u202egnp.exe`,
		"a\tb\r\nJosé Jos\xe9\n": "a\tb\r\nJosé Jos\xe9\n",
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
	if got := Line("a\tb\r\nc\x1b"); got != `a b c\x1b` {
		t.Errorf("Line gave %q", got)
	}
}

func TestStripRemovesWholeSequences(t *testing.T) {
	const log = "\x1b[01;31m\x1b[Kerror:\x1b(B\x1b[m see \x1b]8;;https://gcc.gnu.org\x1b\\this\x1b]8;;\a\r\n"
	if got := Strip(log); got != "error: see this\r\n" {
		t.Errorf("got %q", got)
	}
}

func FuzzSafe(f *testing.F) {
	f.Add("a\x1b[2J\u009b\x7f\u202e\\\r\n\r")
	f.Fuzz(func(t *testing.T, text string) {
		if line := Line(text); strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("%q keeps a control character", line)
		}
		encoded, _ := json.Marshal(text)
		var decoded string
		err := json.Unmarshal([]byte(Safe(string(encoded))), &decoded)
		if err != nil || utf8.ValidString(text) && decoded != text {
			t.Errorf("as JSON, %q became %q (%v)", text, decoded, err)
		}
	})
}
