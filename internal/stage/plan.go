package stage

import (
	"strconv"
	"time"
)

// plan is the work of one commit.
type plan struct {
	tree    *Tree
	journal journal
	now     time.Time

	builds  [][]build // each is one new file, or a new directory and its contents in order
	synced  []build
	touched []string
	changed []*node // the topmost nodes that differ from the disk
	trash   []string

	slots   int
	claimed map[*node]bool // on the disk, and moving to another name
}

// build makes a new entry at a slot, which is a name in the work directory.
type build struct {
	slot string
	node *node
}

func (t *Tree) plan() *plan {
	p := &plan{tree: t, journal: journal{Version: journalVersion}, claimed: map[*node]bool{}}
	for _, root := range append([]*node{t.root}, t.mounts...) {
		p.findChanges(root)
	}
	for _, n := range p.changed {
		if n.now != nil {
			slot := p.newSlot()
			p.journal.In = append(p.journal.In, move{Name: n.name, Slot: slot, path: n.path})
			p.builds = append(p.builds, p.assemble(nil, n, slot))
		}
	}
	for _, n := range p.changed {
		if n.disk == nil || p.claimed[n] {
			continue
		}
		slot := p.newSlot()
		p.trash = append(p.trash, slot)
		if n.disk.isDir() {
			p.journal.OutDirs = append(p.journal.OutDirs, move{Name: n.name, Slot: slot, path: n.path})
		} else {
			p.takeOut(n, slot)
		}
	}
	return p
}

func (p *plan) findChanges(n *node) {
	switch {
	case !n.dirty:
	case n.disk.isDir() && n.now.isDir() && !n.disk.whole && !n.now.whole:
		for _, child := range p.tree.known(n) {
			p.findChanges(child)
		}
	case n.disk != n.now:
		p.changed = append(p.changed, n)
	}
}

// assemble plans how n, with all below it, comes to be at slot.
func (p *plan) assemble(builds []build, n *node, slot string) []build {
	switch e := n.now; {
	case e == nil:
	case e.whole:
		p.claimed[e.origin] = true
		p.journal.OutDirs = append(p.journal.OutDirs, move{Name: e.origin.name, Slot: slot, path: e.origin.path})
	case e.isDir():
		builds = append(builds, build{slot, n})
		for _, child := range p.tree.known(n) {
			builds = p.assemble(builds, child, slot+child.path[len(n.path):])
		}
	case e.origin != nil:
		p.claimed[e.origin] = true
		p.takeOut(e.origin, slot)
		if e.touch {
			p.touched = append(p.touched, slot)
		}
	case e.Sync:
		p.synced = append(p.synced, build{slot, n})
	default:
		builds = append(builds, build{slot, n})
	}
	return builds
}

// fewChanges is the size up to which a commit replaces all files without a moment's gap.
// Renaming over a file makes ext4 start writing the new one, which would double the time of a large commit.
const fewChanges = 16

// takeOut plans to move the file at n into the work directory.
func (p *plan) takeOut(n *node, slot string) {
	replaced := n.now != nil && !n.now.isDir()
	gapless := replaced && (n.now.Sync || len(p.changed) <= fewChanges)
	p.journal.OutFiles = append(p.journal.OutFiles, move{Name: n.name, Slot: slot, path: n.path, link: gapless})
}

func (p *plan) newSlot() string {
	p.slots++
	return strconv.Itoa(p.slots)
}
