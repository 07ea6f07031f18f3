package patches

import (
	"bytes"
	"slices"

	"github.com/gpudeb/gpudeb/internal/limits"
)

var newline = []byte{'\n'}

// SplitLines cuts data after each newline. The last line lacks one if data does.
func SplitLines(data []byte) [][]byte {
	return slices.AppendSeq(make([][]byte, 0, countLines(data)), bytes.Lines(data))
}

// CheckLines refuses a file that has too many lines to be patched, merged or compared.
func CheckLines(name string, data []byte) error {
	if len(data) <= limits.Lines || countLines(data) <= limits.Lines {
		return nil
	}
	return limits.TooMany("lines", limits.Lines).At(name, 0)
}

// IsBinary reports whether GNU diff would take data for a binary file: it has a NUL near its start.
func IsBinary(data []byte) bool {
	return bytes.IndexByte(data[:min(len(data), 4096)], 0) >= 0
}

func firstLine(data []byte) []byte {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return data[:i+1]
	}
	return data
}

func countLines(data []byte) int {
	n := bytes.Count(data, newline)
	if unterminated(data) {
		n++
	}
	return n
}

func unterminated(data []byte) bool { return len(data) > 0 && data[len(data)-1] != '\n' }

func hasPrefix(line []byte, prefix string) bool { return bytes.HasPrefix(line, []byte(prefix)) }

func cutPrefix(line []byte, prefix string) ([]byte, bool) {
	return bytes.CutPrefix(line, []byte(prefix))
}

func trimEOL(line []byte) []byte { return bytes.TrimRight(line, "\r\n") }

func endsInCRLF(line []byte) bool { return bytes.HasSuffix(line, []byte("\r\n")) }

// AppendLines adds whole lines to out, first ending a line that lacks its newline.
func AppendLines(out []byte, texts ...[]byte) []byte {
	for _, text := range texts {
		if len(text) > 0 && unterminated(out) {
			out = append(out, '\n')
		}
		out = append(out, text...)
	}
	return out
}
