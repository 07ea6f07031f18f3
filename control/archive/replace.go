package archive

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Replacing returns the index as those see it who take the given packages in place of all other versions of them.
// It also returns those packages, in their order.
func (x *Index) Replacing(packages []deb822.Stanza) (*Index, []*Package) {
	replacements := plannedListing(packages)
	after := newIndex(x.arch, slices.Concat([]*listing{replacements}, x.listings))
	after.replacements = replacements
	added := make([]*Package, len(packages))
	for i, text := range packages {
		added[i] = parsePackage(text, replacements)
		if p := after.find(added[i].Name, added[i].Version); p != nil {
			added[i] = p
		}
	}
	return after, added
}

// Stranded is a package that can no longer be installed, because what it needs has been replaced.
type Stranded struct {
	*Package
	// Need is the dependency that nothing meets any more, and By the new package that is the cause.
	Need relation.Alternatives
	By   *Package
}

// Obsolete reports whether the package is one that its source no longer builds, and so is meant to go.
func (s Stranded) Obsolete() bool { return s.Source == s.By.Source }

func (s Stranded) String() string {
	return fmt.Sprintf("%s needs %s, so %s would make it uninstallable", s.Package, s.Need, s.By)
}

// Strands returns the packages that upgrading to the given ones would leave with an unmet dependency, and the users
// of those among them that are obsolete. It leaves out the packages that the new ones say they break, conflict with or
// replace, those that are only in backports, and those of which another version still fits.
func (x *Index) Strands(packages []deb822.Stanza) []Stranded {
	after, added := x.Replacing(packages)
	u := upgrade{before: x, after: after, added: added, gone: map[string]bool{}}
	for _, p := range added {
		if older := x.Lookup(p.Name); len(older) > 0 && relation.CompareVersions(older[0].Version, p.Version) <= 0 {
			u.lose(older[0], p)
		}
	}
	return u.stranded
}

// upgrade is the change from one index to another.
type upgrade struct {
	before, after *Index
	added         []*Package
	gone          map[string]bool
	stranded      []Stranded
}

// lose looks at the users of a package that goes because of a new one.
func (u *upgrade) lose(old, by *Package) {
	for _, name := range u.before.UsersOf(old) {
		versions := u.after.Lookup(name)
		stillFits := func(user *Package) bool { return u.lostNeed(user, old) == nil }
		if u.gone[name] || len(versions) == 0 || slices.ContainsFunc(versions, stillFits) {
			continue
		}
		user := versions[0]
		declares := func(p *Package) bool { return p.Displaces(user) }
		if user.priority < priorityNormal || user.Suite == Planned || slices.ContainsFunc(u.added, declares) {
			continue
		}
		stranded := Stranded{user, u.lostNeed(user, old), by}
		u.stranded, u.gone[name] = append(u.stranded, stranded), true
		if stranded.Obsolete() {
			u.lose(user, by)
		}
	}
}

// lostNeed returns a dependency of user that the old package met, and that nothing meets after the upgrade.
func (u *upgrade) lostNeed(user, old *Package) relation.Alternatives {
	remains := func(p *Package) bool { return !u.gone[p.Name] }
	for _, need := range slices.Concat(user.PreDepends, user.Depends) {
		if old.Meets(need, u.before.arch) && !slices.ContainsFunc(u.after.Fitting(need), remains) {
			return need
		}
	}
	return nil
}

// UsersOf names the packages that depend on what p is or provides.
func (x *Index) UsersOf(p *Package) []string {
	var users []string
	for _, r := range slices.Concat(relation.Names(p.Name), p.Provides).Relations() {
		for _, line := range x.namesUnder(keyUsers + r.Name) {
			users = append(users, strings.Fields(line)...)
		}
	}
	return lists.Distinct(users)
}
