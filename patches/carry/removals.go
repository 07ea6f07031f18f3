package carry

import (
	"slices"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// checkRemovals doubts that lines which are gone from their place were really removed. Upstream may have
// moved and edited them, and then the patch has work left to do. Only a patch whose every edit is present,
// and which also adds something, needs no such check.
func (c *carrier) checkRemovals() {
	adds := func(f *file) bool { return !f.onlyRemoves(f.edits) }
	if c.allPresent() && slices.ContainsFunc(c.files, adds) {
		return
	}
	for _, f := range c.files {
		for _, e := range f.edits {
			if e.state != present || e.New < e.NewEnd {
				continue
			}
			if line := f.reappearance(e); line >= 0 {
				c.obstaclef("a line that the patch removes may have moved to %s:%d", f.target.name, line+1)
			}
		}
	}
}

// reappearance returns the target's line that one of an edit's removed lines may have become, or -1.
func (f *file) reappearance(e *edit) int {
	const mostCompared = 10
	onto := f.target.text
	isCommon := func(key []byte) bool { return !hasWord(key) || f.base.count(key) > 1 }
	removed := lists.Without(f.removed(e), isCommon)
	for _, key := range removed {
		if onto.has(key) {
			return onto.first(key)
		}
	}
	removed = removed[:min(mostCompared, len(removed))]
	return slices.IndexFunc(onto.keys, func(gained []byte) bool {
		return !f.base.has(gained) && !f.theirs.has(gained) &&
			slices.ContainsFunc(removed, func(key []byte) bool { return similar(key, gained) })
	})
}

// movedInto reports whether another file has most of what the patch removes from some lines for good.
// A stray "try:" or "#endif" is not enough.
func (f *file) movedInto(other *text, first, end int) bool {
	total, there := 0, 0
	for _, key := range f.base.keys[first:end] {
		if !f.vanishes(key) {
			continue
		}
		total += len(key)
		if other.has(key) {
			there += len(key)
		}
	}
	return 2*there > total
}
