package adapt

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// The fields that hold relations. In a test's stanza, only Depends does.
var (
	buildDepends = []string{"Build-Depends", "Build-Depends-Arch", "Build-Depends-Indep"}
	needed       = append([]string{"Pre-Depends", "Depends"}, buildDepends...)
	displaced    = []string{"Breaks", "Conflicts", "Replaces"}
)

// editFile lets edit change the stanzas of a file in debian/, if there is such a file. The error is a finding.
func (p *Packaging) editFile(name string, edit func(stanzas []*deb822.Paragraph)) error {
	blob := p.Files.Follow(name)
	if blob == nil {
		return nil
	}
	text := plaintext.Clean(string(blob.Data))
	file, err := deb822.Parse(name, []byte(text))
	if err != nil || len(file.Paragraphs) == 0 {
		return err
	}
	edit(file.Paragraphs)
	if edited := file.Bytes(); string(edited) != text {
		p.Files.Put(name, edited)
	}
	return nil
}

// editControl is editFile for debian/control.
func (p *Packaging) editControl(edit func(source *deb822.Paragraph, binaries []*deb822.Paragraph)) error {
	return p.editFile(controlFile, func(stanzas []*deb822.Paragraph) { edit(stanzas[0], stanzas[1:]) })
}

// editNeeds calls editItems on all that the build, the binaries and the tests depend on. edit does not see the items
// that name the source's own binaries.
func (p *Packaging) editNeeds(edit func(relation.Alternatives) relation.List) error {
	own := map[string]bool{}
	editAll := func(stanzas []*deb822.Paragraph) {
		for _, stanza := range stanzas {
			own[stanza.Get("Package")] = true
		}
		for _, stanza := range stanzas {
			editItems(stanza, needed, func(item relation.Alternatives) relation.List {
				if stanza.Get("Source") == "" && slices.ContainsFunc(item, func(r relation.Relation) bool { return own[r.Name] }) {
					return relation.List{item}
				}
				return edit(item)
			})
		}
	}
	if err := p.editFile(controlFile, editAll); err != nil {
		return err
	}
	_ = p.editFile(testsFile, editAll) // a mistake there stops no build, and autopkgtest reports it
	return nil
}

// editItems replaces each item of the fields by those that edit returns. It keeps the layout of the other items,
// and adds none that the field has already.
func editItems(stanza *deb822.Paragraph, fields []string, edit func(relation.Alternatives) relation.List) {
	for _, field := range fields {
		present := map[string]bool{}
		for _, item := range stanza.Field(field).Items() {
			present[item.Text] = true
		}
		stanza.EditItems(field, func(item deb822.Item) string {
			list, err := relation.Parse(item.Text)
			if err != nil || len(list) != 1 {
				return item.Text
			}
			before, edited := list.String(), edit(list[0])
			if edited.String() == before {
				return item.Text
			}
			fresh := slices.DeleteFunc(edited.Strings(), func(text string) bool { return present[text] })
			for _, text := range fresh {
				present[text] = true
			}
			return strings.Join(fresh, ", ")
		})
	}
}

// eachRelation makes an edit of items out of one that changes a relation, or drops it by returning false.
func eachRelation(
	change func(relation.Relation) (relation.Relation, bool),
) func(relation.Alternatives) relation.List {
	return func(item relation.Alternatives) relation.List { return relation.List{item}.Map(change) }
}

// remove takes the relations that match out of the fields, and returns them.
func remove(stanza *deb822.Paragraph, fields []string, match func(relation.Relation) bool) (gone []relation.Relation) {
	editItems(stanza, fields, eachRelation(func(r relation.Relation) (relation.Relation, bool) {
		if match(r) {
			gone = append(gone, r)
			return r, false
		}
		return r, true
	}))
	return gone
}

func named(name string) func(relation.Relation) bool {
	return func(r relation.Relation) bool { return r.Name == name }
}

// fielder is a stanza of debian/control or of an index.
type fielder interface{ Get(field string) string }

func relationsIn(stanza fielder, fields ...string) (all []relation.Relation) {
	for _, field := range fields {
		list, _ := relation.Parse(stanza.Get(field))
		all = append(all, list.Relations()...)
	}
	return all
}

// editRules replaces the matches of a pattern in debian/rules, and reports whether there were any.
func (p *Packaging) editRules(pattern, replacement string) bool {
	rules := p.Files.Follow(rulesFile).Content()
	edited := regexp.MustCompile(pattern).ReplaceAll(rules, []byte(replacement))
	if bytes.Equal(edited, rules) {
		return false
	}
	p.Files.Put(rulesFile, edited)
	return true
}

// withoutRestrictions is a relation as a message shows it.
func withoutRestrictions(r relation.Relation) relation.Relation {
	return relation.Relation{Name: r.Name, Op: r.Op, Version: r.Version}
}
