// Package plaintext holds what the line-based formats that people edit have in common.
package plaintext

import (
	"bytes"
	"os"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// BOM is the byte order mark that some editors put at the start of a UTF-8 file.
const BOM = "\ufeff"

// Check refuses a file that is larger than limit, or whose lines cannot be told apart.
func Check(name string, data []byte, limit int) error {
	switch {
	case len(data) > limit:
		return CheckSize(name, data, limit)
	case bytes.IndexByte(data, 0) >= 0:
		return finding.Errorf("encoding", "the file holds NUL bytes, as UTF-16 text does").At(name, 0).
			Remedyf("save it as UTF-8")
	case bytes.IndexByte(data, '\n') < 0 && bytes.IndexByte(bytes.TrimSpace(data), '\r') >= 0:
		return finding.Errorf("encoding", "the lines end in CR alone").At(name, 0).Remedyf("save it with LF line endings")
	}
	return nil
}

// Read reads a file below root. One that is larger than limit is a finding, and is not read whole.
func Read(root *os.Root, name string, limit int) ([]byte, error) {
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return limits.ReadAll(name, file, int64(limit))
}

// CheckSize refuses a file that is larger than limit.
func CheckSize(name string, data []byte, limit int) error {
	if len(data) <= limit {
		return nil
	}
	return limits.TooLarge("the file", int64(limit)).At(name, 0)
}

// CheckJSON is Check for a file that is about to be decoded as JSON, where a value costs far more than its bytes.
func CheckJSON(name string, data []byte, limit int) error {
	if bytes.Count(data, []byte(","))+bytes.Count(data, []byte("{")) > limits.Entries {
		return limits.TooMany("values", limits.Entries).At(name, 0)
	}
	return Check(name, data, limit)
}

// Newline returns the ending of text's first line, for lines that are added to it.
func Newline(text string) string {
	if first, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// Terminated returns text with its last line ended.
func Terminated(text, newline string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + newline
}

// Clean returns text without a byte order mark and with LF line endings.
func Clean(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, BOM), "\r\n", "\n")
}
