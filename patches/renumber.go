package patches

import "bytes"

// Renumbered returns the patch's text with the line numbers of each unified hunk set to where it was
// applied. Nothing else changes.
func (r *Result) Renumbered() []byte {
	p := *r.patch
	p.Files = make([]*File, len(r.Files))
	for i, result := range r.Files {
		f := *result.File
		p.Files[i] = &f
		if f.Context {
			continue
		}
		f.Text = make([]byte, 0, len(f.Text))
		next, number := 0, f.Line+countLines(f.Head)
		for line := range bytes.Lines(result.File.Text) {
			if next < len(f.Hunks) && f.Hunks[next].Line == number {
				line = renumber(line, &f.Hunks[next], result.Hunks[next].Offset)
				next++
			}
			f.Text, number = append(f.Text, line...), number+1
		}
	}
	return p.Bytes()
}

func renumber(line []byte, h *Hunk, offset int) []byte {
	if offset == 0 {
		return line
	}
	oldAt, newAt := firstIndex(h.OrigStartLine, h.OrigLines), firstIndex(h.NewStartLine, h.NewLines)
	out := appendRanges(nil, oldAt+offset, int(h.OrigLines), max(0, newAt+offset), int(h.NewLines))
	_, rest, _ := bytes.Cut(line[len("@@"):], []byte("@"))
	return append(out, bytes.TrimPrefix(rest, []byte("@"))...)
}
