package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Guess is an edit that would do away with some build dependencies. Only a build can show whether it is right.
type Guess struct {
	Source  string `json:"source"`
	Package string `json:"package"`
	// Field and Value are the line for the package's stanza in a file of guesses.
	Field string `json:"field"`
	Value string `json:"value"`
	// Unblocks says that it does away with a build dependency that leads to a dead end.
	Unblocks bool `json:"unblocks"`
	// Saves has the sources that would leave the route.
	Saves []string `json:"saves"`

	removes  []string // the build dependencies
	partners []Guess  // the others of the same source without which it saves nothing
}

// Together returns the guess, and those that must be made with it.
func (g Guess) Together() []Guess { return append([]Guess{g}, g.partners...) }

// The fields of a guess.
const (
	Profiles = "Profiles"
	Relax    = "Relax"
	Replace  = "Replace"
	Drop     = "Drop"
)

// cost ranks a guess by how much of the package it puts at risk.
func (g Guess) cost() int { return slices.Index([]string{Profiles, Relax, Replace, Drop}, g.Field) }

// guesses returns the edits that would unblock or shorten a draft.
func (s *search) guesses(d draft) []Guess {
	guesses := []Guess{}
	for _, n := range d.nodes {
		own := s.guessesFor(n)
		if joint := d.jointly(own); len(joint) > 1 {
			joint[0].partners, joint[0].Saves = joint[1:], d.outside(d.reachedWith(joint...))
			guesses = append(guesses, joint[0])
		}
		for _, guess := range own {
			reached := d.reachedWith(guess)
			guess.Saves = d.outside(reached)
			guess.Unblocks = slices.ContainsFunc(d.deadEnds, func(end deadEnd) bool {
				return !reached[end.source] || guess.avoids(end.source, end.via)
			})
			if guess.Unblocks || len(guess.Saves) > 0 {
				guesses = append(guesses, guess)
			}
		}
	}
	slices.SortStableFunc(guesses, func(a, b Guess) int {
		if a.Unblocks != b.Unblocks {
			return map[bool]int{true: -1, false: 1}[a.Unblocks]
		}
		return cmp.Or(len(a.partners)-len(b.partners), a.cost()-b.cost(), len(b.Saves)-len(a.Saves))
	})
	return guesses
}

// jointly returns the fewest of a step's guesses that save all that only several of them can, with no feature dropped.
// That is so where several build dependencies lead to one step, as a compiler and its libraries do.
func (d draft) jointly(guesses []Guess) []Guess {
	joint := lists.Without(guesses, func(g Guess) bool { return g.Field == Drop })
	slices.SortStableFunc(joint, func(a, b Guess) int { return a.cost() - b.cost() })
	wanted := d.outside(d.reachedWith(joint...))
	for _, guess := range joint {
		alone := d.reachedWith(guess)
		wanted = slices.DeleteFunc(wanted, func(source string) bool { return !alone[source] })
	}
	for i := len(joint) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(joint), i, i+1)
		reached := d.reachedWith(fewer...)
		if !slices.ContainsFunc(wanted, func(source string) bool { return reached[source] }) {
			joint = fewer
		}
	}
	return joint
}

// outside returns the sources that would leave the route if only the reached ones were needed.
func (d draft) outside(reached map[string]bool) []string {
	saved := []string{}
	for _, n := range d.nodes {
		if !reached[n.Source] {
			saved = append(saved, n.Source)
		}
	}
	return saved
}

func (g Guess) avoids(source string, need relation.Alternatives) bool {
	return source == g.Source && slices.Contains(g.removes, need.String())
}

// guessesFor lists the edits that would do away with those of a step's build dependencies that the suite cannot meet.
func (s *search) guessesFor(n node) []Guess {
	var guesses []Guess
	add := func(field, value string, need relation.Alternatives) {
		at := slices.IndexFunc(guesses, func(g Guess) bool { return g.Field == field && g.Value == value })
		if at < 0 {
			at = len(guesses)
			guesses = append(guesses, Guess{Source: n.Source, Package: n.Package, Field: field, Value: value})
		}
		guesses[at].removes = append(guesses[at].removes, need.String())
	}
	for _, e := range n.build {
		if len(e.via) == 0 || slices.Contains(n.Adaptations, adapt.Requiring(e.via)) {
			continue
		}
		for _, profile := range []string{"nodoc", "nocheck"} {
			left := n.buildRelations("Build-Depends").Reduce(s.index.Arch(), append([]string{profile}, n.Profiles...))
			if !slices.Contains(left.Strings(), e.via.String()) {
				add(Profiles, profile, e.via)
			}
		}
		first := e.via[0]
		if first.Op != "" && len(s.index.Fitting(relation.Alternatives{{Name: first.Name}})) > 0 {
			add(Relax, first.Name, e.via)
			continue
		}
		if other := s.otherRelease(first.Name); other != "" {
			add(Replace, first.Name+" "+other, e.via)
		}
		add(Drop, first.Name, e.via)
	}
	return guesses
}

// otherRelease returns the suite's highest package whose name differs from the given one only in a release number,
// such as clang-16 for clang-17, or else the one with no number. If there is neither, it returns "".
func (s *search) otherRelease(name string) string {
	const digits = "0123456789"
	end := strings.LastIndexAny(name, digits) + 1
	prefix, suffix := strings.TrimRight(name[:end], digits+"."), name[end:]
	if prefix == "" {
		return ""
	}
	others := slices.DeleteFunc(s.index.Names(prefix), func(other string) bool {
		number, found := strings.CutSuffix(other[len(prefix):], suffix)
		return !found || other == name || number == "" || strings.Trim(number, digits+".") != ""
	})
	if len(others) > 0 {
		return slices.MaxFunc(others, relation.CompareVersions)
	}
	if plain, isNumbered := strings.CutSuffix(prefix, "-"); isNumbered && len(s.index.Lookup(plain+suffix)) > 0 {
		return plain + suffix
	}
	return ""
}

// reachedWith returns the steps that would still be needed after some guesses.
func (d draft) reachedWith(guesses ...Guess) map[string]bool {
	const start = ""
	edges := map[string][]string{}
	for _, n := range d.nodes {
		if n.requested {
			edges[start] = append(edges[start], n.Source)
		}
		for i, e := range slices.Concat(n.build, n.install) {
			isAvoided := slices.ContainsFunc(guesses, func(g Guess) bool { return g.avoids(n.Source, e.via) })
			if !e.incidental && (i >= len(n.build) || !isAvoided) {
				edges[n.Source] = append(edges[n.Source], e.to)
			}
		}
	}
	return reach(edges, start)
}

// withGuess adds to a dead end's remedy the cheapest guess that would avoid it.
func withGuess(end deadEnd, guesses []Guess) finding.Finding {
	for _, guess := range guesses {
		if guess.avoids(end.source, end.via) || slices.Contains(guess.Saves, end.source) {
			advice := fmt.Sprintf("decide whether %s can do without: %s, or use --try", guess.Source, guess.Advice())
			return end.finding.Remedyf("%s", strings.TrimSpace(advice+"\n"+end.finding.Remedy))
		}
	}
	return end.finding
}

// Quoted is the guess's line for a file of guesses, as a message shows it.
func (g Guess) Quoted() string { return `"` + g.Field + ": " + g.Value + `"` }

// Advice says how to make the guess by hand.
func (g Guess) Advice() string {
	lines := lists.Map(g.Together(), Guess.Quoted)
	return fmt.Sprintf(`put %s under "Package: %s" in the --file`, strings.Join(lines, " and "), g.Package)
}

// hints tells of the few harmless guesses that would save the most.
func hints(guesses []Guess) finding.List {
	const shown = 3
	guesses = lists.Without(guesses, func(g Guess) bool {
		return g.Unblocks || len(g.partners) > 0 || g.Field != Profiles && g.Field != Relax
	})
	slices.SortStableFunc(guesses, func(a, b Guess) int { return len(b.Saves) - len(a.Saves) })
	var findings finding.List
	for _, guess := range guesses[:min(shown, len(guesses))] {
		edit := "with the profile " + guess.Value
		if guess.Field == Relax {
			edit = "with an older " + guess.Value
		}
		findings = append(findings, finding.Infof("shorter-route", "if %s builds %s, the route does without %s",
			guess.Source, edit, strings.Join(guess.Saves, ", ")).Remedyf("%s, or use --try", guess.Advice()))
	}
	return findings
}
