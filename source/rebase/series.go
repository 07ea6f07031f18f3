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

// readOld reads the packaging of a tree as it was before the rebase.
func readOld(s *quilt.Stack) (*oldSeries, error) {
	log, err := readChangelog(s)
	if err != nil {
		return nil, err
	}
	old, err := replay(s)
	if err != nil {
		return nil, err
	}
	old.series, old.log = string(s.Series().Bytes()), log
	return old, nil
}

// replay pops and pushes the whole series of a stack that was opened for reading.
func replay(s *quilt.Stack) (*oldSeries, error) {
	recorded := len(s.Applied())
	if err := popTo(s, 0); err != nil {
		return nil, err
	}
	old, failure := pushAll(s)
	if failure == nil || finding.From(failure) == nil {
		old.applied = recorded > 0
		return old, failure
	}
	// The tree may hold patches that .pc does not know of.
	if err := popTo(s, min(recorded, len(s.Applied()))); err != nil {
		return nil, err
	}
	adopted, err := s.Adopt()
	if err == nil && adopted > 0 {
		return replay(s)
	}
	refusal := finding.Errorf("series-does-not-apply", "the series must apply to the release that the tree has now")
	return nil, append(finding.From(failure), refusal.Remedyf("mend it with gpudeb push and refresh"))
}

func popTo(s *quilt.Stack, count int) error {
	for len(s.Applied()) > count {
		if _, err := s.Pop(quilt.PopOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func pushAll(s *quilt.Stack) (*oldSeries, error) {
	old := &oldSeries{pristine: patches.MapTree{}}
	if err := s.CheckPush(len(s.Unapplied())); err != nil {
		return old, err
	}
	for s.Next() != "" {
		pushed, err := s.Push(quilt.PushOptions{Fuzz: quilt.DefaultFuzz})
		if err != nil {
			return old, err
		}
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
