// Package blame works out which applied patch wrote each line, and which patches build on which.
package blame

import (
	"slices"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
)

// Upstream is the Patch of a line that no patch has written.
const Upstream = -1

// Annotation is a file with the origin of each line.
type Annotation struct {
	// Patches are those that track the file, in order.
	Patches []string
	Lines   []Line
}

// Line is a line of a file, with its newline.
type Line struct {
	Text []byte
	// Patch indexes Annotation.Patches, or is Upstream.
	Patch int
}

// Annotate returns a file as the applied patch last leaves it.
func Annotate(s *quilt.Stack, file, last string) (*Annotation, error) {
	a := &Annotation{}
	count := slices.Index(s.Applied(), last) + 1
	var owners ownership
	for _, patch := range s.Applied()[:count] {
		if !s.Tracks(patch, file) {
			continue
		}
		if _, err := owners.advance(s, patch, file, len(a.Patches), 0); err != nil {
			return nil, err
		}
		a.Patches = append(a.Patches, patch)
	}
	blob, err := s.At(count).Read(file)
	for i, text := range patches.SplitLines(blob.Content()) {
		line := Line{text, Upstream}
		if i < len(owners) {
			line.Patch = owners[i]
		}
		a.Lines = append(a.Lines, line)
	}
	return a, err
}

// ownership has, for each line of a file, the last patch that changed it or a line within some context of it.
type ownership []int

// advance moves on to the file as a patch leaves it, and returns the earlier owners of the lines that it touches.
func (o *ownership) advance(s *quilt.Stack, patch, file string, id, context int) (touched []int, err error) {
	before, err := s.Before(patch, file)
	if err != nil {
		return nil, err
	}
	after, err := s.After(patch, file)
	if err != nil {
		return nil, err
	}
	oldLines := patches.SplitLines(before.Content())
	old := append(*o, slices.Repeat([]int{Upstream}, max(0, len(oldLines)-len(*o)))...)
	edits := patches.Edits(oldLines, patches.SplitLines(after.Content()))
	var next ownership
	at := 0
	for _, e := range edits {
		touched = append(touched, around(old, e.Old, e.OldEnd, context)...)
		next = append(append(next, old[at:e.Old]...), make([]int, e.NewEnd-e.New)...)
		at = e.OldEnd
	}
	next = append(next, old[at:len(oldLines)]...)
	for _, e := range edits {
		near := around(next, e.New, e.NewEnd, context)
		for i := range near {
			near[i] = id
		}
	}
	*o = next
	return lists.Without(lists.Distinct(touched), func(owner int) bool { return owner == Upstream }), nil
}

func around(owners []int, start, end, context int) []int {
	context = min(context, len(owners))
	return owners[max(0, start-context):min(len(owners), end+context)]
}
