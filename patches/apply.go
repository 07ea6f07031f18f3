package patches

import (
	"bytes"
	"io/fs"
	"path"

	"github.com/gpudeb/gpudeb/finding"
)

// MergeStyle says what becomes of a hunk that does not fit.
type MergeStyle int

// The styles are those of GNU patch's --merge.
const (
	NoMerge      MergeStyle = iota // it is rejected
	MergeMarkers                   // it is merged, and a conflict shows the file's lines and the hunk's
	MergeDiff3                     // a conflict also shows the lines that the hunk expected
)

// Options are GNU patch's. The zero value is -p0 with no fuzz.
type Options struct {
	Strip          int // leading path components to remove
	Fuzz           int // context lines that may be ignored at each end of a hunk
	Reverse        bool
	RemoveEmpty    bool // -E: remove a file that ends up empty
	Binary         bool // keep the CRs of a patch whose name lines have them
	IgnoreSpace    bool // -l: any run of blanks matches any other
	UnifiedRejects bool // reject a context diff's hunks in unified form
	Merge          MergeStyle
	// Guess places every hunk where GNU patch would, even if it fits elsewhere too or is already
	// there. It is for reproducing what GNU patch has done.
	Guess bool
	// InPieces leaves each patched file in Change.Pieces, which share memory with the old file. That saves a copy for
	// a caller that only writes them out.
	InPieces bool
}

// Apply works out what p does to t, which it only reads. Hunks that fail are in the Result. The error
// is t's own, or a finding about a patch that cannot be tried at all.
//
// Unlike GNU patch it does not guess. A hunk that needs fuzz fails if it then fits several places, or
// if its result is already in the file. Where fuzz is allowed, a patch also fails if the result of each
// of its hunks stands at that hunk's own line, even though it would fit once more.
func Apply(p *Patch, t Tree, o Options) (*Result, error) {
	if err := checkApplicable(p); err != nil {
		return nil, err
	}
	a := applier{Options: o, patch: p, allPresent: o.Fuzz > 0 && !o.Guess}
	r, err := a.run(t)
	if err == nil && a.allPresent && r.OK() {
		a = applier{Options: o, patch: p, refuseAll: true}
		r, err = a.run(t)
	}
	if err != nil || r.OK() {
		return r, err
	}
	o.Reverse, o.Merge, o.InPieces = !o.Reverse, NoMerge, true
	back := applier{Options: o, patch: p, verdictOnly: true}
	reversed, err := back.run(t)
	r.reverses = err == nil && reversed.OK()
	return r, nil
}

func checkApplicable(p *Patch) error {
	if len(p.Files) == 0 && len(p.Header)+len(p.Trailer) > 0 {
		return finding.Errorf("no-diff", "the patch holds no unified, context or git diff").At(p.Name, 0)
	}
	for _, f := range p.Files {
		if f.Binary {
			return finding.Errorf("git-binary-patch", "%s: git binary diffs are not supported", f.Target(1)).At(p.Name, f.Line).
				Remedyf("ship the file itself, and list it in debian/source/include-binaries")
		}
	}
	return nil
}

// applier holds one pass over a patch.
type applier struct {
	Options
	patch *Patch
	tree  Overlay
	// earlier has each file that the current commit changed, as it was before: git's renames and
	// copies read from there.
	earlier map[string]*Blob

	verdictOnly bool // failures need no explaining
	refuseAll   bool // the patch is known to be there already
	allPresent  bool // so far, every hunk looks as if it had been applied before
	compared    int  // lines, to bound the search

	text indexedText // the file being patched
	hunk sides       // the hunk being placed
}

func (a *applier) run(t Tree) (*Result, error) {
	a.tree.Base, a.earlier = t, map[string]*Blob{}
	r := &Result{Files: make([]FileResult, len(a.patch.Files)), patch: a.patch, options: a.Options}
	for i, f := range a.patch.Files {
		if len(bytes.TrimSpace(f.Before)) > 0 {
			a.earlier = map[string]*Blob{}
		}
		r.Files[i] = FileResult{File: f, Hunks: make([]HunkResult, len(f.Hunks))}
		if a.Reverse {
			f = f.Reversed()
		}
		if err := a.applyFile(f, &r.Files[i]); err != nil {
			return nil, err
		}
		if a.compared > MaxComparisons {
			const message = "gave up looking for the hunks of %s after %d line comparisons"
			return nil, finding.Errorf("patch-too-costly", message, r.Files[i].Name, MaxComparisons).
				At(a.patch.Name, f.Line).Remedyf("make the patch again from this version of the file")
		}
	}
	r.Changes = a.tree.Changes
	if !a.InPieces {
		for i := range r.Changes {
			r.Changes[i].join()
		}
	}
	return r, nil
}

func (a *applier) applyFile(f *File, r *FileResult) error {
	source, err := a.choose(f, r)
	if err != nil {
		return err
	}
	s := splicer{applier: a, file: f, result: r}
	if r.Problem != NoProblem {
		s.skipHunks()
		return nil
	}
	if err := CheckLines(r.Name, source.Content()); err != nil && len(f.Hunks) > 0 {
		return err
	}
	s.applyHunks(source.Content())
	c := Change{Name: r.Name, Old: source, New: &Blob{Mode: newMode(f, source)}, Pieces: s.out}
	switch {
	case s.out == nil && (f.Deletes || a.RemoveEmpty || r.symlink || source == nil && !r.OK()):
		c.New = nil
	case f.Deletes && (a.Merge == NoMerge || r.OK()):
		r.Problem = NotDeleted
	case r.surprise == createsExisting && len(f.Hunks) == 0:
		r.Problem = Exists
	}
	if len(f.Hunks) == 0 && r.surprise == deletesMissing {
		r.Problem = Missing
		return nil
	}
	if r.From == "" || r.alreadyRenamed {
		a.write(f, c)
		return nil
	}
	c.Old, err = a.tree.Read(path.Clean(r.Name))
	a.write(f, c)
	if _, rewritten := a.earlier[path.Clean(r.From)]; f.Rename && !rewritten {
		a.write(f, Change{Name: r.From, Old: source})
	}
	return err
}

func (a *applier) write(f *File, c Change) {
	c.Name = path.Clean(c.Name)
	a.tree.Write(c)
	if _, known := a.earlier[c.Name]; f.Git && !known {
		a.earlier[c.Name] = c.Old
	}
}

func newMode(f *File, source *Blob) fs.FileMode {
	switch {
	case f.NewMode != 0 && (f.NewMode != f.OldMode || source == nil):
		return f.NewMode
	case source != nil:
		return source.Mode
	}
	return 0o644
}
