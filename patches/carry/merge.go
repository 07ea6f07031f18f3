package carry

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/gpudeb/gpudeb/patches"
)

// splice puts lines in place of those from first up to end.
type splice struct {
	first, end int
	lines      [][]byte
}

// spliced returns t's content with the splices, which are in order and do not overlap.
func spliced(t *text, splices []splice) []byte {
	out, done := make([]byte, 0, len(t.data)), 0
	for _, s := range splices {
		out = patches.AppendLines(out, t.lines[done:s.first]...)
		out, done = patches.AppendLines(out, s.lines...), s.end
	}
	return patches.AppendLines(out, t.lines[done:]...)
}

// merge makes the placed edits, marks the stuck ones, and notes why any needs a person.
func (c *carrier) merge() (changes []patches.Change, markers int) {
	for _, f := range c.files {
		for _, e := range f.edits {
			if e.state == placed && !e.target.add(e.splice) {
				e.state = stuck
			}
			c.ventured = c.ventured || e.reflowed || e.beside
			if e.state == placed && e.reflowed {
				c.notef("%s has laid out %s anew", c.Ours, f.Name)
			}
			if e.state == present {
				c.notef("%s has some of its changes to %s", c.Ours, f.Name)
			}
		}
		c.checkRepeats(f)
	}
	for _, t := range c.order {
		if f := t.source; f != nil {
			made, marked := c.mergeFile(f)
			changes, markers = append(changes, made...), markers+marked
		} else if len(t.splices) > 0 {
			merged := &patches.Blob{Data: spliced(t.text, t.splices), Mode: t.blob.Mode}
			changes = append(changes, patches.Change{Name: t.name, Old: t.blob, New: merged})
		}
	}
	return changes, markers
}

// mergeFile returns what becomes of the file that a change is meant for.
func (c *carrier) mergeFile(f *file) (changes []patches.Change, markers int) {
	t, anyStuck := f.target, slices.ContainsFunc(f.edits, isStuck)
	switch {
	case t.blob == nil && f.Old != nil:
		if f.pending || anyStuck {
			c.obstaclef("%s is gone", f.Name)
		}
		return nil, 0
	case f.New == nil:
		return []patches.Change{{Name: t.name, Old: t.blob}}, 0
	case !f.pending && !anyStuck && len(t.splices) == 0:
		return nil, 0
	}
	result := &patches.Blob{Data: spliced(t.text, t.splices), Mode: cmp.Or(t.blob, f.New).Mode}
	markers = c.mark(f, result)
	if f.changesMode() {
		result.Mode = f.New.Mode
	}
	if f.renameTo != "" && f.renameTo != t.name {
		renamed := patches.Change{Name: f.renameTo, Old: c.targets[f.renameTo].blob, New: result}
		return []patches.Change{renamed, {Name: t.name, Old: t.blob}}, markers
	}
	return []patches.Change{{Name: t.name, Old: t.blob, New: result}}, markers
}

func isStuck(e *edit) bool { return e.state == stuck }

// add keeps the splices in order. It refuses one that overlaps another.
func (t *target) add(s splice) bool {
	at, same := slices.BinarySearchFunc(t.splices, s, func(a, b splice) int { return a.first - b.first })
	if same || at > 0 && t.splices[at-1].end > s.first || at < len(t.splices) && t.splices[at].first < s.end {
		return false
	}
	t.splices = slices.Insert(t.splices, at, s)
	return true
}

// mark merges a file's stuck edits into result as git would, and returns the number of conflicts.
func (c *carrier) mark(f *file, result *patches.Blob) (markers int) {
	var left []splice
	for _, e := range f.edits {
		if isStuck(e) {
			left = append(left, splice{e.Old, e.OldEnd, f.theirs.lines[e.New:e.NewEnd]})
		}
	}
	if left == nil {
		return 0
	}
	name := f.target.name
	if !result.Mode.IsRegular() {
		c.obstaclef("both sides changed the link %s", name)
		return 0
	}
	before := result.Data
	labels := patches.MergeOptions{Ours: c.Ours, Base: "before the patch", Theirs: c.Theirs, Diff3: true}
	result.Data, markers = patches.Merge3(f.base.data, before, spliced(f.base, left), labels)
	switch line := firstDifference(before, result.Data); {
	case f.Old == nil:
		c.obstaclef("%s now has its own %s", c.Ours, name)
	case markers > 0:
		c.obstaclef("both sides changed %s:%d", name, line)
	default:
		c.obstaclef("%s:%d may be the wrong place, as the code around it has changed", name, line)
	}
	return markers
}

// firstDifference returns the number of the first line in which a and b differ.
func firstDifference(a, b []byte) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return 1 + bytes.Count(a[:n], []byte("\n"))
}

// checkRepeats objects to an edit that adds what the file has just gained in another place.
func (c *carrier) checkRepeats(f *file) {
	for _, e := range f.edits {
		if e.state != placed || bytes.Equal(e.target.text.data, f.base.data) {
			continue
		}
		onto, total, repeated := e.target.text, 0, 0
		if added := f.theirs.lines[e.New:e.NewEnd]; margin(added) == "" {
			for _, name := range f.definitions(added, e.OldEnd) {
				if hasName(onto.data, name) && !hasName(f.base.data, name) {
					c.obstaclef("%s:%d defines %s, which %s now has too", e.target.name, e.splice.first+1, name, c.Ours)
				}
			}
		}
		was, now := f.base.around(e.Old, e.OldEnd, anchorReach/2), onto.around(e.splice.first, e.splice.end, anchorReach/2)
		for _, key := range f.added(e) {
			if !hasWord(key) {
				continue
			}
			total += len(key)
			if onto.count(key) > f.base.count(key) && (!f.base.has(key) || count(now, key) > count(was, key)) {
				repeated += len(key)
			}
		}
		if 2*repeated > total {
			c.obstaclef("%s:%d adds lines that %s now has too", e.target.name, e.splice.first+1, c.Ours)
		}
	}
}

func count(keys [][]byte, key []byte) (n int) {
	for _, k := range keys {
		if bytes.Equal(k, key) {
			n++
		}
	}
	return n
}
