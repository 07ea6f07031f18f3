package quilt

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
)

// passage is text that a person wrote between the diffs of a patch, or after them.
type passage struct {
	before string // the file whose diff follows; "" after the last
	text   []byte
}

func proseOf(p *patches.Patch, strip int) []passage {
	var prose []passage
	for _, f := range p.Files {
		if isProse(f.Before) {
			prose = append(prose, passage{path.Clean(f.Target(strip)), f.Before})
		}
	}
	if isProse(p.Trailer) {
		prose = append(prose, passage{"", p.Trailer})
	}
	return prose
}

// isProse tells a person's words from what programs leave around diffs, which goes stale when the diffs are made anew.
func isProse(text []byte) bool {
	noise := []string{
		"diff ", "Index: ", "index ", "===", "Only in ", "Common subdirectories: ", "RCS file: ", "retrieving revision ",
	}
	signers := []string{"cgit", "gitlab", "libgit2", "tg: ", "0", "1", "2", "3"}
	signature := false
	for raw := range bytes.Lines(text) {
		line := strings.TrimRight(string(raw), blanks)
		switch {
		case line == "--" || line == "---":
			signature = true
		case signature && plaintext.HasAnyPrefix(strings.ToLower(line), signers...):
			signature = false
		case line != "" && !plaintext.HasAnyPrefix(line, noise...):
			return true
		}
	}
	return false
}

// TrailingBlanks is the lines, counted from 1, that a patch adds to a file with blanks at their end.
type TrailingBlanks struct {
	File  string
	Lines []int
}

func trailingBlanks(unifiedHunks []byte) (lines []int) {
	number := 0
	for line := range bytes.Lines(unifiedHunks) {
		switch line[0] {
		case '@':
			hunk, _ := patches.ParseRange(line)
			number = int(hunk.NewStartLine)
		case '+':
			if last := line[len(line)-2]; last == ' ' || last == '\t' {
				lines = append(lines, number)
			}
			number++
		case ' ':
			number++
		}
	}
	return lines
}

// StripTrailingBlanks removes the blanks at the end of the given lines, or with nil of all lines.
func StripTrailingBlanks(text []byte, only []int) []byte {
	stripped := make([]byte, 0, len(text))
	number := 0
	for line := range bytes.Lines(text) {
		number++
		body := bytes.TrimSuffix(line, []byte("\n"))
		ending := line[len(body):]
		if _, chosen := slices.BinarySearch(only, number); chosen || only == nil {
			body = bytes.TrimRight(body, " \t")
		}
		stripped = append(append(stripped, body...), ending...)
	}
	return stripped
}
