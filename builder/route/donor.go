package route

import (
	"context"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/memo"
)

// donor is a later suite, from which source packages are taken.
type donor struct {
	target *archive.Target
	index  *archive.Index
}

// donorNamed returns the suite of that name, or nil if there is none or its index cannot be had.
func (s *search) donorNamed(ctx context.Context, name string) *donor {
	suite, err := archive.LookupSuite(name)
	if err != nil {
		return nil
	}
	target, err := s.Archive.View(s.hidden).Target(suite)
	if err != nil {
		return nil
	}
	index, err := target.Index(ctx)
	if err != nil {
		return nil
	}
	return &donor{target, index}
}

// own keeps the packages that are the suite's, and not the user's or an extra repository's.
func (d *donor) own(packages []*archive.Package) []*archive.Package {
	return lists.Filter(packages, func(p *archive.Package) bool { return p.Suite == d.target.Suite.Codename })
}

// origins returns one origin for each source that the packages come from.
func (d *donor) origins(packages []*archive.Package, why string) []origin {
	var origins []origin
	for _, p := range d.own(packages) {
		if !slices.ContainsFunc(origins, func(o origin) bool { return o.source == p.Source }) {
			pkg := p.Source + "/" + d.target.Suite.Codename
			origins = append(origins, origin{source: p.Source, pkg: pkg, why: why, donor: d})
		}
	}
	return origins
}

// built finds the packages that the cell's own version has in the suite. A nil donor has none.
func (d *donor) built(cell Cell) func(name string) *archive.Package {
	if d == nil {
		return nil
	}
	return func(name string) *archive.Package {
		for _, p := range d.own(d.index.Lookup(name)) {
			if p.Source == cell.Source && p.SourceVersion == cell.Base {
				return p
			}
		}
		return nil
	}
}

// isLarge goes by the size of the source and of the packages, as an index says nothing of time.
func (d *donor) isLarge(ctx context.Context, client *archive.Client, n node) bool {
	const largeSource, largeInstalled = 80e6, 400e6
	if d == nil {
		return false
	}
	var size, installed int64
	for _, binary := range n.binaries {
		if p := d.built(n.Cell)(binary.Get("Package")); p != nil {
			installed += p.InstalledSize
		}
	}
	source, _ := client.FindSource(ctx, n.Source, d.target.Suite)
	for _, file := range source.Files {
		size += file.Size
	}
	return size >= largeSource || installed >= largeInstalled
}

var (
	compilerSource = memo.Regexp(`^gcc-[0-9.]+(-cross.*)?$`)
	// languages are the sources that set a language's default version and, against the custom, are not named -defaults.
	languages = []string{
		"elixir-lang", "erlang", "ghc", "java-common", "nodejs", "ocaml", "octave", "perl", "r-base", "rustc",
	}
)

// offLimits says why a source is never backported unasked, or returns "".
func (s *search) offLimits(o origin) string {
	switch {
	case o.requested:
		return ""
	case strings.Contains(o.source, "-defaults") || slices.Contains(languages, o.source):
		return "sets a default version for the whole suite"
	case compilerSource().MatchString(o.source):
		return "is the system's compiler and its libraries"
	case slices.ContainsFunc(s.baseSystem, func(p *archive.Package) bool { return p.Source == o.source }):
		return "is part of the base system"
	}
	return ""
}
