package stage

// Pending names the files and links that the next commit will write, move or remove, in no particular order.
func (t *Tree) Pending() []string { return t.root.pending(nil) }

func (n *node) pending(names []string) []string {
	if !n.dirty {
		return names
	}
	if n.disk != n.now && (n.disk != nil && !n.disk.isDir() || n.now != nil && !n.now.isDir()) {
		names = append(names, n.name)
	}
	for _, child := range n.children {
		names = child.pending(names)
	}
	return names
}
