package source

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/quilt"
)

const patchesDir = PatchesDir + "/"

// patch is a member of the series.
type patch struct {
	*patches.Patch
	entry     string
	condition control.Condition
}

// seriesFileFor returns the series that dpkg-source reads on a vendor's system.
func seriesFileFor(files control.Files, vendor string) string {
	if name := patchesDir + vendor + ".series"; files[name] != nil {
		return name
	}
	return seriesFile
}

// readSeries returns a vendor's series and its patches. With an error it returns those that could be read.
func (p *Package) readSeries(files control.Files, vendor string) (*quilt.Series, []*patch, error) {
	name := seriesFileFor(files, vendor)
	for _, link := range []string{path.Dir(name), name} {
		if _, err := files.Content(link); err != nil && files[link] != nil {
			return nil, nil, err
		}
	}
	series, err := quilt.ParseSeries(name, files.Follow(name).Content())
	if err != nil {
		return nil, nil, err
	}
	var members []*patch
	var problems finding.List
	for _, entry := range series.Entries {
		blob := files.Follow(path.Join(patchesDir, entry.Name))
		if blob == nil || !filepath.IsLocal(entry.Name) {
			problems = append(problems, finding.Errorf("missing-patch", "there is no patch %s in %s", entry.Name, patchesDir).At(name, entry.Line).
				Remedyf("restore it, or remove the line"))
			continue
		}
		member, err := p.parsed.Get(fmt.Sprintf("%p %s", blob, entry.Name), func() (*patch, error) { return p.parsePatch(entry.Name, blob.Data) })
		if err == nil {
			members = append(members, member)
		} else if problems = append(problems, finding.From(err)...); finding.From(err) == nil {
			return nil, nil, err
		}
	}
	return series, members, problems.Err()
}

func (p *Package) parsePatch(entry string, stored []byte) (*patch, error) {
	name := path.Join(patchesDir, entry)
	data, err := p.unpacked.Text(name, stored)
	if err != nil {
		return nil, err
	}
	member := &patch{entry: entry}
	if member.Patch, err = patches.Parse(name, data); err != nil {
		return nil, err
	}
	header := dep3.Parse(member.Header)
	if err := header.CheckLength(name).Err(); err != nil {
		return nil, err
	}
	member.condition, err = control.OnlyFor(name, header)
	return member, err
}

// selectPatches leaves the cell one plain series, without the patches whose Only-For is false.
func (p *Package) selectPatches(c *cell) error {
	series, members, err := p.readSeries(c.files, c.Suite.Vendor)
	if err != nil {
		return err
	}
	for _, member := range members {
		if member.condition.Holds(c.Flavour, c.Suite.Vendor, c.Suite.Number) {
			c.patches = append(c.patches, member)
			continue
		}
		c.leftOut = append(c.leftOut, member)
		series.Remove(member.entry)
		delete(c.files, member.Name)
	}
	for _, vendor := range []string{archive.Debian, archive.Ubuntu} {
		delete(c.files, patchesDir+vendor+".series")
	}
	if text := plaintext.Terminated(plaintext.Clean(string(series.Bytes())), "\n"); text != "" || c.files[seriesFile] != nil {
		c.files.Put(seriesFile, []byte(text))
	}
	return nil
}

// refuseConditions stops a package whose series is applied, if at all, by its own rules, where Only-For would have no effect.
func (p *Package) refuseConditions(c *cell) error {
	_, members, _ := p.readSeries(c.files, c.Suite.Vendor)
	for _, member := range members {
		if line := member.condition.Line; line > 0 {
			return finding.Errorf("source-format", "Only-For needs the source format %s, and this package is %s", FormatQuilt, p.Format).
				At(member.Name, line).Remedyf("change %s, or remove the field", formatFile)
		}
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
	for _, member := range unused {
		if !used[member.Name] {
			used[member.Name] = true
			notes = append(notes, finding.Infof(finding.TagUnusedPatch, "no cell of this plan needs the patch: it is only for %s", member.condition.Relations).
				At(member.Name, member.condition.Line).Remedyf("if no other suite or variant does: gpudeb delete -r %s", member.entry))
		}
	}
	return notes
}

// touchedFiles returns, sorted, every name that the patches may read or write.
func touchedFiles(lists ...[]*patch) []string {
	var names []string
	for _, member := range slices.Concat(lists...) {
		for _, file := range member.Files {
			oldName, newName := file.Names(1)
			_, indexName, _ := strings.Cut(file.IndexName, "/")
			for _, name := range []string{oldName, newName, indexName, file.Target(1)} {
				names = append(names, path.Clean(name))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
