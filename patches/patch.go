// Package patches reads, applies, writes and merges patches in memory. It never touches a file system.
//
// [Parse] reads unified, context and git diffs without losing a byte. [Apply] places hunks as GNU patch
// does with --force, except that it refuses to guess. [Diff] prints what GNU diff would, and [Merge3]
// merges as git merge-file --diff3 does.
package patches

import (
	"bytes"
	"io/fs"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Patch is one patch file. Its byte slices share the memory that was parsed.
type Patch struct {
	Name     string       // what messages call it
	Header   []byte       // the text before the first diff
	Files    []*File      // in the order written; one path may occur twice
	Trailer  []byte       // the text after the last diff
	Warnings finding.List // parts that look like changes but are not applied, and the like
}

// File is the diff of one file.
type File struct {
	Before []byte // prose since the previous diff
	Head   []byte // the Index, diff, git and name lines
	Text   []byte // the hunks as written
	Line   int    // of the first line of Head

	OldName, NewName, IndexName string      // unquoted but not stripped; empty for /dev/null
	OldMode, NewMode            fs.FileMode // zero unless a git header gives them
	OldHash, NewHash            string      // of git's index line

	Context bool // a context diff; Hunks holds it in unified form
	Git     bool // it has a "diff --git" line
	Quoted  bool // a name is written in C quotes
	CRLF    bool // the name lines end in CR, so every CR at a line's end is taken for damage
	Binary  bool // a "GIT binary patch", which cannot be applied
	Creates bool
	Deletes bool
	Rename  bool
	Copy    bool

	Hunks []Hunk

	oldStamp, newStamp []byte // what follows each name
}

// Bytes returns the patch's text: the parsed input, unless a field was changed.
func (p *Patch) Bytes() []byte {
	parts := [][]byte{p.Header}
	for _, f := range p.Files {
		parts = append(parts, f.Before, f.Head, f.Text)
	}
	return bytes.Join(append(parts, p.Trailer), nil)
}

// Names returns both names without their first strip components. A name is empty if it is
// /dev/null or has too few components.
func (f *File) Names(strip int) (oldName, newName string) {
	return stripName(f.OldName, strip), stripName(f.NewName, strip)
}

// Target returns the path that the diff most likely changes. [Apply] also looks at which paths exist.
func (f *File) Target(strip int) string {
	if f.Rename || f.Copy {
		return stripName(f.NewName, strip)
	}
	return shortestName(f.candidates(strip))
}

// candidates lists the paths that the diff may mean. The Index line counts only when it stands alone.
func (f *File) candidates(strip int) []string {
	oldName, newName := f.Names(strip)
	if oldName == "" && newName == "" {
		oldName = stripName(f.IndexName, strip)
	}
	return slices.DeleteFunc(slices.Compact([]string{oldName, newName}), func(name string) bool { return name == "" })
}

// Reversed returns a parsed diff with its two sides swapped. Its Head and Text are still as written.
func (f *File) Reversed() *File {
	r := *f
	r.OldName, r.NewName = f.NewName, f.OldName
	r.OldMode, r.NewMode = f.NewMode, f.OldMode
	r.OldHash, r.NewHash = f.NewHash, f.OldHash
	r.oldStamp, r.newStamp = f.newStamp, f.oldStamp
	r.Creates, r.Deletes = f.Deletes, f.Creates
	r.Hunks = lists.Map(f.Hunks, Hunk.reversed)
	return &r
}
