package archive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Problem is one reason why dependencies cannot be installed.
type Problem struct {
	Message string
	// Wanted is the requested dependency that fails, and Missing the one at the end of its chain, which nothing fits.
	// Both are empty for a conflict.
	Wanted, Missing relation.Alternatives
	// Through names the packages that lead from Wanted to Missing, or the two sides of a conflict and those that
	// lead to them.
	Through []string
}

// Finding is the problem as a verdict against the input.
func (p Problem) Finding() finding.Finding {
	if len(p.Missing) == 0 {
		return finding.Errorf("conflicting-build-dependencies", "%s", p.Message)
	}
	return finding.Errorf("missing-build-dependency", "%s", p.Message)
}

// Unsatisfiable is the error for dependencies that cannot be installed. It wraps a finding for each problem.
type Unsatisfiable []Problem

func (u Unsatisfiable) Error() string { return u.Unwrap().Error() }

func (u Unsatisfiable) Unwrap() error { return finding.List(lists.Map(u, Problem.Finding)) }

// missing explains each requested dependency that leads to one which nothing fits.
func (g *graph) missing() Unsatisfiable {
	broken := g.broken()
	var problems Unsatisfiable
	for _, wanted := range g.needs[0] {
		if !wanted.unmet(broken) {
			continue
		}
		subject, verdict := "the build dependency "+wanted.relation.String(), " is not available"
		if request := g.packages[0]; request.Name != "" {
			subject = fmt.Sprintf("%s needs %s, which", request.Name, wanted.relation)
		}
		if len(wanted.others) > 0 {
			verdict = " cannot be installed"
		}
		need, message := wanted, subject+verdict
		var through []string
		for len(need.others) > 0 {
			need = broken[need.others[0]]
			through = append(through, g.packages[need.owner].Name)
			message += fmt.Sprintf("\n%s needs %s", g.packages[need.owner], need.relation)
		}
		if need != wanted {
			message += ", which is not available"
		}
		message += g.index.nearMisses(need.relation)
		if also := g.otherLeaves(wanted, need, broken); len(also) > 0 {
			message += fmt.Sprintf("\nalso not available: %s", also)
		}
		if !slices.ContainsFunc(problems, func(p Problem) bool { return p.Message == message }) {
			problems = append(problems, Problem{message, wanted.relation, need.relation, through})
		}
	}
	return problems
}

func (r *rule) unmet(broken map[int]*rule) bool {
	return !slices.ContainsFunc(r.others, func(id int) bool { return broken[id] == nil })
}

// otherLeaves returns the dependencies that nothing fits below a wanted one, apart from the one that is shown.
func (g *graph) otherLeaves(wanted, shown *rule, broken map[int]*rule) relation.List {
	var leaves relation.List
	visited, listed := map[int]bool{}, map[string]bool{shown.relation.String(): true}
	for pending := []*rule{wanted}; len(pending) > 0; pending = pending[1:] {
		switch need := pending[0]; {
		case !need.unmet(broken):
		case len(need.others) == 0 && !listed[need.relation.String()]:
			leaves, listed[need.relation.String()] = append(leaves, need.relation), true
		case len(need.others) > 0 && !visited[need.others[0]]:
			pending, visited[need.others[0]] = append(pending, g.needs[need.others[0]]...), true
		}
	}
	return leaves
}

// nearMisses says what the index has under the names of a dependency that nothing fits.
func (x *Index) nearMisses(alternatives relation.Alternatives) string {
	const shown = 4
	var misses []string
	for _, r := range alternatives {
		for _, p := range slices.Concat(x.Lookup(r.Name), x.Providers(r.Name)) {
			miss := p.String()
			if p.Name != r.Name {
				miss = fmt.Sprintf("%s from %s", p.provided(r.Name), p.Name)
			}
			if r.Qualifier == "any" && p.matches(r, x.arch) {
				miss += ", which is not Multi-Arch: allowed"
			}
			misses = append(misses, miss)
		}
	}
	if len(misses) == 0 {
		return ""
	}
	return "; there is only " + strings.Join(misses[:min(len(misses), shown)], ", ")
}

// conflicts explains rules that cannot all hold: each exclusion among them, and why its two sides are needed.
func (g *graph) conflicts(clash []*rule) Unsatisfiable {
	const shown = 3
	via := neededVia(clash)
	var problems Unsatisfiable
	for _, r := range clash {
		if !r.excludes || len(problems) == shown {
			continue
		}
		owner, other := g.packages[r.owner], g.packages[r.others[0]]
		message := fmt.Sprintf("%s conflicts with %s", owner, other)
		switch {
		case owner.Name == "":
			message = fmt.Sprintf("Build-Conflicts rules out %s", other)
		case len(r.relation) == 0:
			message = fmt.Sprintf("%s is needed in two versions, %s and %s", owner.Name, owner.Version, other.Version)
		case r.relation.String() != other.Name:
			message += fmt.Sprintf(", as %s", r.relation)
		}
		problem := Problem{Message: message + g.chain(r.owner, via) + g.chain(r.others[0], via)}
		problem.Through = []string{other.Name, owner.Name}
		for _, side := range []int{r.others[0], r.owner} {
			for need := via[side]; need != nil; need = via[need.owner] {
				problem.Through = append(problem.Through, g.packages[need.owner].Name)
			}
		}
		problem.Through = slices.DeleteFunc(problem.Through, func(name string) bool { return name == "" })
		problems = append(problems, problem)
	}
	return problems
}

// neededVia gives for each package the need by which the shortest way from the request reaches it.
func neededVia(rules []*rule) map[int]*rule {
	needs := map[int][]*rule{}
	for _, r := range rules {
		if !r.excludes {
			needs[r.owner] = append(needs[r.owner], r)
		}
	}
	via := map[int]*rule{}
	for pending := []int{0}; len(pending) > 0; pending = pending[1:] {
		for _, need := range needs[pending[0]] {
			for _, other := range need.others {
				if via[other] == nil && other != 0 {
					via[other], pending = need, append(pending, other)
				}
			}
		}
	}
	return via
}

// chain is a line that says how the request leads to a package.
func (g *graph) chain(id int, via map[int]*rule) string {
	var steps []string
	for need := via[id]; need != nil; need = via[need.owner] {
		steps = append(steps, need.relation.String())
	}
	if len(steps) == 0 {
		return ""
	}
	slices.Reverse(steps)
	return "\n" + cmp.Or(g.packages[0].Name, "the build") + " needs " + strings.Join(steps, ", which needs ")
}
