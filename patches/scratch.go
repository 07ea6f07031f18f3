package patches

import "github.com/gpudeb/gpudeb/internal/slab"

// Scratch patches one file after another in the same memory, for a caller that only looks at the results.
type Scratch struct {
	text indexedText
	hunk sides
	out  []byte
}

// NewScratch returns one with room for files of the given size. Larger ones get memory of their own.
func NewScratch(size int) *Scratch { return &Scratch{out: make([]byte, size)} }

// Apply returns what diffs make of the named file, which lasts until the next call. It reports false
// unless they apply whole, and to that file alone.
func (s *Scratch) Apply(diffs []*File, name string, source *Blob, o Options) (patched *Blob, ok bool) {
	p := &Patch{Files: diffs}
	if checkApplicable(p) != nil {
		return nil, false
	}
	o.Memory = slab.Of(s.out)
	a := applier{Options: o, patch: p, verdictOnly: true, text: s.text, hunk: s.hunk}
	r, err := a.run(MapTree{name: source})
	s.text, s.hunk = a.text, a.hunk
	switch {
	case err != nil || !r.OK() || len(r.Changes) > 1:
		return nil, false
	case len(r.Changes) == 0:
		return source, true
	}
	return r.Changes[0].New, r.Changes[0].Name == name
}
