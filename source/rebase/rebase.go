// Package rebase moves a Debian source tree to a new upstream release, and carries its series along.
//
// A rebase goes in steps, each of which is one all-or-nothing commit, so that one that is killed can be
// continued or aborted:
//
//  1. Record what is to be done in [source.RebaseDir], and unpack the new release there.
//  2. Move the old tree there too, with a copy of debian/, and the new release into its place.
//  3. Move the files that are in neither release back into the tree.
//  4. Carry patches until one needs a person, or all are done. The old tree supplies what each patch did.
//  5. With the last patch, write the changelog, and rescue what of the old tree is not as upstream published it.
//
// In a git repository that has merged the new release, steps 1 to 3 only make the old tree; see merged.go.
//
// A long series may stop dozens of times, and each stop ends a process. So the first stop stores all that is known of
// the series and of the releases, and a later step reads only the files of the patches that it judges.
package rebase

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

// Verdict is what the new release means for a patch.
type Verdict string

// LikelyUpstream and Conflict wait for a person.
const (
	Unchanged      Verdict = "unchanged"       // it applies as it is
	Refreshed      Verdict = "refreshed"       // only its line numbers or its form change
	Merged         Verdict = "merged"          // its changes are the same, in code that is not
	Upstream       Verdict = "upstream"        // the release is proven to have it, so it is dropped
	LikelyUpstream Verdict = "likely-upstream" // the release seems to have it
	Conflict       Verdict = "conflict"
)

// NeedsPerson reports whether a rebase stops at this verdict.
func (v Verdict) NeedsPerson() bool { return v == LikelyUpstream || v == Conflict }

// Choice is what a person did with a patch that needed one.
type Choice string

// A patch that is left with no changes counts as Dropped.
const (
	Kept    Choice = "kept"
	Dropped Choice = "dropped"
)

// Outcome is the verdict on one patch.
type Outcome struct {
	Name    string   `json:"name"`
	Verdict Verdict  `json:"verdict"`
	Reason  string   `json:"reason"`
	Missing []string `json:"missing,omitempty"` // for LikelyUpstream: its lines that the release lacks
	Choice  Choice   `json:"choice,omitempty"`
}

// Waits reports whether the patch still needs a person.
func (o Outcome) Waits() bool { return o.Verdict.NeedsPerson() && o.Choice == "" }

func (o Outcome) dropped() bool { return o.Verdict == Upstream || o.Choice == Dropped }

// Report says how far a rebase has come.
type Report struct {
	Patches []Outcome `json:"patches"` // all that have a verdict, in the order of the series
	// Waiting names the patch at which the rebase has stopped, and Marked its files with conflict markers.
	Waiting string   `json:"waiting,omitempty"`
	Marked  []string `json:"marked,omitempty"`
	// Version is that of the new changelog entry, and OldTree where the old debian/ and any edited files are kept.
	Version string `json:"version,omitempty"`
	OldTree string `json:"old_tree,omitempty"`
	// Commits has the subjects of the commits that Options.Commit made.
	Commits  []string     `json:"commits,omitempty"`
	Findings finding.List `json:"findings"`
	// Tarball is the release, if it was given as one and is not yet where a build looks for its orig tarball.
	Tarball string `json:"-"`
	// Earlier counts the Patches that were settled before this call.
	Earlier int `json:"-"`
}

// Options configure a rebase. Only [Start] and [DryRun] use the first three.
type Options struct {
	Upstream string // a tarball or a directory, or "" for the release that the git branch merged last
	Version  string // upstream's version; the default comes from the name of Upstream
	History  string // a git repository of upstream's, or ""

	// DropLikely drops each LikelyUpstream patch from now on, instead of stopping at it.
	DropLikely bool
	// Commit puts the result on the git branch, when the rebase ends.
	Commit   bool
	Author   string    // of the changelog entry; the default is that of the newest one
	Now      time.Time // of the changelog entry; the default is the present
	Progress progress.Sink
	Fault    func() error // as in quilt.Options
}

func openToRead(ctx context.Context, root string) (*quilt.Stack, error) {
	return source.OpenStack(ctx, root, quilt.Options{ReadOnly: true})
}

// Start begins to rebase the tree at root, and goes on until it is done or a patch needs a person.
func Start(ctx context.Context, root string, o Options) (*Report, error) {
	return with(root, o, func(n *session) (*Report, error) {
		if err := n.survey(ctx); err != nil {
			return nil, err
		}
		if err := n.swap(ctx); err != nil {
			return nil, err
		}
		return n.run(ctx, Kept)
	})
}

// Continue keeps the waiting patch as the tree now has it, and goes on. It also resumes a rebase that was killed.
func Continue(ctx context.Context, root string, o Options) (*Report, error) {
	return with(root, o, func(n *session) (*Report, error) { return n.resume(ctx, Kept) })
}

// Skip drops the waiting patch from the series, and goes on.
func Skip(ctx context.Context, root string, o Options) (*Report, error) {
	return with(root, o, func(n *session) (*Report, error) { return n.resume(ctx, Dropped) })
}

// Abort puts the tree back as it was before the rebase, and with it any branch that the rebase has changed.
// What a person has done to those files since is rescued into a directory that a finding names.
func Abort(ctx context.Context, root string, o Options) (*Report, error) {
	return with(root, o, func(n *session) (*Report, error) { return n.abort(ctx) })
}

// DryRun is Start without its writing. It skips each patch that needs a person.
func DryRun(ctx context.Context, root string, o Options) (*Report, error) {
	scratch, err := os.MkdirTemp("", "gpudeb-rebase-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	return with(root, o, func(n *session) (_ *Report, err error) {
		n.dry = true
		if err := n.survey(ctx); err != nil {
			return nil, err
		}
		if n.state.Merged != nil {
			n.oldTree = filepath.Join(scratch, "old")
			n.covered, err = n.layOld(ctx)
		} else {
			n.oldTree, n.root = root, filepath.Join(scratch, "new")
			err = n.lay(ctx, n.root, n.root)
		}
		if err != nil {
			return nil, err
		}
		return n.run(ctx, Kept)
	})
}
