package control

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Render returns the debian/ files of a flavour's self-contained source package, but for its changelog and its series.
// version is the one in the maintainer's changelog.
func (p *Packaging) Render(f *Flavour, version string) (Files, error) {
	t := twin{Packaging: p, flavour: f, variant: f.Variant, version: version, views: map[*Variant]Files{}}
	files := p.variantFiles(f.Variant)
	files[controlFile] = p.files.Follow(controlFile) // if it is a link, an override may have replaced its target
	if err := files.edit(controlFile, t.editControl); err != nil {
		return nil, err
	}
	if files[testsFile] != nil && p.files[variantsFile] != nil {
		if err := files.edit(testsFile, t.editTests); err != nil {
			return nil, err
		}
	}
	t.promises(files)
	return files, p.writeSettings(files, f)
}

// BuildRelations returns a flavour's Build-Depends and Build-Conflicts, each with its -Arch and -Indep forms.
// The variants' profiles are resolved; other profiles and architectures are left to [relation.List.Reduce].
func (p *Packaging) BuildRelations(f *Flavour) (depends, conflicts relation.List) {
	depends = append(p.buildRelations(f.Variant, "Build-Depends"), f.Added...)
	return depends, p.buildRelations(f.Variant, "Build-Conflicts")
}

func (p *Packaging) buildRelations(v *Variant, field string) relation.List {
	var all relation.List
	for _, name := range threeForms(field) {
		if name == field+"-Indep" && p.dropsIndep(v) {
			continue
		}
		list, _ := relation.Parse(p.control.Paragraphs[0].Get(name))
		all = append(all, list.ResolveProfiles(p.decider(v))...)
	}
	return all
}

// Place puts a finding where the flavour gets a build dependency: in debian/control, or else at its Toolkit field.
func (p *Packaging) Place(f finding.Finding, flavour *Flavour, dependency string) finding.Finding {
	isIt := func(r relation.Relation) bool { return r.Name == dependency }
	for _, field := range threeForms("Build-Depends") {
		for _, item := range p.control.Paragraphs[0].Field(field).Items() {
			list, _ := relation.Parse(item.Text)
			if slices.ContainsFunc(list.ResolveProfiles(p.decider(flavour.Variant)).Relations(), isIt) {
				return f.At(controlFile, item.Line)
			}
		}
	}
	if slices.ContainsFunc(flavour.Added.Relations(), isIt) {
		return flavour.Variant.place("Toolkit", f)[0]
	}
	return f
}

// dropsIndep reports whether the variant leaves out every architecture-independent package that debian/control has,
// and with them the need for Build-Depends-Indep.
func (p *Packaging) dropsIndep(v *Variant) bool {
	isIndep := func(b *binary) bool { return b.archs[0] == "all" }
	isShipped := func(b *binary) bool { return isIndep(b) && v.ships[b.name] != "" }
	return slices.ContainsFunc(p.binaries, isIndep) && !slices.ContainsFunc(p.binaries, isShipped)
}

// Architectures returns the Architecture field of each package that the variant ships, joined.
func (p *Packaging) Architectures(v *Variant) []string {
	var archs []string
	for _, b := range p.binaries {
		if v.ships[b.name] != "" {
			archs = append(archs, narrow(b.archs, v.Architecture)...)
		}
	}
	return lists.Distinct(archs)
}

// twin rewrites debian/control for one flavour.
type twin struct {
	*Packaging
	flavour *Flavour
	variant *Variant
	version string
	views   map[*Variant]Files // debian/ as each variant sees it, made on first use
}

func (t twin) editControl(file *deb822.File) {
	stanzas := file.Paragraphs[1:]
	file.Paragraphs = file.Paragraphs[:1:1]
	t.editSource(file.Paragraphs[0])
	for i, b := range t.binaries {
		if t.variant.ships[b.name] != "" {
			t.editBinary(stanzas[i], b)
			file.Paragraphs = append(file.Paragraphs, stanzas[i])
		}
	}
}

func (t twin) editSource(stanza *deb822.Paragraph) {
	set(stanza, "Source", t.variant.Source)
	if t.dropsIndep(t.variant) {
		stanza.Delete("Build-Depends-Indep")
		stanza.Delete("Build-Conflicts-Indep")
	}
	for _, field := range buildFields {
		t.editRelations(stanza, field, func(list relation.List) relation.List { return list })
	}
	stanza.AddItems("Build-Depends", t.flavour.Added.Strings()...)
	if t.flavour.NonFree {
		set(stanza, "Section", inContrib(cmp.Or(stanza.Get("Section"), "misc")))
	}
	var releases []string
	for _, need := range slices.Sorted(maps.Keys(t.flavour.Releases)) {
		if need != needCUDART || t.flavour.Releases[needCUDA] == "" {
			releases = append(releases, need+" (= "+t.flavour.Releases[need]+")")
		}
	}
	// dpkg copies XB- fields into every binary package. The X- that remains marks them as outside Policy.
	set(stanza, "XB-X-GPU-Toolkit", strings.Join(releases, ", "))
	set(stanza, "XB-X-GPU-Targets", strings.Join(t.flavour.Toolchain.Targets, " "))
}

func (t twin) editBinary(stanza *deb822.Paragraph, b *binary) {
	name := t.variant.ships[b.name]
	set(stanza, "Package", name)
	if archs := narrow(b.archs, t.variant.Architecture); !slices.Equal(archs, b.archs) {
		stanza.Set("Architecture", strings.Join(archs, " "))
	}
	if rest, _ := b.profiles.Resolve(t.decider(t.variant)); rest.String() != b.profiles.String() {
		set(stanza, "Build-Profiles", rest.String())
	}
	if section := stanza.Get("Section"); section != "" && t.flavour.NonFree {
		set(stanza, "Section", inContrib(section))
	}
	for _, field := range positiveFields {
		t.editRelations(stanza, field, t.followRenames)
	}
	t.editRelations(stanza, "Provides", func(list relation.List) relation.List { return t.provided(list, b.name) })
	for _, field := range negativeFields {
		t.editRelations(stanza, field, func(list relation.List) relation.List { return t.coverFamilies(list, b.name) })
	}
	siblings, _ := t.siblings(b.name)
	stanza.AddItems("Conflicts", siblings...)
	stanza.AddItems("Replaces", siblings...)
	if name != b.name || t.variant.stanza.Field("Description") != nil {
		t.describe(stanza)
	}
}

// describe tells a package from its siblings: by some words after its synopsis, and by a last paragraph.
func (t twin) describe(stanza *deb822.Paragraph) {
	synopsis, long, _ := strings.Cut(stanza.Get("Description"), "\n")
	words, paragraph, _ := strings.Cut(t.variant.stanza.Get("Description"), "\n")
	if synopsis == "" {
		return
	}
	if words == "" && paragraph == "" {
		paragraph = "This package is the " + t.variant.Name + " variant."
		if toolkit := t.flavour.Toolchain.Toolkit; toolkit != "" {
			paragraph += " It is built with " + toolkit.Title() + "."
		}
	}
	if long != "" && paragraph != "" {
		long += "\n\n"
	}
	synopsis += " (" + cmp.Or(words, t.variant.Name+" variant") + ")"
	stanza.Set("Description", strings.TrimRight(synopsis+"\n"+long+paragraph, "\n"))
}

func (t twin) editTests(tests *deb822.File) {
	for _, stanza := range tests.Paragraphs {
		t.editRelations(stanza, "Depends", t.followRenames)
	}
}

// set deletes a field that is given no value, and keeps the spelling of one that has the value already.
func set(stanza *deb822.Paragraph, field, value string) {
	if value == "" {
		stanza.Delete(field)
	} else if stanza.Get(field) != value {
		stanza.Set(field, value)
	}
}

// inContrib moves a section of main to contrib.
func inContrib(section string) string {
	if name := strings.TrimPrefix(section, "main/"); !strings.Contains(name, "/") {
		return "contrib/" + name
	}
	return section
}
