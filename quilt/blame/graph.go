package blame

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/quilt"
)

// ByFile as the context makes a patch depend on the last one before it that has any of its files.
const ByFile = -1

// Graph says which applied patches build on which.
type Graph struct {
	Patches []string
	// Edges are sorted by From, and then To.
	Edges []Edge
}

// Edge says that the patch at index To builds on the one at From, in these files.
type Edge struct {
	From, To int
	Files    []string
}

// Dependencies relates the applied patches whose changes overlap once each has so many lines of context.
func Dependencies(s *quilt.Stack, context int) (*Graph, error) {
	g := &Graph{Patches: s.Applied()}
	users := map[string][]int{}
	for i, patch := range g.Patches {
		names, err := s.Files(patch)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			users[name] = append(users[name], i)
		}
	}
	var edges []Edge
	for _, file := range slices.Sorted(maps.Keys(users)) {
		if len(users[file]) == 1 {
			continue
		}
		inFile, err := g.edgesIn(s, file, users[file], context)
		if err != nil {
			return nil, err
		}
		edges = append(edges, inFile...)
	}
	slices.SortStableFunc(edges, compareEdges)
	for _, e := range edges {
		if last := len(g.Edges) - 1; last >= 0 && compareEdges(g.Edges[last], e) == 0 {
			g.Edges[last].Files = append(g.Edges[last].Files, e.Files...)
		} else {
			g.Edges = append(g.Edges, e)
		}
	}
	return g, nil
}

func compareEdges(a, b Edge) int { return cmp.Or(a.From-b.From, a.To-b.To) }

func (g *Graph) edgesIn(s *quilt.Stack, file string, users []int, context int) ([]Edge, error) {
	var edges []Edge
	var owners ownership
	for i, user := range users {
		earlier := users[max(0, i-1):i]
		if context != ByFile {
			var err error
			earlier, err = owners.advance(s, g.Patches[user], file, user, context)
			if err != nil {
				return nil, err
			}
		}
		for _, from := range earlier {
			edges = append(edges, Edge{from, user, []string{file}})
		}
	}
	return withoutImplied(edges), nil
}

// Reduce drops each edge that a longer path implies.
func (g *Graph) Reduce() { g.Edges = withoutImplied(g.Edges) }

// withoutImplied goes from the last patch to the first, and from each one's nearest dependent to its farthest.
func withoutImplied(edges []Edge) []Edge {
	slices.SortFunc(edges, func(a, b Edge) int { return cmp.Or(b.From-a.From, a.To-b.To) })
	reach := map[int]*big.Int{}
	edges = slices.DeleteFunc(edges, func(e Edge) bool {
		if reach[e.From] == nil {
			reach[e.From] = new(big.Int)
		}
		reached := reach[e.From]
		implied := reached.Bit(e.To) == 1
		reached.SetBit(reached, e.To, 1)
		if reach[e.To] != nil {
			reached.Or(reached, reach[e.To])
		}
		return implied
	})
	slices.SortFunc(edges, compareEdges)
	return edges
}

// Focus keeps only the edges that lead to or from a patch, directly or not.
func (g *Graph) Focus(patch string) {
	at := slices.Index(g.Patches, patch)
	before, after := map[int]bool{at: true}, map[int]bool{at: true}
	for _, e := range slices.Backward(g.Edges) {
		before[e.From] = before[e.From] || before[e.To]
	}
	for _, e := range g.Edges {
		after[e.To] = after[e.To] || after[e.From]
	}
	g.Edges = slices.DeleteFunc(g.Edges, func(e Edge) bool { return !before[e.To] && !after[e.From] })
}

// Dot writes the graph for Graphviz, in quilt's layout: the patches that have an edge, and the bold one, if any.
func (g *Graph) Dot(bold string, labelEdges bool) []byte {
	linked := map[int]bool{}
	for _, e := range g.Edges {
		linked[e.From], linked[e.To] = true, true
	}
	out := bytes.NewBufferString("digraph dependencies {\n")
	for i, patch := range g.Patches {
		switch {
		case patch == bold && linked[i]:
			fmt.Fprintf(out, "\tn%d [style=bold,label=%s];\n", i, dotString(patch))
		case patch == bold:
			fmt.Fprintf(out, "\tn%d [style=bold,color=grey,label=%s];\n", i, dotString(patch))
		case linked[i]:
			fmt.Fprintf(out, "\tn%d [label=%s];\n", i, dotString(patch))
		}
	}
	for _, e := range g.Edges {
		label := ""
		if labelEdges {
			label = "label=" + dotString(strings.Join(e.Files, "\n")) + ","
		}
		fmt.Fprintf(out, "\tn%d -> n%d [%slen=\"%.2f\"];\n", e.From, e.To, label, math.Log(float64(e.To-e.From+3)))
	}
	out.WriteString("}\n")
	return out.Bytes()
}

func dotString(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}
