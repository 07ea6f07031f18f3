package patches

import "bytes"

// Renumbered returns the patch's text with the line numbers of each unified hunk set to where it was
// applied. Nothing else changes.
func (r *Result) Renumbered() []byte {
	p := *r.patch
	p.Files = make([]*File, len(r.Files))
	for i, result := range r.Files {
		f := *result.File
		lines := SplitLines(f.Text)
		for n, h := range f.Hunks {
			if at, offset := h.Line-f.Hunks[0].Line, result.Hunks[n].Offset; offset != 0 && !f.Context {
				lines[at] = renumber(lines[at], &h, offset)
			}
		}
		f.Text, p.Files[i] = bytes.Join(lines, nil), &f
	}
	return p.Bytes()
}

func renumber(line []byte, h *Hunk, offset int) []byte {
	oldAt, newAt := firstIndex(h.OrigStartLine, h.OrigLines), firstIndex(h.NewStartLine, h.NewLines)
	out := appendRanges(nil, oldAt+offset, int(h.OrigLines), max(0, newAt+offset), int(h.NewLines))
	_, rest, _ := bytes.Cut(line[len("@@"):], []byte("@"))
	return append(out, bytes.TrimPrefix(rest, []byte("@"))...)
}
