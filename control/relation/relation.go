// Package relation reads, prints and reduces Debian's package relations (Policy, section 7.1).
package relation

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// Relation is one package with its conditions, such as "gcc:native (>= 4:12) [amd64] <!nocheck>".
type Relation struct {
	// Name is a package name. It may be or hold a substitution variable, such as "${misc:Depends}".
	Name string
	// Qualifier is what follows the name's colon: "any", "native" or an architecture.
	Qualifier string
	// Op is "<<", "<=", "=", ">=" or ">>", or empty if any version will do.
	Op      string
	Version string
	// Archs holds architectures and wildcards as written, each perhaps after "!".
	Archs Archs
	// Profiles says in which builds the relation counts.
	Profiles Formula
}

// Alternatives is relations of which one must hold: "a | b".
type Alternatives []Relation

// List is the value of a field such as Build-Depends: "a | b, c".
type List []Alternatives

// String prints r in dpkg's order and spacing.
func (r Relation) String() string {
	text := r.Name
	if r.Qualifier != "" {
		text += ":" + r.Qualifier
	}
	if r.Op != "" {
		text += " (" + r.Op + " " + r.Version + ")"
	}
	if len(r.Archs) > 0 {
		text += " [" + strings.Join(r.Archs, " ") + "]"
	}
	if len(r.Profiles) > 0 {
		text += " " + r.Profiles.String()
	}
	return text
}

func (a Alternatives) String() string { return strings.Join(lists.Map(a, Relation.String), " | ") }

func (l List) String() string { return strings.Join(l.Strings(), ", ") }

// Strings prints each comma-separated item. The result is never nil.
func (l List) Strings() []string { return lists.Map(l, Alternatives.String) }

// Names returns a list that needs each of the packages, in any version.
func Names(names ...string) List {
	return lists.Map(names, func(name string) Alternatives { return Alternatives{{Name: name}} })
}

// Relations returns every relation of l, alternatives included, in order.
func (l List) Relations() []Relation { return slices.Concat(l...) }

// Map returns l with each relation replaced by change's result, or dropped where it returns false.
// An item that loses all its alternatives goes too.
func (l List) Map(change func(Relation) (Relation, bool)) List {
	var mapped List
	for _, alternatives := range l {
		var kept Alternatives
		for _, r := range alternatives {
			if changed, keep := change(r); keep {
				kept = append(kept, changed)
			}
		}
		if len(kept) > 0 {
			mapped = append(mapped, kept)
		}
	}
	return mapped
}

// Reduce returns the relations that count in a build for arch with the given profiles, without their restrictions.
func (l List) Reduce(arch string, profiles []string) List {
	return l.Map(func(r Relation) (Relation, bool) {
		counts := r.Archs.Match(arch) && r.Profiles.Holds(profiles)
		r.Archs, r.Profiles = nil, nil
		return r, counts
	})
}

// ResolveProfiles settles the profiles that decide knows, and keeps all other restrictions. See [Formula.Resolve].
func (l List) ResolveProfiles(decide func(profile string) (on, known bool)) List {
	return l.Map(func(r Relation) (Relation, bool) {
		var possible bool
		r.Profiles, possible = r.Profiles.Resolve(decide)
		return r, possible
	})
}
