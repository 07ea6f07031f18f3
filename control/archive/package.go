package archive

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
)

// File is a file in a repository.
type File struct {
	// Name has no directory.
	Name string
	// URI has no password. [Client.Download] adds that of the repository.
	URI    string
	Size   int64
	SHA256 string
}

// Package is one version of a binary package. It is shared: do not change it.
type Package struct {
	Name, Version, Arch   string
	Source, SourceVersion string
	MultiArch             string
	Essential             bool
	// InstalledSize is in bytes.
	InstalledSize int64
	// Suite is the repository's suite, such as "bookworm-backports", or "--repo" or "--extra-package".
	Suite string
	File  File

	PreDepends, Depends, Provides, Conflicts, Breaks relation.List

	priority int
	text     deb822.Stanza
}

// Stanza is the package's paragraph in the index, without the fields that only people read.
func (p *Package) Stanza() string { return string(p.text) }

func (p *Package) String() string { return p.Name + " " + p.Version }

func parsePackage(text deb822.Stanza, from *listing) *Package {
	source, sourceVersion, _ := strings.Cut(text.Get("Source"), "(")
	name, version := text.Get("Package"), text.Get("Version")
	relations := func(field string) relation.List { return indexRelations(text.Get(field)) }
	return &Package{
		Name: name, Version: version, Arch: text.Get("Architecture"), Suite: from.repository.Suite,
		Source: cmp.Or(strings.TrimSpace(source), name), SourceVersion: cmp.Or(strings.Trim(sourceVersion, " )"), version),
		MultiArch: text.Get("Multi-Arch"), Essential: text.Get("Essential") == "yes",
		InstalledSize: number(text.Get("Installed-Size")) << 10,
		File:          from.file(text.Get("Filename"), number(text.Get("Size")), text.Get("SHA256")),
		PreDepends:    relations("Pre-Depends"), Depends: relations("Depends"), Provides: relations("Provides"),
		Conflicts: relations("Conflicts"), Breaks: relations("Breaks"),
		priority: from.Priority, text: text,
	}
}

// file describes a file by the path that an index gives.
func (l *listing) file(name string, size int64, sum string) File {
	address := l.repository.publicURI() + (&url.URL{Path: path.Clean("/" + name)}).EscapedPath()
	return File{Name: path.Base(name), URI: address, Size: size, SHA256: sum}
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// indexRelations reads a field of an index. One that cannot be read becomes a name that nothing satisfies.
func indexRelations(text string) relation.List {
	list, err := relation.Parse(text)
	if err != nil {
		return relation.Names(text)
	}
	return list
}

// Meets reports whether p fits one of the alternatives of a dependency, on a system of one architecture.
func (p *Package) Meets(need relation.Alternatives, arch string) bool {
	return slices.ContainsFunc(need, func(r relation.Relation) bool { return p.satisfies(r, arch) })
}

// satisfies reports whether p, by its name or by what it provides, fits r on a system of one architecture.
func (p *Package) satisfies(r relation.Relation, arch string) bool {
	if r.Qualifier == "any" && p.MultiArch != "allowed" {
		return false
	}
	return p.matches(r, arch)
}

// matches is satisfies for Conflicts and Breaks, where ":any" asks nothing of the package.
func (p *Package) matches(r relation.Relation, arch string) bool {
	if q := r.Qualifier; q != "" && q != "any" && q != "native" && q != arch {
		return false
	}
	if p.Name == r.Name && r.Allows(p.Version) {
		return true
	}
	// Only a versioned Provides meets a versioned relation.
	return slices.ContainsFunc(p.Provides, func(item relation.Alternatives) bool {
		return item[0].Name == r.Name && (r.Op == "" || item[0].Op == "=" && r.Allows(item[0].Version))
	})
}

// provided returns the items of p's Provides that have the name.
func (p *Package) provided(name string) relation.List {
	return p.Provides.Map(func(r relation.Relation) (relation.Relation, bool) { return r, r.Name == name })
}

// Displaces reports whether p says that it conflicts with, breaks or replaces the other package.
func (p *Package) Displaces(other *Package) bool {
	declared := slices.Concat(p.Conflicts, p.Breaks, indexRelations(p.text.Get("Replaces"))).Relations()
	return slices.ContainsFunc(declared, func(r relation.Relation) bool { return other.matches(r, other.Arch) })
}
