package sat

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type testRule struct {
	owner    int
	others   []int
	excludes bool
}

func holds(rules []testRule, selected func(int) bool) bool {
	return selected(0) && !slices.ContainsFunc(rules, func(r testRule) bool {
		return selected(r.owner) && slices.ContainsFunc(r.others, selected) == r.excludes
	})
}

func solvable(rules []testRule, packages int) bool {
	for set := range 1 << packages {
		if holds(rules, func(pkg int) bool { return set>>pkg&1 == 1 }) {
			return true
		}
	}
	return false
}

func solverOf(rules []testRule) *Solver[testRule] {
	var s Solver[testRule]
	for _, r := range rules {
		if r.excludes {
			s.Exclude(r.owner, r.others[0], r)
		} else {
			s.Need(r.owner, r.others, r)
		}
	}
	return &s
}

func TestAgreesWithTryingEverySelection(t *testing.T) {
	const packages = 11
	random, verdicts := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for range 3000 {
		var rules []testRule
		for i := range 8 + random.IntN(14) {
			others := random.Perm(packages)[:min(3, random.IntN(9))]
			rules = append(rules, testRule{owner: min(i/3, 1) * random.IntN(packages), others: others})
		}
		for range random.IntN(22) {
			pair := random.Perm(packages)
			rules = append(rules, testRule{owner: pair[0], others: pair[1:2], excludes: true})
		}
		selected, clash, err := solverOf(rules).Solve(t.Context())
		verdicts[selected != nil]++
		switch {
		case err != nil:
			t.Fatal(err)
		case selected == nil && solvable(clash, packages):
			t.Fatalf("%v: the rules %v do not clash", rules, clash)
		case selected != nil && !holds(rules, func(pkg int) bool { return slices.Contains(selected, pkg) }):
			t.Fatalf("%v: %v is no solution", rules, selected)
		}
	}
	if verdicts[true] < 300 || verdicts[false] < 300 {
		t.Errorf("the cases are one-sided: %v", verdicts)
	}
}

func TestPrefersTheFirstAlternativeThatWorks(t *testing.T) {
	selected, _, _ := solverOf([]testRule{
		{0, []int{1, 2, 3}, false}, {0, []int{4}, false}, {1, []int{5}, false}, {5, []int{4}, true},
	}).Solve(t.Context())
	if want := []int{0, 2, 4}; !slices.Equal(selected, want) {
		t.Errorf("got %v, want %v", selected, want)
	}
}
