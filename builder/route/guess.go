package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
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

	removes []string // the build dependencies
}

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
		for _, guess := range s.guessesFor(n) {
			reached := d.reachedWith(guess)
			for _, other := range d.nodes {
				if !reached[other.Source] {
					guess.Saves = append(guess.Saves, other.Source)
				}
			}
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
		return cmp.Or(a.cost()-b.cost(), len(b.Saves)-len(a.Saves))
	})
	return guesses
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
			at, guesses = len(guesses), append(guesses, Guess{n.Source, n.Package, field, value, false, []string{}, nil})
		}
		guesses[at].removes = append(guesses[at].removes, need.String())
	}
	for _, e := range n.build {
		if len(e.via) == 0 {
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
// such as clang-16 for clang-17, or "".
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
	if len(others) == 0 {
		return ""
	}
	return slices.MaxFunc(others, relation.CompareVersions)
}

// reachedWith returns the steps that would still be needed after a guess.
func (d draft) reachedWith(guess Guess) map[string]bool {
	const start = ""
	edges := map[string][]string{}
	for _, n := range d.nodes {
		if n.requested {
			edges[start] = append(edges[start], n.Source)
		}
		for i, e := range slices.Concat(n.build, n.install) {
			if !e.incidental && (i >= len(n.build) || !guess.avoids(n.Source, e.via)) {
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
			advice := fmt.Sprintf("decide whether %s can do without: %s", guess.Source, guess.advice())
			return end.finding.Remedyf("%s", strings.TrimSpace(advice+"\n"+end.finding.Remedy))
		}
	}
	return end.finding
}

func (g Guess) advice() string {
	return fmt.Sprintf("put \"%s: %s\" under \"Package: %s\" in the --file, or use --try", g.Field, g.Value, g.Package)
}

// hints tells of the few harmless guesses that would save the most.
func hints(guesses []Guess) finding.List {
	const shown = 3
	guesses = slices.DeleteFunc(slices.Clone(guesses), func(g Guess) bool {
		return g.Unblocks || g.Field != Profiles && g.Field != Relax
	})
	slices.SortStableFunc(guesses, func(a, b Guess) int { return len(b.Saves) - len(a.Saves) })
	var findings finding.List
	for _, guess := range guesses[:min(shown, len(guesses))] {
		edit := "with the profile " + guess.Value
		if guess.Field == Relax {
			edit = "with an older " + guess.Value
		}
		findings = append(findings, finding.Infof("shorter-route", "if %s builds %s, the route does without %s",
			guess.Source, edit, strings.Join(guess.Saves, ", ")).Remedyf("%s", guess.advice()))
	}
	return findings
}
