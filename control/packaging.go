// Package control turns one packaging into its variants: which binaries each ships, which of a repository's packages
// its toolkit needs, and the debian/ files of its self-contained source package.
package control

import (
	"errors"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/suggest"
)

// Packaging is a debian/ directory that has been read and found consistent.
type Packaging struct {
	// Source is the name in debian/control.
	Source string
	// Variants has base first, unless debian/control leaves it no binary.
	Variants []*Variant
	// Warnings is what deserves attention but stops nothing.
	Warnings finding.List

	files     Files
	control   *deb822.File
	binaries  []*binary
	byName    map[string]*binary
	inherited *gpu.Toolchain // of a packaging that gpudeb generated
}

// binary is a binary package's stanza in debian/control.
type binary struct {
	name               string
	archs              []string
	profiles           relation.Formula
	line, profilesLine int
}

// Read reads debian/control and debian/variants, and checks them against each other and debian/rules.
// The error holds a finding for each mistake.
func Read(files Files) (*Packaging, error) {
	p := &Packaging{files: files, byName: map[string]*binary{}}
	for _, step := range []func() error{
		files.checkSizes, p.readControl, p.readVariants, p.readInherited, p.assignBinaries, p.checkRules,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if files[variantsFile] != nil {
		p.Warnings = slices.Concat(p.misspelledProfiles(), p.unusedOverrides(), p.leftOutInRules())
	}
	return p, nil
}

// Variant returns the variant with the given name. The error suggests the nearest one.
func (p *Packaging) Variant(name string) (*Variant, error) {
	if at := slices.Index(p.variantNames(), name); at >= 0 {
		return p.Variants[at], nil
	}
	return nil, errors.New(p.Source + " has no variant " + name + "; " + suggest.Hint(name, p.variantNames()))
}

func (p *Packaging) variantNames() []string {
	return lists.Map(p.Variants, func(v *Variant) string { return v.Name })
}

func (p *Packaging) readControl() (err error) {
	p.control, err = p.files.paragraphs(controlFile)
	if err != nil {
		return err
	}
	if len(p.control.Paragraphs) < 2 || p.control.Paragraphs[0].Get("Source") == "" {
		return controlMistake(1, "expected a stanza with a Source field, then one for each binary package")
	}
	source := p.control.Paragraphs[0].Field("Source")
	p.Source = source.Value()
	problems := checkPackageName(p.Source, controlFile, source.Line)
	for _, stanza := range p.control.Paragraphs[1:] {
		problems = append(problems, p.readBinary(stanza)...)
	}
	// Later steps need not expect a mistake, but for an item that dpkg-gencontrol has yet to fill in.
	p.eachRelation(func(field string, item deb822.Item, _ relation.List, err error) {
		if err != nil && !strings.Contains(item.Text, "${") {
			problems = append(problems, controlMistake(item.Line, "%s: %v", field, err)...)
		}
	})
	return problems.Err()
}

func (p *Packaging) readBinary(stanza *deb822.Paragraph) finding.List {
	b := &binary{name: stanza.Get("Package"), archs: strings.Fields(stanza.Get("Architecture")), line: stanza.Line()}
	if b.name == "" || len(b.archs) == 0 {
		return controlMistake(b.line, "a binary package's stanza needs Package and Architecture")
	}
	if first := p.byName[b.name]; first != nil {
		return controlMistake(b.line, "%s already has a stanza, on line %d", b.name, first.line)
	}
	p.binaries, p.byName[b.name] = append(p.binaries, b), b
	if field := stanza.Field("Build-Profiles"); field != nil {
		profiles, err := relation.ParseFormula(field.Value())
		if err != nil {
			return controlMistake(field.Line, "Build-Profiles: %v", err)
		}
		b.profiles, b.profilesLine = profiles, field.Line
	}
	return checkPackageName(b.name, controlFile, b.line)
}

func controlMistake(line int, format string, args ...any) finding.List {
	return finding.List{finding.Errorf("control-syntax", format, args...).At(controlFile, line)}
}

// eachRelation parses the items of every field that holds relations.
func (p *Packaging) eachRelation(visit func(field string, item deb822.Item, list relation.List, err error)) {
	for _, stanza := range p.control.Paragraphs {
		for _, field := range relationFields {
			for _, item := range stanza.Field(field).Items() {
				list, err := relation.Parse(item.Text)
				visit(field, item, list, err)
			}
		}
	}
}

func checkPackageName(name, file string, line int) finding.List {
	if plaintext.IsPackageName(name) {
		return nil
	}
	return finding.List{finding.Errorf("invalid-name", "%.80q is not a package name", name).At(file, line).
		Remedyf("%s", nameHint(name))}
}

func nameHint(text string) string {
	repaired := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(text))
	if repaired != text && plaintext.IsName(repaired) {
		return "did you mean " + repaired + "?"
	}
	return "use lower-case letters, digits and + - . and begin with a letter or digit"
}

// paragraphs parses a deb822 file, without what dpkg would trip over.
func (f Files) paragraphs(name string) (*deb822.File, error) {
	data, err := f.Content(name)
	if err != nil {
		return nil, err
	}
	return deb822.Parse(name, []byte(plaintext.Clean(string(data))))
}

// edit lets change rewrite a deb822 file.
func (f Files) edit(name string, change func(*deb822.File)) error {
	file, err := f.paragraphs(name)
	if err == nil {
		change(file)
		f.Put(name, file.Bytes())
	}
	return err
}

// The fields that hold relations.
var (
	buildFields    = slices.Concat(threeForms("Build-Depends"), threeForms("Build-Conflicts"))
	positiveFields = []string{"Pre-Depends", "Depends", "Recommends", "Suggests", "Enhances"}
	negativeFields = []string{"Conflicts", "Breaks", "Replaces"}
	relationFields = slices.Concat(buildFields, positiveFields, negativeFields, []string{"Provides"})
)

func threeForms(field string) []string { return []string{field, field + "-Arch", field + "-Indep"} }
