package carry

import (
	"bytes"
	"slices"

	"github.com/gpudeb/gpudeb/patches"
)

type editState int

const (
	stuck   editState = iota
	placed            // it can be made at its splice
	present           // it has been made
)

// edit is one run of changed lines.
type edit struct {
	patches.Edit
	state    editState
	target   *target // if placed
	splice   splice
	beside   bool // it was placed next to lines that the other side has inserted
	reflowed bool // it was placed in code that has another layout now
}

func (f *file) removed(e *edit) [][]byte { return f.base.keys[e.Old:e.OldEnd] }
func (f *file) added(e *edit) [][]byte   { return f.theirs.keys[e.New:e.NewEnd] }

// judgeEdits gives each edit its state.
func (c *carrier) judgeEdits(f *file) error {
	onto := f.target.text
	if (f.target.blob == nil) == (f.Old == nil) && bytes.Equal(onto.data, f.base.data) {
		for _, e := range f.edits {
			e.state, e.target, e.splice = placed, f.target, splice{e.Old, e.OldEnd, f.theirs.lines[e.New:e.NewEnd]}
		}
		return nil
	}
	before, after := &view{f.base, onto}, &view{f.theirs, onto}
	for rest := f.edits; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Old-rest[n-1].OldEnd <= contextLines {
			n++
		}
		if err := c.judgeGroup(f, rest[:n], before, after); err != nil || c.untilLacking && rest[0].state != present {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// judgeGroup judges edits that are close together. They are all present, all placed in one piece, or all stuck.
func (c *carrier) judgeGroup(f *file, group []*edit, before, after *view) error {
	identical := f.target.blob != nil && bytes.Equal(f.target.text.data, f.theirs.data)
	for _, e := range group {
		todo, done := before.locate(e.Old, e.OldEnd), after.locate(e.New, e.NewEnd)
		if identical || f.isPresent(e, todo, done, f.target.text) {
			e.state = present
			continue
		}
		if f.collides(e, before) {
			continue
		}
		if f.canPlace(e, todo, before) {
			f.place(e, todo, f.target)
		} else {
			f.placeBeside(e, before)
		}
		if e.state == stuck {
			f.judgeReflowed(e)
		}
	}
	if !agree(group) || group[0].state == present && f.onlyRemoves(group) {
		if err := c.followElsewhere(f, group); err != nil {
			return err
		}
	}
	if !agree(group) {
		for _, e := range group {
			e.state = stuck
		}
	}
	return nil
}

// agree reports whether the edits are all present, or all placed in their order and close together.
func agree(group []*edit) bool {
	for i, e := range group {
		if e.state == stuck || e.state != group[0].state {
			return false
		}
		if i > 0 && e.state == placed {
			if gap := e.splice.first - group[i-1].splice.end; gap < 0 || gap > anchorReach {
				return false
			}
		}
	}
	return true
}

func (f *file) onlyRemoves(group []*edit) bool {
	return !slices.ContainsFunc(group, func(e *edit) bool { return e.New < e.NewEnd })
}

// isPresent reports whether onto has the edit's result, at done, rather than its starting point, at todo.
func (f *file) isPresent(e *edit, todo, done spot, onto *text) bool {
	removed, added := f.removed(e), f.added(e)
	if !done.found || slices.ContainsFunc(removed, func(key []byte) bool { return f.vanishes(key) && onto.has(key) }) {
		return false
	}
	if sameLines(removed, added) {
		return sameLines(onto.lines[done.at:done.at+len(added)], f.theirs.lines[e.New:e.NewEnd])
	}
	if done.hasNeighbours() && done.strength() > todo.strength() {
		return true
	}
	// With less to go on, the added lines must be there as often as the patch would have them.
	return len(added) >= len(removed) && done.strength() >= todo.strength() &&
		(done.above+done.below > 0 || len(added) >= contextLines) &&
		slices.ContainsFunc(added, hasWord) && len(onto.find(added)) >= len(f.theirs.find(added))
}

// vanishes reports whether a line says something, and the patch removes it from the file altogether.
func (f *file) vanishes(key []byte) bool { return hasWord(key) && !f.theirs.has(key) }

// canPlace reports whether the edit is safe to make at s. Lines may be rewritten in place whatever is next
// to them. A block may be added or removed only between lines like its old neighbours, because anything
// else could belong to it. Where both sides insert lines, see placeBeside.
func (f *file) canPlace(e *edit, s spot, before *view) bool {
	size := e.OldEnd - e.Old
	if !s.found || size == e.NewEnd-e.New {
		return s.found
	}
	standsIn := func(line, there int) bool {
		return before.resembles(line, there) && (size > 0 || before.aligned(line) < 0)
	}
	return (s.above > 0 || standsIn(e.Old-1, s.at-1)) && (s.below > 0 || standsIn(e.OldEnd, s.at+size))
}

func (f *file) place(e *edit, s spot, t *target) {
	lines, ok := f.restyle(e, s, t.text)
	e.state = stuck
	if ok {
		e.state, e.target, e.splice = placed, t, splice{s.at, s.at + e.OldEnd - e.Old, lines}
	}
}

// followElsewhere looks for a group's lines, with all their context, in the other files that have gained them.
func (c *carrier) followElsewhere(f *file, group []*edit) error {
	first, last := group[0], group[len(group)-1]
	lines := slices.Concat(f.base.around(first.Old, last.OldEnd, contextLines), f.theirs.keys[first.New:last.NewEnd])
	names, err := c.Survey.gainers(lines, f.target.name)
	if err != nil {
		return err
	}
	var homes []*target
	var todo, done spot
	movedTo := "" // where lines that seemed to be removed have turned up
	for _, name := range names {
		t, err := c.open(name)
		if err != nil {
			return err
		}
		if first.state == present && f.movedInto(t.text, first.Old, last.OldEnd) {
			first.state, movedTo = stuck, name
		}
		a, b := locateMoved(f.base, t.text, first.Old, last.OldEnd), locateMoved(f.theirs, t.text, first.New, last.NewEnd)
		if a.found || b.found {
			homes, todo, done = append(homes, t), a, b
		}
	}
	if len(homes) != 1 || todo.found == done.found || agree(group) || f.staysHere(first.Old, last.OldEnd) {
		if movedTo != "" {
			c.obstaclef("lines that the patch removes from %s are now in %s", f.Name, movedTo)
		}
		return nil
	}
	for _, e := range group {
		if done.hasNeighbours() {
			e.state = present
		} else if todo.hasNeighbours() {
			f.place(e, spot{true, todo.at + e.Old - first.Old, 1, 1}, homes[0])
			c.notef("code of %s has moved to %s", f.Name, homes[0].name)
		}
	}
	return nil
}

// staysHere reports whether most of the distinctive lines around some edits are still in their own file,
// so that a match elsewhere is a copy.
func (f *file) staysHere(first, end int) bool {
	balance := 0
	for _, key := range f.base.around(first, end, contextLines) {
		if !hasWord(key) || f.base.count(key) > 1 {
			continue
		}
		if f.target.text.has(key) {
			balance++
		} else {
			balance--
		}
	}
	return balance >= 0
}
