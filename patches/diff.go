package patches

import (
	"bytes"
	"cmp"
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
	oldLines, newLines := SplitLines(before), SplitLines(after)
	edits := editsWithin(oldLines, newLines, o.Context, true)
	heading, passed := "", 0
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && edits[n].Old-edits[n-1].OldEnd <= 2*o.Context {
			n++
		}
		h := cutHunk(oldLines, newLines, edits[:n], o.Context)
		for ; o.Headings && passed < h.oldAt; passed++ {
			heading = cmp.Or(headingOf(oldLines[passed]), heading)
		}
		h.heading, edits = heading, edits[n:]
		if o.ContextFormat {
			out = h.appendContext(out, false)
		} else {
			out = h.appendUnified(out)
		}
	}
	return out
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

// headingOf returns the first 40 bytes of a line that starts with a letter, "$" or "_", and else "".
func headingOf(line []byte) string {
	if c := line[0]; 'a' <= c|0x20 && c|0x20 <= 'z' || c == '$' || c == '_' {
		return string(bytes.TrimRight(line[:min(len(line), 40)], " \t\n\v\f\r"))
	}
	return ""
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
	from, to = stripName(from, 1), stripName(to, 1)
	if from != to {
		out = fmt.Appendf(out, "rename from %s\nrename to %s\n", QuoteName(from), QuoteName(to))
	}
	return out
}
