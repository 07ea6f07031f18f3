package rebase

import (
	"bytes"
	"iter"
	"slices"
	"unicode"

	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

// oldSeries is what the series does to the old release.
type oldSeries struct {
	patches  []oldPatch
	pristine patches.MapTree // the files that it touches, as upstream had them
	series   string          // the text of the series file
	log      *changelog.File
	applied  bool // the tree had patches applied
}

type oldPatch struct {
	quilt.Entry
	patch   *patches.Patch
	changes []patches.Change
}

// readOld reads the packaging of a tree as it was before the rebase, from a stack that was opened for reading.
func readOld(s *quilt.Stack) (*oldSeries, error) {
	log, err := source.ReadChangelog(s)
	if err != nil {
		return nil, err
	}
	recorded := len(s.Applied())
	if err := source.PopTo(s, 0); err != nil {
		return nil, err
	}
	all, err := source.PushAll(s)
	if problems := finding.From(err); problems != nil {
		// The tree may hold patches that .pc does not know of.
		if err := source.PopTo(s, recorded); err != nil {
			return nil, err
		}
		if adopted, _ := s.Adopt(); adopted > 0 {
			return readOld(s)
		}
		refusal := finding.Errorf("series-does-not-apply", "the series must apply to the release that the tree has now")
		return nil, append(problems, refusal.Remedyf("mend it with gpudeb push and refresh"))
	} else if err != nil {
		return nil, err
	}
	old := &oldSeries{pristine: patches.MapTree{}, series: string(s.Series().Bytes()), log: log, applied: recorded > 0}
	for _, pushed := range all {
		old.patches = append(old.patches, oldPatch{pushed.Entry, pushed.Patch, pushed.Result.Changes})
		for _, c := range pushed.Result.Changes {
			if _, seen := old.pristine[c.Name]; !seen {
				old.pristine[c.Name] = c.Old
			}
		}
	}
	return old, nil
}

// format is how the patch is written anew: in Debian's usual form, with function names if it has them.
func (p oldPatch) format() quilt.Format {
	format := quilt.DebianFormat()
	format.Headings = slices.ContainsFunc(p.patch.Files, func(f *patches.File) bool {
		return slices.ContainsFunc(f.Hunks, func(h patches.Hunk) bool { return h.Section != "" })
	})
	return format
}

// lines yields each line of the hunks that has a letter: its mark, and its file's name and text as one key.
func (p oldPatch) lines() iter.Seq2[byte, string] {
	return func(yield func(byte, string) bool) {
		for _, f := range p.patch.Files {
			name := f.Target(p.Strip)
			for _, h := range f.Hunks {
				for mark, text := range h.Lines() {
					if bytes.ContainsFunc(text, unicode.IsLetter) && !yield(mark, name+"\n"+string(text)) {
						return
					}
				}
			}
		}
	}
}
