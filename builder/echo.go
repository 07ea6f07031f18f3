package builder

import (
	"bytes"
	"io"
)

// echoing returns a log that also passes its lines to LogLine.
func (b *cellBuild) echoing(log io.Writer) io.Writer {
	if b.LogLine == nil {
		return log
	}
	return io.MultiWriter(log, &lineWriter{take: func(line string) { b.LogLine(b.job.ID, line) }})
}

// lineWriter cuts what is written to it into lines, and very long lines into pieces.
type lineWriter struct {
	take    func(line string)
	pending []byte
}

func (w *lineWriter) Write(text []byte) (int, error) {
	const longest = 1 << 20
	for piece := range bytes.Lines(text) {
		w.pending = append(w.pending, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(w.pending) > longest {
			w.take(string(bytes.TrimRight(w.pending, "\r\n")))
			w.pending = w.pending[:0]
		}
	}
	return len(text), nil
}
