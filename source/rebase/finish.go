package rebase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/checkout"
)

// finished is the part of the state that says how far the end of a rebase with commits has come.
type finished struct {
	Version string            `json:"version"`
	Commits *checkout.Pending `json:"commits,omitempty"`
}

// finish ends a rebase in which every patch is settled.
func (n *session) finish(ctx context.Context, report *Report) (err error) {
	if err := n.orient(ctx); err != nil {
		return err
	}
	st := n.state
	if n.published == nil {
		n.published = load[sums](n.root, publishedFile)
	}
	if st.Finished == nil {
		if err := n.complete(ctx); err != nil {
			return err
		}
	}
	report.Version = st.Finished.Version
	if n.lacksOrig() && !files.IsDir(st.Upstream) {
		report.Tarball = st.Upstream
	}
	if st.Commit {
		if err := n.commit(ctx); err != nil {
			return fmt.Errorf("%w\n  the rebase is done but for its commits; run gpudeb rebase --continue, or --abort", err)
		}
		report.Commits = st.Finished.Commits.Subjects
	}
	if st.Merged != nil {
		report.OldTree, err = n.retireMerged()
	} else {
		report.OldTree, err = n.retireOldTree()
	}
	if err != nil {
		return err
	}
	if err := stage.Of(n.stack).Remove(stateDir); err != nil {
		return err
	}
	return n.stack.Commit()
}

// complete gives the tree its final form.
func (n *session) complete(ctx context.Context) error {
	if err := n.exportAgain(ctx); err != nil {
		return err
	}
	if err := n.leavePatches(); err != nil {
		return err
	}
	version, err := n.writeChangelog()
	if err != nil {
		return err
	}
	n.state.Finished = &finished{Version: version}
	if !n.state.Commit {
		return nil
	}
	return n.save()
}

// save commits the session so far, with the state and the inventory.
func (n *session) save() error {
	t, series := stage.Of(n.stack), n.stack.Series()
	// The stack would write its series only within Commit, too late for the inventory.
	if stored, _ := n.stack.Load(series.File); !bytes.Equal(stored, series.Bytes()) {
		if err := n.stack.Save(series.File, series.Bytes()); err != nil {
			return err
		}
	}
	n.inventory.noteWork(t)
	if err := errors.Join(n.state.write(t), store(t, inventoryFile, n.inventory)); err != nil {
		return err
	}
	return n.stack.Commit()
}

// leavePatches leaves the series applied or not, as it was. In a git checkout, that goes for each patch and for .pc.
func (n *session) leavePatches() error {
	s, st := n.stack, n.state
	count, recorded := len(s.Applied()), n.old.recorded > 0
	switch {
	case st.Merged != nil:
		recorded = false
		if !st.BranchApplied {
			count = 0
		}
	case n.old.applied == 0 && !st.BranchApplied:
		count = 0
	case n.checkout != nil && n.old.applied < len(n.old.patches):
		count = len(lists.Without(st.Patches[:n.old.applied], Outcome.dropped))
	}
	if err := source.PopTo(s, count); err != nil || n.checkout == nil {
		return err
	}
	if err := n.rememberTouched(); err != nil || recorded {
		return err
	}
	return source.RemovePC(s)
}

// changesOf returns what an applied patch does to the tree.
func (n *session) changesOf(patch string) (changes []patches.Change, err error) {
	names, err := n.stack.Files(patch)
	for _, name := range names {
		before, beforeErr := n.stack.Before(patch, name)
		after, afterErr := n.stack.After(patch, name)
		changes = append(changes, patches.Change{Name: name, Old: before, New: after})
		err = errors.Join(err, beforeErr, afterErr)
	}
	return changes, err
}

// checkCommit refuses Options.Commit where it would take along what a person had changed before the rebase.
func (n *session) checkCommit() error {
	if !n.Commit {
		return nil
	}
	if n.checkout == nil {
		return checkout.ErrNone
	}
	wanted := []string{"debian/changelog", n.series.File}
	for _, name := range n.series.Names() {
		wanted = append(wanted, source.PatchesDir+"/"+name)
	}
	return checkout.RequireCommitted(n.state.Uncommitted, wanted)
}

// commit puts the finished rebase on the branch. The commits are in the state first, so that an abort can find them.
func (n *session) commit(ctx context.Context) error {
	end := n.state.Finished
	if end.Commits == nil {
		commits, err := n.describeCommits(ctx)
		if err != nil {
			return err
		}
		end.Commits, err = n.checkout.Prepare(ctx, commits)
		if err != nil {
			return err
		}
		if err := n.save(); err != nil {
			return err
		}
	} else if err := n.clearLocks(ctx); err != nil {
		return err
	}
	return n.checkout.Publish(ctx, end.Commits)
}

// clearLocks is for a rebase that was interrupted while it put its commits on the branch.
func (n *session) clearLocks(ctx context.Context) error {
	return n.checkout.ClearLocks(ctx, "refs/heads/"+n.checkout.Branch(ctx))
}

func (n *session) describeCommits(ctx context.Context) (commits []checkout.Commit, err error) {
	st := n.state
	if st.Merged == nil {
		release, err := n.releaseCommit(ctx)
		if err != nil {
			return nil, err
		}
		commits = append(commits, release)
	}
	carried := checkout.Commit{Message: "Refresh patches for " + st.NewRelease + "\n\n"}
	for _, p := range st.Patches {
		carried.OnDisk = append(carried.OnDisk, n.stack.PatchFile(p.Name))
		if line := p.summary(); line != "" {
			carried.Message += line + "\n"
		}
	}
	carried.Message = strings.TrimSpace(carried.Message) + "\n"
	carried.OnDisk = append(carried.OnDisk, n.stack.Series().File)
	for _, name := range n.stack.Series().Names() { // a person may have added some
		carried.OnDisk = append(carried.OnDisk, n.stack.PatchFile(name))
	}
	if st.BranchApplied {
		carried.OnDisk = slices.AppendSeq(carried.OnDisk, maps.Keys(n.inventory.Before))
	}
	return append(commits, carried, checkout.Commit{
		Message: "Update changelog for " + st.Finished.Version + "\n", OnDisk: []string{"debian/changelog"},
	}), nil
}

// summary is a line for a commit's message, or "" if there is nothing to tell.
func (o Outcome) summary() string {
	switch {
	case o.dropped():
		return "Drop " + o.Name + ": " + o.Reason
	case o.Choice == Kept:
		return "Rework " + o.Name + ": " + o.Reason
	case o.Verdict == Merged:
		return "Merge " + o.Name + ": " + o.Reason
	}
	return ""
}

// releaseCommit replaces upstream's files in a repository where gbp does not.
func (n *session) releaseCommit(ctx context.Context) (checkout.Commit, error) {
	commit := checkout.Commit{Message: "New upstream version " + n.state.NewRelease + "\n", Files: patches.MapTree{}}
	head, err := n.listing(ctx, "HEAD")()
	if err != nil || !tracksUpstream(head) {
		return commit, err
	}
	release, err := n.sumNewRelease(ctx)
	if err != nil {
		return commit, err
	}
	for name, entry := range head {
		if git.IsFile(entry) && n.published[name] != "" && !source.InDebian(name) && release[name] == "" {
			commit.Files[name] = nil
		}
	}
	for name, entry := range release {
		if git.IsFile(entry) {
			commit.OnDisk = append(commit.OnDisk, name)
		}
	}
	for name := range n.old.pristine {
		if !source.InDebian(name) && release[name] == "" {
			commit.Files[name] = nil
		}
	}
	before, err := n.inventory.before(stage.Of(n.stack))
	maps.Copy(commit.Files, before)
	return commit, err
}

// tracksUpstream tells a repository of the whole tree from one of debian/ alone.
func tracksUpstream(head sums) bool {
	for name := range head {
		if name[0] != '.' && !source.InDebian(name) {
			return true
		}
	}
	return false
}
