package archive

import (
	"cmp"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/control/relation"
)

// File is a file in a repository.
type File struct {
	// Name has no directory.
	Name   string
	URI    string
	Size   int64
	SHA256 string
}

// Package is one version of a binary package. It is shared: do not change it.
type Package struct {
	Name, Version, Arch   string
	Source, SourceVersion string
	Section, Component    string
	MultiArch             string
	Essential             bool
	// InstalledSize is in bytes.
	InstalledSize int64
	// Suite is the repository's suite, such as "bookworm-backports", or "--repo" or "--extra-package".
	Suite string
	File  File

	PreDepends, Depends, Provides, Conflicts, Breaks relation.List

	priority int
	text     stanza
}

// Stanza is the package's paragraph in the index, without the fields that only people read.
func (p *Package) Stanza() string { return string(p.text) }

func (p *Package) String() string { return p.Name + " " + p.Version }

func parsePackage(text stanza, from *listing) *Package {
	p := &Package{text: text, Suite: from.repository.Suite, priority: from.Priority}
	for name, field := range text.fields() {
		switch value := strings.TrimSpace(field[len(name)+1:]); strings.ToLower(name) {
		case "package":
			p.Name = value
		case "version":
			p.Version = value
		case "architecture":
			p.Arch = value
		case "source":
			source, version, _ := strings.Cut(value, "(")
			p.Source, p.SourceVersion = strings.TrimSpace(source), strings.Trim(version, " )")
		case "section":
			p.Section = value
		case "component":
			p.Component = value
		case "multi-arch":
			p.MultiArch = value
		case "essential":
			p.Essential = value == "yes"
		case "installed-size":
			p.InstalledSize = number(value) << 10
		case "filename":
			if p.File.URI == "" {
				p.File.Name, p.File.URI = path.Base(value), from.uri(value)
			}
		case "size":
			p.File.Size = cmp.Or(p.File.Size, number(value))
		case "sha256":
			p.File.SHA256 = cmp.Or(p.File.SHA256, value)
		case "pre-depends":
			p.PreDepends = indexRelations(value)
		case "depends":
			p.Depends = indexRelations(value)
		case "provides":
			p.Provides = indexRelations(value)
		case "conflicts":
			p.Conflicts = indexRelations(value)
		case "breaks":
			p.Breaks = indexRelations(value)
		}
	}
	p.Source, p.SourceVersion = cmp.Or(p.Source, p.Name), cmp.Or(p.SourceVersion, p.Version)
	return p
}

// uri is the address of a path that an index gives.
func (l *listing) uri(name string) string {
	return l.repository.URI + (&url.URL{Path: path.Clean("/" + name)}).EscapedPath()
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
	for _, item := range p.Provides {
		// Only a versioned Provides meets a versioned relation.
		if provided := item[0]; provided.Name == r.Name && (r.Op == "" || provided.Op == "=" && r.Allows(provided.Version)) {
			return true
		}
	}
	return false
}
