package route

import (
	"fmt"
	"slices"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
)

// draft is a route in the making. It is a value: its methods return a changed copy, so the search can go back.
type draft struct {
	nodes    []node
	deadEnds []deadEnd
}

// node is a step of a draft.
type node struct {
	Cell
	origin
	breakers []string
	binaries []deb822.Stanza
	// build and install lead to what the step needs to be built, and for its packages to be installed.
	build, install []edge
	// withBuild and withInstall are the packages of the suite's backports that those two bring in.
	withBuild, withInstall []*archive.Package
}

// origin is where a step comes from, and what for.
type origin struct {
	source, pkg, variant string
	why                  string
	requested            bool
	donor                *donor // nil for a package that no later suite has
}

// edge says that a step needs another, or a stand-in.
type edge struct {
	to string
	// via is the step's own dependency that the suite cannot meet without it, if there is one.
	via relation.Alternatives
	// incidental says that the other step's packages are used because they are there, and the suite's would do.
	incidental bool
}

// deadEnd is something that a step needs and no backport can give.
type deadEnd struct {
	source  string
	finding finding.Finding // with no tag where another dead end says it all
	// via is the build dependency that leads to it, if one does.
	via relation.Alternatives
	// missing is met by a stand-in from then on, so that the search can go on and find all that stands in the way.
	missing relation.Alternatives
	// cycle has the sources that need each other to be built.
	cycle []string
}

// standInSource is the source of every stand-in. No real package can have that name.
const standInSource = "Stand-In"

func (d draft) at(source string) int {
	return slices.IndexFunc(d.nodes, func(n node) bool { return n.Source == source })
}

// with adds a node, or replaces the one of the same source.
func (d draft) with(n node) draft {
	d.nodes = slices.Clone(d.nodes)
	if at := d.at(n.Source); at >= 0 {
		d.nodes[at] = n
	} else {
		d.nodes = append(d.nodes, n)
	}
	return d
}

func (d draft) withDeadEnd(end deadEnd) draft {
	if !slices.ContainsFunc(d.deadEnds, func(other deadEnd) bool { return other.finding == end.finding }) {
		d.deadEnds = append(slices.Clip(d.deadEnds), end)
	}
	return d
}

func (d draft) hasCycle() bool {
	return slices.ContainsFunc(d.deadEnds, func(end deadEnd) bool { return end.cycle != nil })
}

// size grows with all that is added to the draft.
func (d draft) size() int { return len(d.nodes) + len(d.deadEnds) }

// shorterThan prefers fewer dead ends, and then fewer steps.
func (d draft) shorterThan(other draft) bool {
	if len(d.deadEnds) != len(other.deadEnds) {
		return len(d.deadEnds) < len(other.deadEnds)
	}
	return len(d.nodes) < len(other.nodes)
}

// planned returns the stand-ins, and the packages of all steps but one.
func (d draft) planned(except string) []deb822.Stanza {
	var stanzas []deb822.Stanza
	for _, n := range d.nodes {
		if n.Source != except {
			stanzas = append(stanzas, n.binaries...)
		}
	}
	for i, end := range d.deadEnds {
		if len(end.missing) > 0 {
			stanzas = append(stanzas, standIn(i, end.missing[0]))
		}
	}
	return stanzas
}

// standIn returns a package that meets a dependency and needs nothing.
func standIn(number int, need relation.Relation) deb822.Stanza {
	provided := relation.Relation{Name: need.Name}
	if need.Op != "" {
		provided.Op, provided.Version = "=", need.Version+map[string]string{"<<": "~", ">>": "+"}[need.Op]
	}
	return deb822.Stanza(fmt.Sprintf(
		"Package: stand-in-%d\nSource: %s\nVersion: 1\nArchitecture: all\nMulti-Arch: allowed\nProvides: %s\n",
		number, standInSource, provided))
}
