package control

import (
	"maps"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/suggest"
)

// Base is the name of the variant that debian/control describes.
const Base = "base"

// maxMistakes is how many are reported at once.
const maxMistakes = 50

// Variant is one flavour of a packaging: a stanza of debian/variants, or the base.
type Variant struct {
	Name    string
	Source  string // the name of its source package
	Profile string // the build profile that it turns on
	// Toolkit is the needs as they are written. Without any, the toolkit is recognised from the build dependencies.
	Toolkit      relation.List
	Targets      []string
	Architecture []string
	// Binaries names the packages that it ships, in the order of debian/control.
	Binaries []string

	stanza        *deb822.Paragraph
	coInstallable []string               // the stanzas whose package here shares no file with its siblings
	renames       map[string]deb822.Item // by the old name; the item's text is the new one
	ships         map[string]string      // from a stanza's name to the name that it is shipped under
}

// line is where debian/variants has the field, or else the variant; 0 if it has neither.
func (v *Variant) line(field string) int {
	if f := v.stanza.Field(field); f != nil {
		return f.Line
	}
	return v.stanza.Line()
}

// place puts findings at a field of the variant's stanza, if there is a stanza.
func (v *Variant) place(field string, findings ...finding.Finding) finding.List {
	if line := v.line(field); line > 0 {
		return finding.List(findings).At(variantsFile, line)
	}
	return findings
}

func (p *Packaging) profile(variant string) string { return "pkg." + p.Source + "." + variant }

func (p *Packaging) readVariants() error {
	p.Variants = []*Variant{{Name: Base, Source: p.Source, Profile: p.profile(Base), stanza: &deb822.Paragraph{}}}
	if p.files[variantsFile] == nil {
		return nil
	}
	file, err := p.files.paragraphs(variantsFile)
	if err != nil {
		return err
	}
	if len(file.Paragraphs) > limits.Choices {
		return limits.TooMany("variants", limits.Choices).At(variantsFile, 0)
	}
	r := variantsReader{Packaging: p, lines: map[string]int{}}
	for _, stanza := range file.Paragraphs {
		if v := r.variant(stanza); v.Name == Base {
			p.Variants[0] = v
		} else {
			p.Variants = append(p.Variants, v)
		}
	}
	slices.SortStableFunc(r.problems, func(a, b finding.Finding) int { return a.Line - b.Line })
	return r.problems.Err()
}

// variantsReader collects every mistake in debian/variants, so that one run shows them all.
type variantsReader struct {
	*Packaging
	lines    map[string]int // of each variant so far
	problems finding.List
}

func (r *variantsReader) report(line int, findings ...finding.Finding) {
	r.problems = append(r.problems, finding.List(findings).At(variantsFile, line)...)
}

func (r *variantsReader) variant(stanza *deb822.Paragraph) *Variant {
	v := &Variant{Name: stanza.Get("Variant"), Source: r.Source, stanza: stanza, renames: map[string]deb822.Item{}}
	v.Profile = r.profile(v.Name)
	fields := strings.Fields("Variant Source Toolkit Targets Rename Architecture Description Co-Installable")
	unknown := UnknownFields(variantsFile, stanza, fields)
	r.problems = append(r.problems, unknown[:min(len(unknown), max(0, maxMistakes-len(r.problems)))]...)
	if unknown == nil || v.Name != "" {
		r.checkName(v)
	}
	if field := stanza.Field("Source"); field != nil {
		v.Source = field.Value()
		r.report(field.Line, checkPackageName(v.Source, "", 0)...)
	} else if v.Name != Base {
		v.Source += "-" + v.Name
	}
	r.each(stanza.Field("Toolkit").Items(), func(item deb822.Item) finding.List {
		needs, problems := parseNeeds(item.Text, toolkitNames())
		v.Toolkit = append(v.Toolkit, needs...)
		return problems
	})
	r.report(v.line("Toolkit"), checkNeedCount(v.Toolkit)...)
	r.each(stanza.Field("Targets").Words(), func(word deb822.Item) finding.List {
		v.Targets = append(v.Targets, word.Text)
		return gpu.CheckTargetName(word.Text)
	})
	r.each(stanza.Field("Architecture").Words(), func(word deb822.Item) finding.List {
		v.Architecture = append(v.Architecture, word.Text)
		return checkArchitecture(word.Text)
	})
	r.each(stanza.Field("Rename").Items(), func(item deb822.Item) finding.List { return r.rename(v, item) })
	r.each(stanza.Field("Co-Installable").Words(), func(word deb822.Item) finding.List {
		for old, rename := range v.renames {
			if word.Text == rename.Text || word.Text == old {
				v.coInstallable = append(v.coInstallable, old)
				return nil
			}
		}
		return finding.List{finding.Errorf("unknown-package", "%.80s is not a package that this variant renames", word.Text).
			Remedyf("name packages from the Rename field")}
	})
	return v
}

// each reads the items of a field, and reports the mistakes in each at its line.
func (r *variantsReader) each(items []deb822.Item, read func(deb822.Item) finding.List) {
	for _, item := range items {
		if len(r.problems) < maxMistakes {
			r.report(item.Line, read(item)...)
		}
	}
}

// UnknownFields reports the fields of a stanza in one of gpudeb's own files that are neither known nor start with X-.
func UnknownFields(file string, stanza *deb822.Paragraph, known []string) (problems finding.List) {
	for _, field := range stanza.Fields {
		isKnown := slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, field.Name) })
		if !isKnown && !strings.HasPrefix(strings.ToUpper(field.Name), "X-") && len(problems) < maxMistakes {
			problems = append(problems, finding.Errorf("unknown-field", "unknown field %.80q", field.Name).
				At(file, field.Line).Remedyf("%s", suggest.Hint(field.Name, known)))
		}
	}
	return problems
}

func (r *variantsReader) checkName(v *Variant) {
	line := v.line("Variant")
	first, twice := r.lines[v.Name]
	switch {
	case v.Name == "":
		r.report(line, finding.Errorf("invalid-name", "the stanza has no Variant field to name it").
			Remedyf("add one, or remove the blank line above"))
	case !plaintext.IsName(v.Name):
		r.report(line, finding.Errorf("invalid-name", "%.80q is not a variant name", v.Name).
			Remedyf("%s", nameHint(v.Name)))
	case isDebhelperFile(v.Name) || slices.Contains(strings.Fields("patch diff mk cmake in sh source"), v.Name):
		r.report(line, finding.Errorf("invalid-name",
			"files in debian/ that end in .%s would be taken for this variant's", v.Name).Remedyf("choose another name"))
	case twice:
		r.report(line, finding.Errorf("duplicate-variant",
			"the variant %s already has a stanza, on line %d", v.Name, first))
	default:
		r.lines[v.Name] = line
	}
}

func (r *variantsReader) rename(v *Variant, item deb822.Item) finding.List {
	pair := strings.Fields(item.Text)
	if len(pair) != 2 {
		return finding.List{finding.Errorf("rename-syntax",
			"expected an old and a new package name, found %.80q", item.Text).Remedyf("write: Rename: OLD NEW, OLD NEW")}
	}
	old := pair[0]
	if first, twice := v.renames[old]; twice {
		return finding.List{finding.Errorf("rename-syntax", "%s is already renamed, to %s", old, first.Text)}
	}
	if r.byName[old] == nil {
		hint := suggest.Hint(old, slices.Sorted(maps.Keys(r.byName)))
		if r.byName[pair[1]] != nil {
			hint = "the old name comes first: " + pair[1] + " " + old
		}
		return finding.List{finding.Errorf("unknown-package", "debian/control has no package %.80s", old).
			Remedyf("%s", hint)}
	}
	item.Text = pair[1]
	v.renames[old] = item
	return checkPackageName(item.Text, "", 0)
}
