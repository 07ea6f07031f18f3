package archive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// Index is the binary packages that a target can install. It is safe for concurrent use; do not change its results.
type Index struct {
	arch     string
	listings []*listing
	digest   string
	// replacements, if set, is the first listing, and hides all other versions of its packages.
	replacements *listing

	versions memo.Map[[]*Package]
	names    memo.Map[[]string] // under each of the tables' other keys
}

func newIndex(arch string, listings []*listing) *Index {
	parts := []any{arch}
	for _, l := range listings {
		parts = append(parts, l.Digest, l.Priority)
	}
	return &Index{arch: arch, listings: listings, digest: plaintext.Digest(parts...)}
}

// NewIndex returns an index of the paragraphs in a Packages file.
func NewIndex(arch, packages string) (*Index, error) {
	var builder tableBuilder
	err := builder.read(strings.NewReader(packages))
	return newIndex(arch, []*listing{localListing(&builder, "/", "")}), err
}

// Arch is the architecture of the packages.
func (x *Index) Arch() string { return x.arch }

// Lookup returns every version of a package, the one that apt would choose first: newest first, except that
// backports and experimental come after all others.
func (x *Index) Lookup(name string) []*Package {
	versions, _ := x.versions.Get(name, func() ([]*Package, error) { return x.readVersions(name), nil })
	return versions
}

func (x *Index) readVersions(name string) []*Package {
	var versions []*Package
	for _, l := range x.listings {
		for _, p := range l.packages(name) {
			if p.Name == name && (p.Arch == x.arch || p.Arch == "all") {
				versions = append(versions, p)
			}
		}
		if l == x.replacements && len(versions) > 0 {
			break
		}
	}
	slices.SortStableFunc(versions, func(a, b *Package) int {
		return cmp.Or(b.priority-a.priority, relation.CompareVersions(b.Version, a.Version))
	})
	var kept []*Package
	for _, p := range versions {
		isDowngrade := versions[0].Suite == installedSuite && relation.CompareVersions(p.Version, versions[0].Version) < 0
		if !isDowngrade && !slices.ContainsFunc(kept, func(q *Package) bool { return q.Version == p.Version }) {
			kept = append(kept, p)
		}
	}
	return slices.Clip(kept)
}

// Providers returns the packages whose Provides field has the name.
func (x *Index) Providers(name string) []*Package {
	var providers []*Package
	for _, provider := range x.namesUnder(keyProvides + name) {
		for _, p := range x.Lookup(provider) {
			if len(p.provided(name)) > 0 {
				providers = append(providers, p)
			}
		}
	}
	return providers
}

// Satisfiers returns the packages that fit a dependency: those of that name first, then those that provide it.
func (x *Index) Satisfiers(r relation.Relation) []*Package {
	return slices.DeleteFunc(slices.Concat(x.Lookup(r.Name), x.Providers(r.Name)), func(p *Package) bool {
		return !p.satisfies(r, x.arch)
	})
}

// Names returns the package names that start with prefix, sorted.
func (x *Index) Names(prefix string) []string {
	var names []string
	for _, l := range x.listings {
		l.each(prefix, func(key, _ string) {
			if !plaintext.HasAnyPrefix(key, keyEssential, keyProvides, keyUsers) {
				names = append(names, key)
			}
		})
	}
	return lists.Distinct(names)
}

// Essential returns the names of the packages that every system has.
func (x *Index) Essential() []string {
	return lists.Without(x.namesUnder(keyEssential), func(name string) bool {
		versions := x.Lookup(name)
		return len(versions) == 0 || !versions[0].Essential
	})
}

func (x *Index) namesUnder(key string) []string {
	names, _ := x.names.Get(key, func() ([]string, error) {
		return lists.Distinct(lists.Gather(x.listings, func(l *listing) []string { return l.values(key) })), nil
	})
	return names
}

// find returns one version of a package, or nil.
func (x *Index) find(name, version string) *Package {
	return lists.Find(x.Lookup(name), func(p *Package) bool { return p.Version == version })
}
