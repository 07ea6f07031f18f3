package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// buildRelations returns Build-Depends or Build-Conflicts with its -Arch and -Indep forms, not yet reduced.
func (c Cell) buildRelations(field string) relation.List {
	var all relation.List
	for _, ending := range []string{"", "-Arch", "-Indep"} {
		list, _ := relation.Parse(c.Control.Paragraphs[0].Get(field + ending))
		all = append(all, list...)
	}
	return all
}

// Predict returns the index's paragraph for each binary package that the cell would build.
//
// The relations are those that debian/control spells out. What the build adds through substitution variables is left
// out, since it can only name what the build had installed. built may give the packages that the same source made in
// another suite. They show what debian/control cannot: a generated Provides, and a version of a package's own.
func (c Cell) Predict(arch string, built func(name string) *archive.Package) []deb822.Stanza {
	if c.Control == nil {
		return nil
	}
	var stanzas []deb822.Stanza
	for _, binary := range c.Control.Paragraphs[1:] {
		archs := relation.Archs(strings.Fields(binary.Get("Architecture")))
		profiles, _ := relation.ParseFormula(binary.Get("Build-Profiles"))
		isUdeb := binary.Get("Package-Type")+binary.Get("XC-Package-Type") == "udeb"
		if !isUdeb && profiles.Holds(c.Profiles) && (archs.Match(arch) || archs.Match("all")) {
			stanzas = append(stanzas, c.predict(binary, arch, built))
		}
	}
	return stanzas
}

func (c Cell) predict(binary *deb822.Paragraph, arch string, built func(string) *archive.Package) deb822.Stanza {
	name, version := binary.Get("Package"), c.Version
	var model *archive.Package
	if built != nil {
		model = built(name)
	}
	if model != nil && !strings.HasPrefix(model.Version, model.SourceVersion) {
		version = model.Version + strings.TrimPrefix(c.Version, c.Base)
	}
	upstream := dsc.Epoch(c.Version) + dsc.UpstreamVersion(c.Version)
	variables := strings.NewReplacer("${binary:Version}", version, "${source:Version}", c.Version,
		"${source:Upstream-Version}", upstream, "${Arch}", arch)
	text := fmt.Sprintf("Package: %s\nSource: %s (%s)\nVersion: %s\nArchitecture: %s\nMulti-Arch: %s\nSection: %s\n",
		name, c.Source, c.Version, version, arch, binary.Get("Multi-Arch"), binary.Get("Section"))
	for _, field := range []string{"Pre-Depends", "Depends", "Conflicts", "Breaks", "Replaces", "Provides"} {
		list := spelledOut(binary.Field(field), variables).Reduce(arch, c.Profiles)
		if field == "Provides" && model != nil && strings.Contains(binary.Get(field), "${") {
			list = append(list, model.Provides.Map(func(r relation.Relation) (relation.Relation, bool) {
				if r.Version == model.Version {
					r.Version = version
				}
				return r, true
			})...)
		}
		text += field + ": " + list.String() + "\n"
	}
	return deb822.Stanza(text)
}

// spelledOut returns the items of a field that are known without a build. In a dependency whose version only the build
// knows, any version will do.
func spelledOut(field *deb822.Field, variables *strings.Replacer) relation.List {
	var known relation.List
	for _, item := range field.Items() {
		list, err := relation.Parse(variables.Replace(item.Text))
		isOpen := func(r relation.Relation) bool {
			return strings.Contains(r.Name+r.Qualifier, "${") ||
				strings.Contains(r.Version, "${") && !strings.HasSuffix(field.Name, "Depends")
		}
		if err != nil || slices.ContainsFunc(list.Relations(), isOpen) {
			continue
		}
		known = append(known, list.Map(func(r relation.Relation) (relation.Relation, bool) {
			if strings.Contains(r.Version, "${") {
				r.Op, r.Version = "", ""
			}
			return r, true
		})...)
	}
	return known
}
