package patches

import (
	"bytes"
	"fmt"
)

// DiffOptions are GNU diff's.
type DiffOptions struct {
	Context       int  // unchanged lines around each change; diff -u has 3
	Headings      bool // -p: name the function that each hunk is in
	ContextFormat bool // -c instead of -u
}

// Diff returns the hunks that turn before into after, as GNU diff prints them below its two name
// lines. It returns nil if the two are equal.
func Diff(before, after []byte, o DiffOptions) (out []byte) {
	if bytes.Equal(before, after) {
		return nil
	}
	o.Context = max(0, min(o.Context, len(before)+len(after)))
	// Only the lines around the part that differs are split and compared.
	start, tail := differingPart(before, after, 2*o.Context)
	skipped := bytes.Count(before[:start], newline)
	oldLines, newLines := SplitLines(before[start:len(before)-tail]), SplitLines(after[start:len(after)-tail])
	edits := editsWithin(oldLines, newLines, o.Context, true)
	headings := headingFinder{data: before}
	passed := 0
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && edits[n].Old-edits[n-1].OldEnd <= 2*o.Context {
			n++
		}
		h := cutHunk(oldLines, newLines, edits[:n], o.Context)
		if o.Headings {
			for ; passed < h.oldAt; passed++ {
				start += len(oldLines[passed])
			}
			h.heading = headings.above(start)
		}
		h.oldAt, h.newAt, edits = h.oldAt+skipped, h.newAt+skipped, edits[n:]
		if o.ContextFormat {
			out = h.appendContext(out, false)
		} else {
			out = h.appendUnified(out)
		}
	}
	return out
}

// differingPart returns how many bytes of whole lines a and b share at the start and at the end,
// leaving out the margin of lines next to the difference.
func differingPart(a, b []byte, margin int) (head, tail int) {
	const block = 256
	most := min(len(a), len(b))
	for head+block <= most && bytes.Equal(a[head:head+block], b[head:head+block]) {
		head += block
	}
	for head < most && a[head] == b[head] {
		head++
	}
	for head+tail+block <= most && bytes.Equal(a[len(a)-tail-block:len(a)-tail], b[len(b)-tail-block:len(b)-tail]) {
		tail += block
	}
	for head+tail < most && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	head++
	for i := 0; i <= margin && head+tail > 0; i++ {
		head = bytes.LastIndexByte(a[:max(head-1, 0)], '\n') + 1
		tail -= len(firstLine(a[len(a)-tail:]))
	}
	return head, tail
}

// cutHunk takes the lines of some edits, with context. It rewrites the edits to count from the hunk's start.
func cutHunk(oldLines, newLines [][]byte, edits []Edit, context int) sides {
	first, last := edits[0], edits[len(edits)-1]
	leading, trailing := min(context, first.Old), min(context, len(oldLines)-last.OldEnd)
	h := sides{oldAt: first.Old - leading, newAt: first.New - leading, edits: edits}
	h.old, h.new = oldLines[h.oldAt:last.OldEnd+trailing], newLines[h.newAt:last.NewEnd+trailing]
	for i, e := range edits {
		edits[i] = Edit{e.Old - h.oldAt, e.OldEnd - h.oldAt, e.New - h.newAt, e.NewEnd - h.newAt}
	}
	return h
}

// headingFinder finds headings for rising offsets, reading each line at most once.
type headingFinder struct {
	data     []byte
	searched int
	last     string
}

// above returns the last line before offset that starts with a letter, "$" or "_", cut to 40 bytes.
func (f *headingFinder) above(offset int) string {
	for end := offset; end > f.searched; {
		start := bytes.LastIndexByte(f.data[:end-1], '\n') + 1
		if c := f.data[start]; 'a' <= c|0x20 && c|0x20 <= 'z' || c == '$' || c == '_' {
			f.last = string(bytes.TrimRight(f.data[start:min(end, start+40)], " \t\n\v\f\r"))
			break
		}
		end = start
	}
	f.searched = offset
	return f.last
}

// GitHead returns the "diff --git" line and the extended headers for a change of mode, or of name. Both
// names have one leading component, such as "a/" and "b/". A nil Blob is an absent file.
func GitHead(from, to string, before, after *Blob) []byte {
	out := fmt.Appendf(nil, "diff --git %s %s\n", QuoteName(from), QuoteName(to))
	switch {
	case before == nil:
		return fmt.Appendf(out, "new file mode %s\n", gitMode(after.Mode))
	case after == nil:
		return fmt.Appendf(out, "deleted file mode %s\n", gitMode(before.Mode))
	case gitMode(before.Mode) != gitMode(after.Mode):
		out = fmt.Appendf(out, "old mode %s\nnew mode %s\n", gitMode(before.Mode), gitMode(after.Mode))
	case gitMode(after.Mode) == "120000":
		// Only an index line can say that a changed file is a link. Patch programs ignore its hashes.
		out = fmt.Appendf(out, "index %.7s..%.7s 120000\n", BlobHash(before.Data), BlobHash(after.Data))
	}
	if from, to = stripName(from, 1), stripName(to, 1); from != to {
		out = fmt.Appendf(out, "rename from %s\nrename to %s\n", QuoteName(from), QuoteName(to))
	}
	return out
}
