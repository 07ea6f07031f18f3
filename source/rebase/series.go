package rebase

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"unicode"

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
	// applied counts the patches that the tree held, and recorded those of them that .pc knew of.
	applied, recorded int
}

type oldPatch struct {
	quilt.Entry
	text    []byte
	patch   func() *patches.Patch
	changes []patches.Change
}

const tagSeriesFails = "series-does-not-apply"

// readOld reads the series of the tree in dir, as it was before the rebase.
func (n *session) readOld(ctx context.Context, dir string) error {
	s, err := openToRead(ctx, dir)
	if err != nil {
		return err
	}
	defer s.Close()
	if m := n.state.Merged; m != nil && m.Old != "" {
		if err := n.fetchTouched(ctx, s); err != nil {
			return err
		}
	}
	recorded := len(s.Applied())
	n.old, err = replay(s)
	if err != nil {
		return err
	}
	n.old.recorded = recorded
	return nil
}

// replay pops and pushes the whole series of a stack that was opened for reading.
func replay(s *quilt.Stack) (*oldSeries, error) {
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
			return replay(s)
		}
		refusal := finding.Errorf(tagSeriesFails, "the series must apply to the release that the tree has now")
		return nil, append(problems, refusal.Remedyf("mend it with gpudeb push and refresh"))
	} else if err != nil {
		return nil, err
	}
	old := &oldSeries{pristine: patches.MapTree{}, series: string(s.Series().Bytes()), applied: recorded}
	for _, pushed := range all {
		parsed := func() *patches.Patch { return pushed.Patch }
		old.add(oldPatch{pushed.Entry, pushed.Patch.Bytes(), parsed, pushed.Result.Changes})
	}
	return old, nil
}

func (o *oldSeries) add(p oldPatch) {
	o.patches = append(o.patches, p)
	for _, c := range p.changes {
		if _, seen := o.pristine[c.Name]; !seen {
			o.pristine[c.Name] = c.Old
		}
	}
}

func (p oldPatch) sharesFileWith(other oldPatch) bool {
	names := map[string]bool{}
	for _, c := range p.changes {
		names[c.Name] = true
	}
	return slices.ContainsFunc(other.changes, func(c patches.Change) bool { return names[c.Name] })
}

// format is how the patch is written anew: in Debian's usual form, with function names if it has them.
func (p oldPatch) format() quilt.Format {
	format := quilt.DebianFormat()
	format.Headings = slices.ContainsFunc(p.patch().Files, func(f *patches.File) bool {
		return slices.ContainsFunc(f.Hunks, func(h patches.Hunk) bool { return h.Section != "" })
	})
	return format
}

// lines yields each line of the hunks that has a letter: its mark, and its file's name and text as one key.
func (p oldPatch) lines() iter.Seq2[byte, string] {
	return func(yield func(byte, string) bool) {
		for _, f := range p.patch().Files {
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
