package stage

import (
	"path"
	"strconv"
	"time"
)

// plan is the work of one commit.
type plan struct {
	tree    *Tree
	journal journal
	now     time.Time

	changed []*node            // the topmost nodes that differ from the disk
	builds  map[string][]build // new files and directories, by the slot of the directory that they go in
	synced  []build
	touched []string

	slots   int
	doomed  map[*node]string // the directories that go away, and their slots
	wanted  map[*node]bool   // what is there on the disk moves to another name
	settled map[*node]bool   // its new entry is planned
}

// build pairs a node with a slot, which is a name in the work directory.
type build struct {
	slot string
	node *node
}

func (t *Tree) plan() *plan {
	p := &plan{tree: t, doomed: map[*node]string{}, wanted: map[*node]bool{}, settled: map[*node]bool{}}
	p.builds = map[string][]build{}
	for _, root := range append([]*node{t.root}, t.mounts...) {
		p.findChanges(root)
	}
	for _, n := range p.changed {
		p.findMoves(n)
		if n.disk.isDir() && !n.disk.whole {
			p.doomed[n] = p.newSlot()
		}
	}
	for _, n := range p.changed {
		if n.now != nil && !isReplaced(n) {
			p.journal.In = append(p.journal.In, moveOf(n, p.bringIn(n)))
		}
	}
	for _, n := range p.changed {
		if isReplaced(n) && !p.settled[n] {
			p.replace(n)
		}
	}
	for _, n := range p.changed {
		p.discard(n)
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

func (p *plan) findMoves(n *node) {
	if n.now != nil && n.now.origin != nil {
		p.wanted[n.now.origin] = true
	} else if n.now.isDir() {
		for _, child := range n.children {
			p.findMoves(child)
		}
	}
}

// isReplaced reports whether one file or link gives way to another.
func isReplaced(n *node) bool {
	return n.disk != nil && n.now != nil && !n.disk.isDir() && !n.now.isDir()
}

func (p *plan) replace(n *node) {
	slot := p.bringIn(n)
	if p.wanted[n] {
		p.journal.In = append(p.journal.In, moveOf(n, slot))
		return
	}
	p.swap(n, slot)
	if from := n.now.origin; from != nil && p.slotInDoomed(from) != "" {
		p.wanted[from] = false // the old file takes its place there, and goes with the directory
	}
}

func (p *plan) swap(n *node, slot string) {
	m := moveOf(n, slot)
	m.Old = identity{n.disk.status.inode, n.disk.status.size, n.disk.status.nanos}
	p.journal.Swaps = append(p.journal.Swaps, m)
}

// discard plans the removal of what is at n on the disk, unless it moves or is swapped out.
func (p *plan) discard(n *node) {
	slot, doomed := p.doomed[n]
	switch {
	case doomed:
		p.journal.OutDirs = append(p.journal.OutDirs, moveOf(n, slot))
	case n.disk != nil && !p.wanted[n] && !isReplaced(n):
		p.journal.OutFiles = append(p.journal.OutFiles, moveOf(n, p.newSlot()))
	}
}

// bringIn plans how n's new entry comes to be in the work directory, and returns its slot.
func (p *plan) bringIn(n *node) string {
	p.settled[n] = true
	if from := n.now.origin; from != nil && !n.now.isDir() {
		if slot := p.slotInDoomed(from); slot != "" {
			p.touch(n.now, slot)
			return slot
		}
	}
	slot := p.newSlot()
	p.assemble(n, slot)
	return slot
}

// slotInDoomed returns where a file gets to with a directory that goes away, as each backup does in a pop, or "".
func (p *plan) slotInDoomed(n *node) string {
	for dir := n.parent; dir != nil; dir = dir.parent {
		if slot, doomed := p.doomed[dir]; doomed {
			return slot + n.path[len(dir.path):]
		}
	}
	return ""
}

// assemble plans how n, with all below it, comes to be at slot.
func (p *plan) assemble(n *node, slot string) {
	switch e := n.now; {
	case e == nil:
	case e.whole:
		p.journal.OutDirs = append(p.journal.OutDirs, moveOf(e.origin, slot))
	case e.isDir():
		p.addBuild(n, slot)
		for _, child := range p.tree.known(n) {
			p.assemble(child, slot+child.path[len(n.path):])
		}
	case e.origin == nil && e.Sync:
		p.synced = append(p.synced, build{slot, n})
	case e.origin == nil:
		p.addBuild(n, slot)
	case isReplaced(e.origin) && e.origin.now.origin == nil && !isReplaced(n) && !e.touch:
		// As in a push: the patched file is built where its backup belongs, and one swap puts both in place.
		p.settled[e.origin] = true
		p.swap(e.origin, slot)
		p.assemble(e.origin, slot)
	default:
		p.journal.OutFiles = append(p.journal.OutFiles, moveOf(e.origin, slot))
		p.touch(e, slot)
	}
}

func (p *plan) addBuild(n *node, slot string) {
	p.builds[path.Dir(slot)] = append(p.builds[path.Dir(slot)], build{slot, n})
}

func (p *plan) touch(e *entry, slot string) {
	if e.touch {
		p.touched = append(p.touched, slot)
	}
}

func moveOf(n *node, slot string) move { return move{Name: n.name, Slot: slot, path: n.path} }

func (p *plan) newSlot() string {
	p.slots++
	return strconv.Itoa(p.slots)
}
