package control

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
)

// editRelations resolves the variants' profiles in a field, and lets edit change what is left.
// An item that stays the same keeps its spelling.
func (t twin) editRelations(stanza *deb822.Paragraph, field string, edit func(relation.List) relation.List) {
	stanza.EditItems(field, func(item deb822.Item) string {
		list, err := relation.Parse(item.Text)
		if err != nil {
			return item.Text // such as autopkgtest's @builddeps@
		}
		if edited := edit(list.ResolveProfiles(t.decider(t.variant))).String(); edited != list.String() {
			return edited
		}
		return item.Text
	})
}

// followRenames gives each package its name in this variant.
func (t twin) followRenames(list relation.List) relation.List {
	withExactAs := func(op string) relation.List {
		return list.Map(func(r relation.Relation) (relation.Relation, bool) {
			if t.byName[r.Name] != nil && t.variant.ships[r.Name] == "" {
				r = t.acrossSources(r, op)
			}
			r.Name = t.nameIn(t.variant, r.Name)
			return r, true
		})
	}
	lower, upper := withExactAs(">="), withExactAs("<=")
	if lower.String() == upper.String() {
		return lower
	}
	return append(lower, upper...)
}

// provided follows the renames in Provides, but for the stanza's own name: that is how a twin stands in for the base.
func (t twin) provided(list relation.List, stanza string) relation.List {
	return list.Map(func(r relation.Relation) (relation.Relation, bool) {
		if r.Name != stanza {
			r.Name = t.nameIn(t.variant, r.Name)
		}
		return r, true
	})
}

// coverFamilies extends a Conflicts, Breaks or Replaces on a package to its siblings, which hold the same files.
// A package that has taken the name of one that it conflicted with no longer conflicts with itself.
func (t twin) coverFamilies(list relation.List, stanza string) relation.List {
	if len(list) != 1 || len(list[0]) != 1 {
		return list
	}
	r, self := list[0][0], t.variant.ships[stanza]
	names := t.family(r.Name)
	if !slices.Contains(names, r.Name) {
		names = slices.Insert(names, 0, r.Name)
	}
	var covered relation.List
	for _, name := range names {
		if name == self && (self != stanza || r.Name != stanza) {
			continue
		}
		member := r
		if t.byName[r.Name] != nil && name != t.variant.ships[r.Name] {
			member = t.acrossSources(r, "=")
		}
		member.Name = name
		covered = append(covered, relation.Alternatives{member})
	}
	return covered
}

// acrossSources restates a relation on "this same version" for a package that now comes from another source, whose
// version has a suffix of its own. Every such version lies between VERSION~ and VERSION.1~. An exact version
// counts as the operator exactAs.
func (t twin) acrossSources(r relation.Relation, exactAs string) relation.Relation {
	native := !strings.Contains(t.version, "-")
	if r.Version != "${binary:Version}" && r.Version != "${source:Version}" &&
		(!native || r.Version != "${source:Upstream-Version}") {
		return r
	}
	if r.Op == "=" {
		r.Op = exactAs
	}
	switch r.Op {
	case ">=", "<<":
		r.Version = t.version + "~"
	case "<=":
		r.Op, r.Version = "<<", t.version+".1~"
	case ">>":
		r.Op, r.Version = ">=", t.version+".1~"
	}
	return r
}
