package carry

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/patches"
)

// WithoutBase is [Onto] for a patch whose own version of the files is not at hand. It makes that version
// up from tree, with each hunk's old lines in place of the text most like them. A hunk that has no one
// such place is a conflict. Of how it uses Strip and Reverse.
func WithoutBase(p *patches.Patch, how patches.Options, tree patches.Tree, o Options) (*Result, error) {
	how = patches.Options{Strip: how.Strip, Reverse: how.Reverse}
	c := newCarrier(tree, o)
	made := &patches.Overlay{Base: tree}
	for _, f := range p.Files {
		if err := c.makeUp(f, how, made); err != nil {
			return nil, err
		}
	}
	return c.carry(made.Changes)
}

// makeUp writes one diff's change, between made-up versions, to made.
func (c *carrier) makeUp(diff *patches.File, how patches.Options, made *patches.Overlay) error {
	f := diff
	if how.Reverse {
		f = f.Reversed()
	}
	from, to := f.Names(how.Strip)
	if !f.Rename && !f.Copy {
		from, to = f.Target(how.Strip), f.Target(how.Strip)
	}
	from, to = path.Clean(from), path.Clean(to)
	if f.Binary || !filepath.IsLocal(from) || !filepath.IsLocal(to) {
		c.obstaclef("the diff at line %d cannot be applied", f.Line)
		return nil
	}
	if slices.ContainsFunc(made.Changes, func(ch patches.Change) bool { return ch.Name == from }) {
		// The diff builds on an earlier one of this patch.
		r, err := patches.Apply(&patches.Patch{Files: []*patches.File{diff}}, made, how)
		if err != nil {
			return err
		}
		made.Write(r.Changes...)
		if !r.OK() {
			c.obstaclef("the second diff of %s does not fit", from)
		}
		return nil
	}
	now, err := made.Read(from)
	if err == nil && now == nil && f.Rename {
		now, err = made.Read(to)
	}
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if now != nil && !now.Mode.IsDir() {
		mode = now.Mode
	}
	before, after := &patches.Blob{Mode: mode}, &patches.Blob{Mode: mode}
	if f.OldMode != f.NewMode {
		before.Mode, after.Mode = cmp.Or(f.OldMode, mode), cmp.Or(f.NewMode, mode)
	}
	creates := f.Creates || len(f.Hunks) == 1 && isEmptySide(diff, how)
	if creates || f.Deletes {
		now = nil
	}
	before.Data, after.Data = c.makeUpContent(diff, how, from, now.Content())
	switch {
	case creates:
		made.Write(patches.Change{Name: to, New: after})
	case f.Deletes:
		made.Write(patches.Change{Name: from, Old: before})
	case from == to:
		made.Write(patches.Change{Name: to, Old: before, New: after})
	case f.Rename:
		made.Write(patches.Change{Name: from, Old: before}, patches.Change{Name: to, New: after})
	default:
		made.Write(patches.Change{Name: to, New: after})
	}
	return nil
}

func isEmptySide(f *patches.File, how patches.Options) bool {
	before, _, line := f.Sides(0, how)
	return len(before) == 0 && line == 1
}

// makeUpContent returns data with every hunk's old lines put in, and with every hunk's new lines.
func (c *carrier) makeUpContent(f *patches.File, how patches.Options, name string, data []byte) (base, theirs []byte) {
	t := newText(data)
	var olds, news []splice
	done, offset := 0, 0
	for i := range f.Hunks {
		before, after, line := f.Sides(i, how)
		near := line + offset
		m := match{side: before, first: near - 1, end: near - 1 + len(before), shared: len(before)}
		if m.first < done || !t.matches(keysOf(before), m.first) || t.matches(keysOf(after), m.first) {
			m = bestMatch(t.lines, done, near, before, after)
		}
		if len(data) > 0 && (2*m.shared < len(m.side) || len(m.side) == 0) {
			c.obstaclef("hunk %d has little in common with %s", i+1, name)
		} else if m.cost > 0 && m.shared > 0 {
			if rival := bestMatch(without(t.lines, m), 0, near, before, after); rival.cost <= m.cost && rival.shared > 0 {
				c.obstaclef("hunk %d fits %s equally well at lines %d and %d", i+1, name, m.first+1, rival.first+1)
			}
		}
		m.widen(t.lines, done, before, after)
		olds, news = append(olds, splice{m.first, m.end, before}), append(news, splice{m.first, m.end, after})
		done, offset = m.end, m.first+1-line
	}
	return spliced(t, olds), spliced(t, news)
}

// match is the run of a file's lines that is most like one side of a hunk.
type match struct {
	side         [][]byte
	first, end   int
	shared, cost int // lines that both have, and lines that only one has
	edits        []patches.Edit
}

// bestMatch searches from line first on for both sides of a hunk, and returns the better match.
// Unlike patches.Apply, which must place a hunk where GNU patch does, it takes the text that is most alike.
func bestMatch(lines [][]byte, first, near int, sides ...[][]byte) match {
	var matches []match
	for _, side := range sides {
		m := match{side: side, first: max(first, min(near-1, len(lines))), cost: len(side)}
		m.end = m.first
		if span := patches.Closest(lines[first:], side, near-first); span.Count > 0 {
			m.first = first + span.Line - 1
			m.end, m.shared = m.first+span.Count, len(side)
			m.edits = patches.Edits(keysOf(side), keysOf(lines[m.first:m.end]))
			for _, e := range m.edits {
				m.shared -= e.OldEnd - e.Old
			}
			m.cost = len(side) + span.Count - 2*m.shared
		}
		matches = append(matches, m)
	}
	away := func(m match) int { return max(m.first+1-near, near-m.first-1) }
	return slices.MinFunc(matches, func(a, b match) int {
		return cmp.Or((b.shared-b.cost)-(a.shared-a.cost), away(a)-away(b))
	})
}

// without returns lines with those of m replaced by ones that match nothing.
func without(lines [][]byte, m match) [][]byte {
	return slices.Concat(lines[:m.first], slices.Repeat([][]byte{{0}}, m.end-m.first), lines[m.end:])
}

// widen takes in the lines that stand where the ends of the hunk are missing. A hunk without context at
// one end reached that end of its file.
func (m *match) widen(lines [][]byte, lowest int, before, after [][]byte) {
	count := m.end - m.first
	for _, e := range m.edits {
		if e.NewEnd == 0 {
			m.first = max(lowest, m.first-(e.OldEnd-e.Old))
		} else if e.New == count {
			m.end = min(len(lines), m.end+e.OldEnd-e.Old)
		}
	}
	if len(before) == 0 || len(after) == 0 {
		return
	}
	leading, trailing := bytes.Equal(before[0], after[0]), bytes.Equal(before[len(before)-1], after[len(after)-1])
	if leading && !trailing {
		m.end = min(len(lines), m.end+anchorReach)
	} else if trailing && !leading {
		m.first = max(lowest, m.first-anchorReach)
	}
}
