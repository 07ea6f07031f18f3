package adapt

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// isUnmet reports whether an item counts on this architecture, and the target has nothing for it.
func (p *Packaging) isUnmet(item relation.Alternatives) bool {
	return slices.ContainsFunc(item, func(r relation.Relation) bool { return r.Archs.Match(p.suites.Target.Arch()) }) &&
		!slices.ContainsFunc(item, func(r relation.Relation) bool { return !plaintext.IsName(r.Name) || p.targetMeets(r) })
}

// followSplits replaces a dependency that the target lacks by the packages that its files were later split off from.
func (p *Packaging) followSplits() error {
	return p.editNeeds(func(item relation.Alternatives) relation.List {
		wanted := item[0]
		if len(item) > 1 || !p.isUnmet(item) || p.targetHas(wanted.Name) {
			return relation.List{item}
		}
		holders := p.earlierHolders(wanted)
		if holders == nil {
			return relation.List{item}
		}
		p.record(KindSplit, "Depend on %s in place of %s, whose files %s has there",
			strings.Join(holders, ", "), wanted.Name, p.suites.Name)
		return relation.Names(holders...).Map(func(r relation.Relation) (relation.Relation, bool) {
			r.Op, r.Version, r.Archs, r.Profiles = wanted.Op, wanted.Version, wanted.Archs, wanted.Profiles
			return r, true
		})
	})
}

// earlierHolders returns the target's packages that have the files of one that it lacks. A package that takes files
// from another says so, by replacing that one's earlier versions. If the other lives on beside it, it was split.
func (p *Packaging) earlierHolders(wanted relation.Relation) (holders []string) {
	later := p.inOrigin(wanted.Name)
	// A virtual name mostly stands for a feature that is new. Those of GObject introspection stand for files.
	isIntrospection := strings.HasPrefix(wanted.Name, "gir1.2-") && strings.HasSuffix(wanted.Name, "-dev")
	if later == nil || later.Name != wanted.Name && !isIntrospection {
		return nil
	}
	if len(p.suites.Target.Lookup(later.Name)) > 0 && wanted.Op == "" {
		return []string{later.Name}
	}
	replaced := slices.DeleteFunc(relationsIn(deb822.Stanza(later.Stanza()), "Replaces"), func(r relation.Relation) bool {
		earlier, sibling := p.suites.Target.Lookup(r.Name), p.inOrigin(r.Name)
		if len(earlier) == 0 || !strings.HasPrefix(r.Op, "<") || sibling == nil || sibling.Name != r.Name {
			return true
		}
		// Within one source the bound is not compared, since updates may have taken the target's version past it.
		return sibling.Source != later.Source && (!isIntrospection || !r.Allows(earlier[0].Version))
	})
	slices.SortStableFunc(replaced, func(a, b relation.Relation) int {
		return relation.CompareVersions(a.Version, b.Version)
	})
	for _, r := range replaced {
		if r.Version != replaced[0].Version && !isIntrospection { // the split came first, and then single files moved
			break
		}
		if !wanted.Allows(p.suites.Target.Lookup(r.Name)[0].Version) {
			return nil
		}
		holders = append(holders, r.Name)
	}
	return holders
}

// admitBackports adds a tilde to each bound that a backport just misses, since 1.2-3~bpo12+1 is below 1.2-3.
func (p *Packaging) admitBackports() error {
	err := p.editControl(func(_ *deb822.Paragraph, binaries []*deb822.Paragraph) {
		own := map[string]bool{}
		for _, binary := range binaries {
			own[binary.Get("Package")] = true
		}
		for _, binary := range binaries {
			fields := slices.Concat(needed, displaced, []string{"Recommends", "Suggests"})
			editItems(binary, fields, p.addTilde(func(r relation.Relation) bool {
				if own[r.Name] {
					return isJustMissed(r, p.version)
				}
				return r.Op == "<<" && p.targetJustMisses(r)
			}))
		}
	})
	if err != nil {
		return err
	}
	forOthers := p.addTilde(func(r relation.Relation) bool {
		if r.Op != ">=" || p.targetJustMisses(r) {
			return r.Op == ">="
		}
		later := p.inOrigin(r.Name) // which may yet be backported
		return later != nil && isJustMissed(r, later.Version)
	})
	return p.editNeeds(func(item relation.Alternatives) relation.List {
		if !p.isUnmet(item) {
			return relation.List{item}
		}
		return forOthers(item)
	})
}

func (p *Packaging) addTilde(isMissed func(relation.Relation) bool) func(relation.Alternatives) relation.List {
	return eachRelation(func(r relation.Relation) (relation.Relation, bool) {
		if (r.Op == ">=" || r.Op == "<<") && !strings.Contains(r.Version, "$") && isMissed(r) {
			p.record(KindBound, "Add a tilde to %s, since a backport of that version sorts below it", withoutRestrictions(r))
			r.Version += "~"
		}
		return r, true
	})
}

// isJustMissed reports whether a bound is the given version, and so is above that version's backports.
func isJustMissed(r relation.Relation, version string) bool {
	return relation.CompareVersions(r.Version, version) == 0
}

// targetJustMisses reports whether the target has a backport of exactly the version in a bound.
func (p *Packaging) targetJustMisses(r relation.Relation) bool {
	return slices.ContainsFunc(p.suites.Target.Lookup(r.Name), func(found *archive.Package) bool {
		at := strings.LastIndexByte(found.Version, '~')
		return at > 0 && isJustMissed(r, found.Version[:at]) &&
			plaintext.HasAnyPrefix(found.Version[at:], "~bpo", "~deb", "~ubuntu")
	})
}
