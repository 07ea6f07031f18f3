// Package sat decides whether packages can be installed together.
//
// It is a small conflict-driven solver for the two kinds of rule that packages have: "A needs one of B, C" and
// "A excludes B". It selects a package only to meet a need, trying alternatives in their given order, so a solution is
// the one that people expect. It is complete: it fails only if there is no solution, and then says which rules clash.
package sat

import (
	"context"
	"errors"
	"slices"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// maxConflicts bounds the search. No request against Debian's archive has been seen to need a hundred.
const maxConflicts = 20_000

// ErrTooHard ends a search that has met maxConflicts dead ends.
var ErrTooHard = errors.New("the dependencies have too many conflicting alternatives to decide")

// A literal is 2n for "package n is selected" and 2n+1 for "it is not".
type literal int32

func (l literal) not() literal { return l ^ 1 }
func (l literal) pkg() int     { return int(l >> 1) }

// A clause says that one of its literals is true.
type clause[R any] struct {
	literals []literal
	rule     R
	from     []*clause[R] // for a learnt clause, what it follows from
}

type state[R any] struct {
	assigned, selected bool
	level              int
	reason             *clause[R]
	needs              []*clause[R]
}

// Solver holds rules, each labelled with an R. Packages are numbers from 0, and package 0 must be selected.
type Solver[R any] struct {
	packages []state[R]
	clauses  [][]*clause[R] // by literal: the clauses that hold it
	units    []*clause[R]
	trail    []literal
	level    int
	// The trail is propagated before the first place, and has its needs met before the second.
	propagated, met int
}

// Need adds the rule that pkg needs one of the alternatives. With none, pkg cannot be selected.
func (s *Solver[R]) Need(pkg int, alternatives []int, rule R) {
	c := &clause[R]{literals: []literal{literal(2*pkg + 1)}, rule: rule}
	for _, alternative := range alternatives {
		c.literals = lists.AppendNew(c.literals, literal(2*alternative))
	}
	s.add(c)
	s.packages[pkg].needs = append(s.packages[pkg].needs, c)
}

// Exclude adds the rule that two different packages are not both selected.
func (s *Solver[R]) Exclude(a, b int, rule R) {
	s.add(&clause[R]{literals: []literal{literal(2*a + 1), literal(2*b + 1)}, rule: rule})
}

func (s *Solver[R]) add(c *clause[R]) {
	for _, l := range c.literals {
		s.grow(l.pkg())
		s.clauses[l] = append(s.clauses[l], c)
	}
	if len(c.literals) == 1 {
		s.units = append(s.units, c)
	}
}

func (s *Solver[R]) grow(pkg int) {
	for len(s.packages) <= pkg {
		s.packages, s.clauses = append(s.packages, state[R]{}), append(s.clauses, nil, nil)
	}
}

// Solve returns the selected packages, 0 first, or else rules that cannot all hold. Call it once.
func (s *Solver[R]) Solve(ctx context.Context) (selected []int, clash []R, err error) {
	s.grow(0)
	s.assign(0, nil)
	conflict := s.check(s.units)
	for range maxConflicts {
		if conflict == nil {
			conflict = s.search()
		}
		switch {
		case conflict == nil:
			return s.selection(), nil, nil
		case s.level == 0:
			return nil, s.rulesBehind(conflict), nil
		case ctx.Err() != nil:
			return nil, nil, ctx.Err()
		}
		s.learn(conflict)
		conflict = nil
	}
	return nil, nil, ErrTooHard
}

func (s *Solver[R]) assign(l literal, reason *clause[R]) {
	p := &s.packages[l.pkg()]
	p.assigned, p.selected, p.level, p.reason = true, l&1 == 0, s.level, reason
	s.trail = append(s.trail, l)
}

// open returns the first undecided literal of a clause, and how many there are; or -1 if the clause is true.
func (s *Solver[R]) open(c *clause[R]) (first literal, count int) {
	for _, l := range c.literals {
		switch p := &s.packages[l.pkg()]; {
		case !p.assigned:
			if count == 0 {
				first = l
			}
			count++
		case p.selected == (l&1 == 0):
			return 0, -1
		}
	}
	return first, count
}

// check assigns what the clauses force, and returns one that is false.
func (s *Solver[R]) check(clauses []*clause[R]) *clause[R] {
	for _, c := range clauses {
		switch l, count := s.open(c); count {
		case 0:
			return c
		case 1:
			s.assign(l, c)
		}
	}
	return nil
}

// search draws consequences and makes choices until every need is met, or a clause is false.
func (s *Solver[R]) search() *clause[R] {
	for {
		for ; s.propagated < len(s.trail); s.propagated++ {
			if conflict := s.check(s.clauses[s.trail[s.propagated].not()]); conflict != nil {
				return conflict
			}
		}
		if !s.choose() {
			return nil
		}
	}
}

// choose selects the first possible alternative of the first need that is not met.
func (s *Solver[R]) choose() bool {
	for ; s.met < len(s.trail); s.met++ {
		if p := &s.packages[s.trail[s.met].pkg()]; p.selected {
			for _, need := range p.needs {
				if l, count := s.open(need); count > 0 {
					s.level++
					s.assign(l, nil)
					return true
				}
			}
		}
	}
	return false
}

// learn traces a conflict back to its first unique implication point, and jumps back to where that can be avoided.
func (s *Solver[R]) learn(conflict *clause[R]) {
	learnt, seen := &clause[R]{}, map[int]bool{}
	pending, back, at := 0, 0, len(s.trail)
	for c := conflict; ; c = s.packages[s.trail[at].pkg()].reason {
		learnt.from = append(learnt.from, c)
		for _, l := range c.literals {
			if seen[l.pkg()] {
				continue
			}
			seen[l.pkg()] = true
			if level := s.packages[l.pkg()].level; level == s.level {
				pending++
			} else {
				learnt.literals, back = append(learnt.literals, l), max(back, level)
			}
		}
		at--
		for !seen[s.trail[at].pkg()] {
			at--
		}
		pending--
		if pending == 0 {
			break
		}
	}
	point := s.trail[at].not()
	learnt.literals = append(learnt.literals, point)
	for last := len(s.trail) - 1; s.packages[s.trail[last].pkg()].level > back; last-- {
		p := &s.packages[s.trail[last].pkg()]
		p.assigned, p.selected, s.trail = false, false, s.trail[:last]
	}
	s.level, s.propagated, s.met = back, len(s.trail), 0
	s.add(learnt)
	s.assign(point, learnt)
}

// selection lists what package 0 needs, directly or not.
func (s *Solver[R]) selection() []int {
	selected, listed := []int{0}, map[int]bool{0: true}
	for i := 0; i < len(selected); i++ {
		for _, need := range s.packages[selected[i]].needs {
			alternatives := need.literals[1:]
			if slices.ContainsFunc(alternatives, func(l literal) bool { return listed[l.pkg()] }) {
				continue
			}
			at := slices.IndexFunc(alternatives, func(l literal) bool { return s.packages[l.pkg()].selected })
			pkg := alternatives[at].pkg()
			selected, listed[pkg] = append(selected, pkg), true
		}
	}
	return selected
}

// rulesBehind returns the given rules from which a conflict follows when no choice is left.
func (s *Solver[R]) rulesBehind(conflict *clause[R]) []R {
	var rules []R
	seen := map[*clause[R]]bool{nil: true}
	for pending := []*clause[R]{conflict}; len(pending) > 0; pending = pending[1:] {
		c := pending[0]
		if seen[c] {
			continue
		}
		seen[c] = true
		if c.from == nil {
			rules = append(rules, c.rule)
		}
		pending = append(pending, c.from...)
		for _, l := range c.literals {
			if p := &s.packages[l.pkg()]; p.assigned && p.selected != (l&1 == 0) {
				pending = append(pending, p.reason)
			}
		}
	}
	return rules
}
