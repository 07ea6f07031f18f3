package source

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/quilt"
)

// patch is a member of the series.
type patch struct {
	*patches.Patch
	entry     quilt.Entry
	stored    *patches.Blob
	condition control.Condition
}

// series is the one that dpkg-source reads on a vendor's system.
type series struct {
	*quilt.Series
	members []*patch
}

// readSeries returns, with findings, the members that could be read.
func readSeries(files control.Files, vendor string) (series, error) {
	name := seriesFor(vendor, func(name string) bool { return files[name] != nil })
	for _, link := range []string{PatchesDir, name} {
		if _, err := files.Content(link); err != nil && files[link] != nil {
			return series{}, err
		}
	}
	list, err := quilt.ParseSeries(name, files.Follow(name).Content())
	if err != nil {
		return series{}, err
	}
	s := series{Series: list}
	var problems finding.List
	var held allowance
	seen := map[string]bool{}
	for _, entry := range list.Entries {
		if seen[path.Clean(entry.Name)] {
			problems = append(problems, finding.Errorf("duplicate-entry", "%s is listed twice", entry.Name).At(name, entry.Line))
			continue
		}
		seen[path.Clean(entry.Name)] = true
		member := &patch{entry: entry, stored: files.Follow(path.Join(PatchesDir, entry.Name))}
		if member.stored == nil || strings.Contains("/"+entry.Name, "/../") {
			problems = append(problems, finding.Errorf("missing-patch", "there is no patch %s in %s/", entry.Name, PatchesDir).
				At(name, entry.Line).Remedyf("restore it, or remove the line"))
			continue
		}
		err := member.parse(&held)
		switch {
		case err == nil:
			s.members = append(s.members, member)
		case finding.From(err) == nil, finding.Is(err, finding.TagTooLarge), finding.Is(err, finding.TagPatchTooLarge):
			return s, err
		}
		problems = append(problems, finding.From(err)...)
	}
	return s, problems.Err()
}

func (m *patch) parse(held *allowance) error {
	name := path.Join(PatchesDir, m.entry.Name)
	text, err := quilt.Decompress(name, m.stored.Data)
	if err != nil {
		return err
	}
	if err := held.add(name, int64(len(text))); err != nil {
		return err
	}
	m.Patch, err = patches.Parse(name, text)
	if err != nil {
		return err
	}
	header := dep3.Parse(m.Header)
	if err := header.CheckLength(name).Err(); err != nil {
		return err
	}
	m.condition, err = control.OnlyFor(name, header)
	return err
}

// selectPatches leaves the cell one plain series, without the patches whose Only-For is false.
func (p *Package) selectPatches(c *cell, spec Spec) error {
	s, err := readSeries(c.files, spec.Suite.Vendor)
	if p.Format != FormatQuilt { // the series is applied, if at all, by the package's rules, which know no conditions
		for _, member := range s.members {
			if line := member.condition.Line; line > 0 {
				return NeedsQuiltFormat(dep3.OnlyFor, p.Format).At(member.Name, line).
					Remedyf("change %s, or remove the field", formatFile)
			}
		}
		return nil
	}
	if err != nil {
		return err
	}
	for _, member := range s.members {
		if member.condition.Holds(spec.Flavour, spec.Suite.Vendor, spec.Suite.Number) {
			c.patches = append(c.patches, member)
			continue
		}
		c.leftOut = append(c.leftOut, member)
		s.Remove(member.entry.Name)
		delete(c.files, member.Name)
	}
	delete(c.files, vendorSeries(archive.Debian))
	delete(c.files, vendorSeries(archive.Ubuntu))
	text := plaintext.Terminated(plaintext.Clean(string(s.Bytes())), "\n")
	if text != "" || c.files[seriesFile] != nil {
		c.files.Put(seriesFile, []byte(text))
	}
	return nil
}

// UnusedPatches names the patches whose Only-For is false in every one of the cells.
func (p *Package) UnusedPatches(specs []Spec) finding.List {
	var unused []*patch
	used := map[string]bool{}
	for _, spec := range specs {
		c, err := p.render(spec)
		if err != nil {
			return nil //nolint:nilerr // Check reports it
		}
		for _, member := range c.patches {
			used[member.Name] = true
		}
		unused = append(unused, c.leftOut...)
	}
	var notes finding.List
	for _, m := range unused {
		if used[m.Name] {
			continue
		}
		used[m.Name] = true
		const message = "no cell of this plan needs the patch: it is only for %s"
		notes = append(notes, finding.Infof(finding.TagUnusedPatch, message, m.condition.Relations).
			At(m.Name, m.condition.Line).Remedyf("if no other suite or variant does: gpudeb delete -r %s", m.entry.Name))
	}
	return notes
}

// touchedFiles returns, sorted, every name that the patches may read or write.
func touchedFiles(series ...[]*patch) []string {
	var names []string
	for _, member := range slices.Concat(series...) {
		for _, file := range member.Files {
			oldName, newName := file.Names(1)
			for _, name := range []string{oldName, newName, file.Target(1), file.Target(member.entry.Strip)} {
				names = append(names, path.Clean(name))
			}
		}
	}
	return lists.Distinct(names)
}

// checkOptions refuses a patch that applies both with its options in the series, and without them as in dpkg-source.
func (m *patch) checkOptions(tree patches.Tree) error {
	if m.entry.Strip == 1 && !m.entry.Reverse || len(m.Files) == 0 {
		return nil
	}
	result, _ := patches.Apply(m.Patch, tree, patches.Options{Strip: m.entry.Strip, Reverse: m.entry.Reverse})
	if result == nil || !result.OK() {
		return nil
	}
	return finding.Errorf("dpkg-refuses-patch", "dpkg-source ignores the patch's options, and would change other lines").
		At(m.Name, 0).Remedyf("gpudeb push %s, and then: gpudeb refresh -p ab", m.entry.Name)
}

// patched is upstream with debian/ laid over it, as dpkg-source unpacks it, and then with patches applied.
type patched struct {
	patches.Overlay
	steps [][]patches.Change // what each patch changed
}

func applySeries(upstream patches.MapTree, packaging control.Files, members []*patch) (*patched, error) {
	base := patches.MapTree{}
	maps.Copy(base, upstream)
	maps.Copy(base, packaging)
	tree := &patched{Overlay: patches.Overlay{Base: base}}
	for _, member := range members {
		changes, err := Apply(member.Patch, tree)
		if problems := slices.Clone(finding.From(err)); len(problems) > 0 {
			last := &problems[len(problems)-1]
			last.Remedy = cmp.Or(last.Remedy,
				"builds allow no fuzz; to mend it: gpudeb push --merge "+member.entry.Name+", then gpudeb refresh")
			if strings.HasPrefix(member.entry.Name, adapt.PatchPrefix) {
				last.Remedy = "update the patch, or take it out of the series that the backport's Patches field names"
			}
			return nil, problems
		}
		if err != nil {
			return nil, err
		}
		if err := member.checkOptions(tree); err != nil {
			return nil, err
		}
		tree.Write(changes...)
		tree.steps = append(tree.steps, changes)
	}
	return tree, nil
}
