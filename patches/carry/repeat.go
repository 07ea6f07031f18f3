package carry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/patches"
)

// Repeats reports whether tree already has a patch that applied to it all the same, as one does whose added lines
// leave its context whole. applied is the result of applying it, and how has the options for that.
func Repeats(p *patches.Patch, how patches.Options, applied *patches.Result, tree patches.Tree) bool {
	changes := lists.Without(applied.Changes, func(c patches.Change) bool { return c.Old.Equal(c.New) })
	grows := func(c patches.Change) bool { return len(c.New.Content()) > len(c.Old.Content()) }
	beyondLines := func(c patches.Change) bool {
		return c.Old == nil || c.New == nil || c.Old.IsExecutable() != c.New.IsExecutable()
	}
	if len(changes) == 0 {
		return true
	}
	if !slices.ContainsFunc(changes, grows) || slices.ContainsFunc(changes, beyondLines) || startsFromHashes(applied) {
		return false
	}
	how.Reverse = !how.Reverse
	reversed, err := patches.Apply(p, tree, how)
	return err == nil && reversed.OK() && (reversed.Exact() || !applied.Exact())
}

// startsFromHashes reports whether the index lines say that the files are the very ones that the diff was made from.
func startsFromHashes(applied *patches.Result) bool {
	old := map[string]*patches.Blob{}
	for _, c := range applied.Changes {
		old[c.Name] = c.Old
	}
	return !slices.ContainsFunc(applied.Files, func(r patches.FileResult) bool {
		blob := old[cmp.Or(r.From, r.Name)]
		return blob != nil && (r.File.OldHash == "" || !strings.HasPrefix(patches.BlobHash(blob.Data), r.File.OldHash))
	})
}
