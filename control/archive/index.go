package archive

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/control/relation"
)

// Index is the binary packages that a target can install. It is safe for concurrent use; do not change its results.
type Index struct {
	arch     string
	listings []*listing
	digest   string

	mu        sync.Mutex
	versions  map[string][]*Package
	providers map[string][]string
}

func newIndex(arch string, listings []*listing) *Index {
	parts := []any{arch}
	for _, l := range listings {
		parts = append(parts, l.Digest, l.Priority)
	}
	return &Index{
		arch: arch, listings: listings, digest: digest(parts...),
		versions: map[string][]*Package{}, providers: map[string][]string{},
	}
}

// NewIndex returns an index of the paragraphs in a Packages file.
func NewIndex(arch, packages string) (*Index, error) {
	var builder tableBuilder
	err := builder.read(strings.NewReader(packages), "")
	return newIndex(arch, []*listing{localListing(&builder, "/", "")}), err
}

// Arch is the architecture of the packages.
func (x *Index) Arch() string { return x.arch }

// Lookup returns every version of a package, the one that apt would choose first: newest first, except that
// backports and experimental come after all others.
func (x *Index) Lookup(name string) []*Package {
	x.mu.Lock()
	defer x.mu.Unlock()
	versions, known := x.versions[name]
	if known {
		return versions
	}
	for _, l := range x.listings {
		for _, text := range l.values(name) {
			if p := parsePackage(stanza(text), l); p.Name == name && (p.Arch == x.arch || p.Arch == "all") {
				versions = append(versions, p)
			}
		}
	}
	slices.SortStableFunc(versions, func(a, b *Package) int {
		return cmp.Or(b.priority-a.priority, relation.CompareVersions(b.Version, a.Version))
	})
	if len(versions) > 0 && versions[0].Suite == installedSuite {
		installed := versions[0].Version
		versions = slices.DeleteFunc(versions, func(p *Package) bool { return relation.CompareVersions(p.Version, installed) < 0 })
	}
	seen := map[string]bool{}
	versions = slices.DeleteFunc(versions, func(p *Package) bool {
		defer func() { seen[p.Version] = true }()
		return seen[p.Version]
	})
	x.versions[name] = slices.Clip(versions)
	return x.versions[name]
}

// Providers returns the packages whose Provides field has the name.
func (x *Index) Providers(name string) []*Package {
	var providers []*Package
	for _, provider := range x.namesUnder(keyProvides + name) {
		for _, p := range x.Lookup(provider) {
			if slices.ContainsFunc(p.Provides, func(item relation.Alternatives) bool { return item[0].Name == name }) {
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
			if key != keyEssential && !strings.HasPrefix(key, keyProvides) {
				names = append(names, key)
			}
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Essential returns the names of the packages that every system has.
func (x *Index) Essential() []string {
	return slices.DeleteFunc(slices.Clone(x.namesUnder(keyEssential)), func(name string) bool {
		versions := x.Lookup(name)
		return len(versions) == 0 || !versions[0].Essential
	})
}

func (x *Index) namesUnder(key string) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	names, known := x.providers[key]
	if !known {
		for _, l := range x.listings {
			names = append(names, l.values(key)...)
		}
		slices.Sort(names)
		names = slices.Compact(names)
		x.providers[key] = names
	}
	return names
}

// find returns one version of a package, or nil.
func (x *Index) find(name, version string) *Package {
	for _, p := range x.Lookup(name) {
		if p.Version == version {
			return p
		}
	}
	return nil
}
