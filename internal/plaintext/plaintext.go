// Package plaintext holds what the line-based formats that people edit have in common.
package plaintext

import (
	"bytes"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// BOM is the byte order mark that some editors put at the start of a UTF-8 file.
const BOM = "\ufeff"

// Check refuses a file that is larger than limit, or whose lines cannot be told apart.
func Check(name string, data []byte, limit int) error {
	switch {
	case len(data) > limit:
		return limits.TooLarge("the file", int64(limit)).At(name, 0)
	case bytes.IndexByte(data, 0) >= 0:
		return finding.Errorf("encoding", "the file holds NUL bytes, as UTF-16 text does").At(name, 0).
			Remedyf("save it as UTF-8")
	case bytes.IndexByte(data, '\n') < 0 && bytes.IndexByte(bytes.TrimSpace(data), '\r') >= 0:
		return finding.Errorf("encoding", "the lines end in CR alone").At(name, 0).Remedyf("save it with LF line endings")
	}
	return nil
}

// Read returns the text of a file that people edit, as Clean leaves it. What Check refuses is a finding.
func Read(path string) (string, error) {
	data, err := files.Read(files.Disk, path, limits.Text)
	if err != nil {
		return "", err
	}
	return Clean(string(data)), Check(path, data, limits.Text)
}

// Newline returns the ending of text's first line, for lines that are added to it.
func Newline(text string) string {
	if first, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// Terminated returns text with its last line ended.
func Terminated[T ~string | ~[]byte](text T, newline string) T {
	if len(text) == 0 || text[len(text)-1] == '\n' {
		return text
	}
	return T(string(text) + newline)
}

// Clean returns text without a byte order mark and with LF line endings.
func Clean(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, BOM), "\r\n", "\n")
}
