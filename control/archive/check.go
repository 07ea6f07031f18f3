package archive

import (
	"context"
	"slices"

	"github.com/gpudeb/gpudeb/control/archive/internal/sat"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Check finds packages that meet the dependencies, avoid the conflicts and can be installed together, among all
// versions of each. It needs no apt. If there are none, the error is an [Unsatisfiable] that says why.
func (x *Index) Check(ctx context.Context, depends, conflicts relation.List) ([]*Package, error) {
	return x.CheckPackage(ctx, &Package{Depends: depends, Conflicts: conflicts})
}

// CheckPackage is Check for installing one of the index's packages. It returns what must be installed with it.
func (x *Index) CheckPackage(ctx context.Context, p *Package) ([]*Package, error) {
	g := x.graph(p)
	if problems := g.missing(); len(problems) > 0 {
		return nil, problems
	}
	var solver sat.Solver[*rule]
	for _, needs := range g.needs {
		for _, r := range needs {
			solver.Need(r.owner, r.others, r)
		}
	}
	for _, r := range g.exclusions() {
		solver.Exclude(r.owner, r.others[0], r)
	}
	selected, clash, err := solver.Solve(ctx)
	if err != nil {
		return nil, err
	}
	if selected == nil {
		return nil, g.conflicts(clash)
	}
	return lists.Map(selected[1:], func(id int) *Package { return g.packages[id] }), nil
}

// graph is the packages that a request can lead to, by number. The request itself is package 0.
type graph struct {
	index    *Index
	packages []*Package
	ids      map[*Package]int
	needs    [][]*rule
}

// rule says that its owner needs one of the others, or excludes the one other.
type rule struct {
	owner    int
	others   []int
	relation relation.Alternatives // empty where two versions of one package exclude each other
	excludes bool
}

func (x *Index) graph(request *Package) *graph {
	g := &graph{index: x, packages: []*Package{request}, ids: map[*Package]int{request: 0}}
	for owner := 0; owner < len(g.packages); owner++ {
		var needs []*rule
		for _, alternatives := range slices.Concat(g.packages[owner].PreDepends, g.packages[owner].Depends) {
			need := &rule{owner: owner, relation: alternatives}
			for _, p := range x.Fitting(alternatives) {
				if _, known := g.ids[p]; !known {
					g.ids[p], g.packages = len(g.packages), append(g.packages, p)
				}
				need.others = append(need.others, g.ids[p])
			}
			needs = append(needs, need)
		}
		g.needs = append(g.needs, needs)
	}
	return g
}

// Fitting lists the packages that fit any of the alternatives, with those from backports and experimental last.
func (x *Index) Fitting(alternatives relation.Alternatives) []*Package {
	fitting := lists.Gather(alternatives, x.Satisfiers)
	slices.SortStableFunc(fitting, func(a, b *Package) int { return b.priority - a.priority })
	return fitting
}

// exclusions lists the pairs that cannot be installed together. A package never conflicts with its own name.
func (g *graph) exclusions() []*rule {
	byName := map[string][]int{} // real and provided names
	for id, p := range g.packages {
		byName[p.Name] = append(byName[p.Name], id)
		for _, provided := range p.Provides.Relations() {
			byName[provided.Name] = append(byName[provided.Name], id)
		}
	}
	var rules []*rule
	for owner, p := range g.packages {
		for _, other := range byName[p.Name] {
			if other > owner && g.packages[other].Name == p.Name {
				rules = append(rules, &rule{owner: owner, others: []int{other}, excludes: true})
			}
		}
		for _, r := range slices.Concat(p.Conflicts, p.Breaks).Relations() {
			for _, other := range byName[r.Name] {
				if q := g.packages[other]; q.Name != p.Name && q.matches(r, g.index.arch) {
					rules = append(rules, &rule{owner, []int{other}, relation.Alternatives{r}, true})
				}
			}
		}
	}
	return rules
}

// broken finds the packages that cannot be installed whatever the conflicts are. For each it gives a need whose
// alternatives were all found broken before it, so that following these needs ends at one that nothing fits.
func (g *graph) broken() map[int]*rule {
	broken, left, users := map[int]*rule{}, map[*rule]int{}, make([][]*rule, len(g.packages))
	var unmet []*rule
	for _, needs := range g.needs {
		for _, need := range needs {
			left[need] = len(need.others)
			if len(need.others) == 0 {
				unmet = append(unmet, need)
			}
			for _, other := range need.others {
				users[other] = append(users[other], need)
			}
		}
	}
	for ; len(unmet) > 0; unmet = unmet[1:] {
		if need := unmet[0]; broken[need.owner] == nil {
			broken[need.owner] = need
			for _, user := range users[need.owner] {
				left[user]--
				if left[user] == 0 {
					unmet = append(unmet, user)
				}
			}
		}
	}
	return broken
}
