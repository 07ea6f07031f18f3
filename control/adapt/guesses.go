package adapt

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/patches"
)

// PatchPrefix begins the names that the patches of a [File] get in the series.
const PatchPrefix = "backport/"

// Guesses is one stanza of a [File]. The nil Guesses has none.
type Guesses struct {
	// Package is NAME, NAME/SUITE, or the absolute path of a tree or a .dsc.
	Package string
	// Profiles are build profiles to turn on, and Targets the GPUs to compile for.
	Profiles, Targets []string

	file        string
	stanza      *deb822.Paragraph
	relax, drop []deb822.Item
	replace     []deb822.Item // each is two names
	require     relation.List
	patches     []*patches.Patch
}

// IsEmpty reports whether the stanza only names its package.
func (g *Guesses) IsEmpty() bool {
	return g == nil ||
		len(g.relax)+len(g.drop)+len(g.replace)+len(g.require)+len(g.patches)+len(g.Profiles)+len(g.Targets) == 0
}

// NoEffect is the warning about a field, or about one item of it, that changes nothing.
func (g *Guesses) NoEffect(field string, item deb822.Item, format string, args ...any) finding.Finding {
	message := strings.TrimSuffix(field+": "+item.Text, ": ") + " has no effect, since " + fmt.Sprintf(format, args...)
	return finding.Warnf(finding.TagGuessWithoutEffect, "%s", message).Remedyf("remove it").
		At(g.file, cmp.Or(item.Line, g.stanza.Field(field).Line))
}

// Guess makes the user's edits, but for the targets, which are no part of debian/. Call it before [Packaging.Certain],
// since the guesses are written for the packaging as it stands. hasSeries says that dpkg-source applies a series.
func (p *Packaging) Guess(g *Guesses, hasSeries bool) error {
	if g.IsEmpty() {
		return nil
	}
	for _, patch := range g.patches {
		if err := p.addPatch(g, patch, hasSeries); err != nil {
			return err
		}
	}
	for _, item := range g.replace {
		from, to, _ := strings.Cut(item.Text, " ")
		err := p.guessAt(g, FieldReplace, item, from, func(r relation.Relation) (relation.Relation, bool) {
			p.record(KindReplace, "Depend on %s in place of %s, as a guess", to, from)
			r.Name, r.Op, r.Version = to, "", ""
			return r, true
		})
		if err != nil {
			return err
		}
	}
	for _, item := range g.drop {
		err := p.guessAt(g, FieldDrop, item, item.Text, func(r relation.Relation) (relation.Relation, bool) {
			p.record(KindDrop, "Do without %s, as a guess", r.Name)
			return r, false
		})
		if err != nil {
			return err
		}
	}
	for _, item := range g.relax {
		if err := p.relax(g, item); err != nil {
			return err
		}
	}
	if len(g.Profiles) > 0 {
		p.record(KindProfiles, "Build with the profiles %s", strings.Join(g.Profiles, ", "))
	}
	return p.editControl(func(source *deb822.Paragraph, _ []*deb822.Paragraph) { p.require(g, source) })
}

// Requiring is the edit that adds a build dependency.
func Requiring(need relation.Alternatives) Adaptation {
	return Adaptation{KindRequire, "Build-depend on " + need.String()}
}

func (p *Packaging) require(g *Guesses, source *deb822.Paragraph) {
	const field = "Build-Depends"
	for _, need := range g.require {
		declared, _ := relation.Parse(source.Get(field))
		if slices.Contains(declared.Strings(), need.String()) {
			p.Warnings = append(p.Warnings, g.NoEffect(FieldRequire, deb822.Item{Text: need.String()}, "the packaging has it"))
			continue
		}
		source.AddItems(field, need.String())
		p.Adaptations = append(p.Adaptations, Requiring(need))
	}
}

// guessAt changes each dependency on a package, and warns if there is none.
func (p *Packaging) guessAt(
	g *Guesses, field string, item deb822.Item, name string, change func(relation.Relation) (relation.Relation, bool),
) error {
	var others []string
	found := false
	err := p.editNeeds(eachRelation(func(r relation.Relation) (relation.Relation, bool) {
		if r.Name != name {
			others = append(others, r.Name)
			return r, true
		}
		found = true
		return change(r)
	}))
	if !found {
		warning := g.NoEffect(field, item, "the packaging does not depend on %s", name)
		if nearest := suggest.Nearest(name, others); nearest != "" {
			warning.Remedy = "did you mean " + nearest + "?"
		}
		p.Warnings = append(p.Warnings, warning)
	}
	return err
}

func (p *Packaging) relax(g *Guesses, item deb822.Item) error {
	seen, unmet := false, false
	err := p.guessAt(g, FieldRelax, item, item.Text, func(r relation.Relation) (relation.Relation, bool) {
		if r.Op != "" {
			p.record(KindRelax, "Take any version of %s in place of %s, as a guess", r.Name, withoutRestrictions(r))
		}
		seen, unmet = true, unmet || r.Op != "" && !p.targetMeets(r)
		r.Op, r.Version = "", ""
		return r, true
	})
	if seen && !unmet {
		p.Warnings = append(p.Warnings, g.NoEffect(FieldRelax, item, "no bound on it excludes what %s has", p.suites.Name))
	}
	return err
}

// addPatch applies what a patch does to debian/ at once, and puts the rest of it at the end of the series.
func (p *Packaging) addPatch(g *Guesses, patch *patches.Patch, hasSeries bool) error {
	name := filepath.Base(patch.Name)
	inDebian, upstream := &patches.Patch{Name: patch.Name}, &patches.Patch{Header: patch.Header}
	for _, f := range patch.Files {
		switch target := path.Clean(f.Target(1)); {
		case target == "debian/changelog":
			return finding.Errorf("patch-changes-changelog", "gpudeb writes the backport's changelog entry itself").
				At(patch.Name, f.Line).Remedyf("take debian/changelog out of the patch")
		case strings.HasPrefix(target, "debian/"):
			inDebian.Files = append(inDebian.Files, f)
		case !hasSeries:
			return finding.Errorf("source-format", "only the format 3.0 (quilt) can take a patch to %s", target).
				At(patch.Name, f.Line).Remedyf("unpack the package, edit the file, and give the tree as the package")
		default:
			upstream.Files = append(upstream.Files, f)
		}
	}
	changed, err := p.patchDebian(inDebian)
	switch {
	case err != nil:
		return err
	case len(upstream.Files) > 0:
		p.appendToSeries(PatchPrefix+name, upstream.Bytes())
	case !changed:
		p.Warnings = append(p.Warnings, g.NoEffect(FieldPatches, deb822.Item{Text: name}, "the packaging has its changes"))
		return nil
	}
	p.record(KindPatch, "Apply the patch %s", name)
	return nil
}

func (p *Packaging) patchDebian(patch *patches.Patch) (changed bool, err error) {
	options := patches.Options{Strip: 1, RemoveEmpty: true}
	result, err := patches.Apply(patch, patches.MapTree(p.Files), options)
	if err != nil {
		return false, err
	}
	if !result.OK() {
		options.Reverse = true
		if back, _ := patches.Apply(patch, patches.MapTree(p.Files), options); back != nil && back.OK() {
			return false, nil
		}
		return false, result.Findings()
	}
	for _, change := range result.Changes {
		if !strings.HasPrefix(change.Name, "debian/") || change.New != nil && !change.New.Mode.IsRegular() {
			return false, finding.Errorf("unsafe-path", "the patch may not make %s", change.Name).At(patch.Name, 0)
		}
		p.Files[change.Name] = change.New
		if change.New == nil {
			delete(p.Files, change.Name)
		}
	}
	return len(result.Changes) > 0, nil
}

// appendToSeries adds a patch to the plain series and to each vendor's.
func (p *Packaging) appendToSeries(entry string, text []byte) {
	const dir = "debian/patches/"
	for p.Files[dir+entry] != nil {
		entry += "_"
	}
	p.Files.Put(dir+entry, text)
	extended := map[string]string{}
	for _, name := range []string{"series", archive.Debian + ".series", archive.Ubuntu + ".series"} {
		if name == "series" || p.Files[dir+name] != nil {
			extended[name] = plaintext.Terminated(string(p.Files.Follow(dir+name).Content()), "\n") + entry + "\n"
		}
	}
	for name, series := range extended { // only now, since one may be a link to another
		p.Files.Put(dir+name, []byte(series))
	}
}
