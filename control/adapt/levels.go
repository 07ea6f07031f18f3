package adapt

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
)

// lowerBuildAPI spells out what level 1 of dpkg-build-api(7) implies, where the target's dpkg has no such levels.
func (p *Packaging) lowerBuildAPI() error {
	const api = "dpkg-build-api"
	if !p.targetIsBelow("dpkg-dev", "1.22.0") {
		return nil
	}
	return p.editControl(func(source *deb822.Paragraph, _ []*deb822.Paragraph) {
		isKnown := func(r relation.Relation) bool { return r.Name == api && (r.Version == "0" || r.Version == "1") }
		gone := remove(source, buildDepends, isKnown)
		if gone == nil {
			return
		}
		if gone[0].Version == "1" {
			if source.Get("Rules-Requires-Root") == "" {
				source.Set("Rules-Requires-Root", "no")
			}
			p.editRules(`(?m)^(-?include +/usr/share/dpkg/)default\.mk[ \t]*$`, "$0\n${1}buildtools.mk")
		}
		p.record(KindBuildAPI, "Spell out what %s implies, as %s's dpkg does not know it", gone[0], p.suites.Name)
	})
}

// lowerCompat goes from debhelper's level 14 to 13, and spells out what 14 implies. It also states a level as a build
// dependency, if the target's debhelper cannot read the field X-DH-Compat.
func (p *Packaging) lowerCompat() error {
	const compat, field, firstToReadField = "debhelper-compat", "X-DH-Compat", "13.15~"
	return p.editControl(func(source *deb822.Paragraph, binaries []*deb822.Paragraph) {
		isTooNew := func(r relation.Relation) bool { return r.Name == compat && r.Version == "14" && !p.targetMeets(r) }
		level := source.Get(field)
		switch {
		case slices.ContainsFunc(relationsIn(source, buildDepends...), isTooNew):
			level = "14"
		case level == "" || !p.targetIsBelow("debhelper", firstToReadField):
			return
		}
		lower := relation.Relation{Name: compat, Op: "=", Version: strings.Replace(level, "14", "13", 1)}
		if !p.targetMeets(lower) {
			return
		}
		source.Delete(field)
		remove(source, buildDepends, named(compat))
		source.AddItems("Build-Depends", lower.String())
		if level != "14" {
			p.record(KindCompat, "Depend on %s in place of %s, which %s's debhelper does not read", lower, field, p.suites.Name)
			return
		}
		p.spellOutCompat14(source, binaries)
		p.record(KindCompat, "Use debhelper's level 13, as %s lacks 14, and spell out what 14 implies", p.suites.Name)
	})
}

// spellOutCompat14 names the substitution variables that level 14 applies unasked. One that no helper sets is empty.
func (p *Packaging) spellOutCompat14(source *deb822.Paragraph, binaries []*deb822.Paragraph) {
	const singleBinary = "dh-sequence-single-binary"
	if len(binaries) == 1 && p.targetHas(singleBinary) {
		source.AddItems("Build-Depends", singleBinary)
	}
	variables := []string{"${misc:Depends}", "${shlibs:Depends}"}
	helpers := source.Get("Build-Depends") + source.Get("Build-Depends-Arch") + source.Get("Build-Depends-Indep")
	for _, helper := range [][2]string{
		{"python3", "python3"}, {"perl", "perl"}, {"gir", "gir"}, {"gobject-introspection", "gir"},
		{"sphinx", "sphinxdoc"}, {"gem2deb", "ruby"}, {"javahelper", "java"}, {"ocaml", "ocaml"},
	} {
		if strings.Contains(helpers, helper[0]) {
			variables = append(variables, "${"+helper[1]+":Depends}")
		}
	}
	for _, binary := range binaries {
		written := binary.Get("Depends") + binary.Get("Pre-Depends") + binary.Get("Recommends") + binary.Get("Suggests")
		for _, variable := range variables {
			if !strings.Contains(written, variable) {
				binary.AddItems("Depends", variable)
			}
		}
		binary.AddItems("Pre-Depends", "${misc:Pre-Depends}")
	}
}
