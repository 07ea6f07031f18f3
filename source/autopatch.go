package source

import (
	"context"
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
)

const autoPatchHeader = `Description: Changes to upstream's files that no other patch records
 This patch is generated from the edits in the source tree.
Forwarded: not-needed
---
`

// autoPatchName returns the patch in which dpkg-source's options ask for upstream edits to be recorded, or "".
func (p *Package) autoPatchName() string {
	switch switches := p.rules.switches; {
	case p.Format != FormatQuilt || p.Tree == "" || switches["abort-on-upstream-changes"] && !p.options.RecordEdits:
		return ""
	case switches["single-debian-patch"]:
		return "debian-changes"
	case switches["auto-commit"] || p.options.RecordEdits:
		return "debian-changes-" + p.Version
	}
	return ""
}

// recordEdits makes the automatic patch anew, in the packaging that is held in memory, if the tree has edits that no
// patch records. A package that Check will refuse for another reason is left as it is.
func (p *Package) recordEdits(ctx context.Context, name string) error {
	s, err := readSeries(p.files, archive.Debian)
	var found *checked
	if err == nil {
		found, err = p.checkWhole(ctx, s.members, touchedFiles(s.members))
	}
	if !finding.Is(err, finding.TagUnrecordedEdits) {
		_, failure := finding.Split(err)
		return failure
	}
	header, others := p.autoPatchHeader(), s.members
	if at := s.Index(name); at >= 0 {
		header, others = s.members[at].Header, slices.Delete(slices.Clone(others), at, at+1)
	}
	changes, err := p.editsBeyond(ctx, others, s.members, found.edited)
	if err != nil {
		return err
	}
	file := path.Join(PatchesDir, name)
	rendered, err := quilt.Render(&patches.Patch{Name: file, Header: header}, changes, quilt.DebianFormat())
	if err != nil {
		return err
	}
	s.Remove(name)
	delete(p.files, file)
	if !rendered.Empty {
		s.Insert(name, nil, "")
		p.files.Put(file, rendered.Text)
	}
	p.files.Put(s.File, s.Bytes())
	const message = "the source package records in %s the changes to %s"
	p.notes = append(p.notes, finding.Infof("edits-recorded", message, file, listed(found.edited)))
	p.notes = append(p.notes, found.notes...)
	p.editsRecorded = true
	return nil
}

func (p *Package) autoPatchHeader() []byte {
	for _, file := range []string{settingsDir + "/local-patch-header", settingsDir + "/patch-header"} {
		if text, _, _ := readSetting(p.root, file); text != "" {
			return []byte(plaintext.Terminated(text, "\n"))
		}
	}
	return []byte(autoPatchHeader)
}

// editsBeyond returns how the tree, with the whole series applied, differs from the origs with only some applied.
func (p *Package) editsBeyond(ctx context.Context, some, whole []*patch, edited []string) ([]patches.Change, error) {
	names := lists.Distinct(slices.Concat(touchedFiles(whole), edited))
	u, err := p.scanUpstream(ctx, names)
	if err != nil {
		return nil, err
	}
	before, err := applySeries(u.Blobs, p.files, some)
	if err != nil {
		return nil, err
	}
	after, err := p.withRestApplied(names, whole)
	if err != nil {
		return nil, err
	}
	var changes []patches.Change
	for _, name := range names {
		old, _ := before.Read(name)
		now, _ := after.Read(name)
		switch {
		case p.isIgnoredPath(name, false), name == ".", blobFingerprint(old) == blobFingerprint(now):
		case now == nil && !p.rules.switches["include-removal"]:
		case !isText(old) || !isText(now):
			return nil, finding.Errorf(finding.TagUnrecordedEdits, "no patch can record the change to %s", name).
				Remedyf("undo it, or list a binary file in %s", binariesFile)
		default:
			changes = append(changes, patches.Change{Name: name, Old: old, New: now})
		}
	}
	return changes, nil
}

func isText(blob *patches.Blob) bool {
	return blob == nil || blob.Mode.IsRegular() && !patches.IsBinary(blob.Data)
}

// withRestApplied returns the named files of the tree once the patches that it lacks are applied. As in dpkg-source,
// a tree that the next patch does not fit has them all.
func (p *Package) withRestApplied(names []string, members []*patch) (patches.Tree, error) {
	tree, err := p.readFiles(names)
	if err != nil {
		return nil, err
	}
	series := lists.Map(members, func(member *patch) *patches.Patch { return member.Patch })
	applied, _, err := quilt.CountApplied(patches.MapTree(tree), series)
	if err != nil {
		return nil, err
	}
	rest := members[applied:]
	if _, misfit := applySeries(patches.MapTree(tree), p.files, rest[:min(1, len(rest))]); misfit != nil {
		rest = nil
	}
	return applySeries(patches.MapTree(tree), p.files, rest)
}
