package pick

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/checkout"
	"github.com/gpudeb/gpudeb/source/gbp"
	"github.com/gpudeb/gpudeb/source/ingest"
)

// inGit is what a pick needs to know of a git checkout.
type inGit struct {
	*checkout.Checkout
	exports       bool // patches are written as gbp pq export writes them
	applied       int  // how many patches the tree held
	staysApplied  bool // the new patches are to be applied too
	branchApplied bool // the commits have them applied, as dgit's do
	hadPC         bool
	uncommitted   []string
	commits       []checkout.Commit
}

// surveyGit notes how a checkout keeps its patches, before any is pushed.
func (p *picker) surveyGit(ctx context.Context) error {
	s := p.stack
	c, err := checkout.Open(ctx, s.Root())
	switch {
	case err != nil:
		return err
	case c == nil && p.Commit:
		return checkout.ErrNone
	case c == nil:
		return nil
	case p.Commit && p.KeepConflicts:
		return errors.New("--commit and --keep-conflicts cannot be used together")
	}
	g := &inGit{Checkout: c, applied: len(s.Applied()), hadPC: files.Exists(filepath.Join(s.Root(), s.PCDir()))}
	p.git, g.exports = g, c.UsesGBP(ctx)
	if names := s.Series().Names(); len(names) > 0 {
		last, err := s.Patch(names[len(names)-1])
		g.exports = g.exports || err == nil && last != nil && gbp.IsExported(last)
		g.staysApplied = s.Next() == ""
	} else {
		g.staysApplied = c.IsDgit(ctx)
	}
	if !p.Commit {
		return nil
	}
	return p.surveyChanges(ctx)
}

// surveyChanges tells patches that the branch has applied from those that a person has pushed.
func (p *picker) surveyChanges(ctx context.Context) error {
	g, s := p.git, p.stack
	changed, err := g.Changed(ctx)
	if err != nil {
		return err
	}
	untracked, err := g.Untracked(ctx)
	if err != nil {
		return err
	}
	g.uncommitted, g.branchApplied = slices.Concat(changed, untracked), g.staysApplied
	if len(s.Applied()) > 0 {
		names, err := s.Files(s.Top())
		if err != nil {
			return err
		}
		g.branchApplied = g.staysApplied && checkout.RequireCommitted(g.uncommitted, names) == nil
	}
	return nil
}

// export writes a patch as gbp pq export would, so that gbp pq leaves it alone.
func (p *picker) export(ctx context.Context, change *ingest.Change, header *dep3.Header, f *fit) ([]byte, error) {
	author := p.Maintainer
	if log, err := source.ReadChangelog(p.stack); err == nil {
		author = cmp.Or(author, log.Top().Maintainer)
	}
	diffs, err := p.git.Diffs(ctx, [][]patches.Change{f.changes})
	if err != nil {
		return nil, err
	}
	return append(gbp.Header(header, author, cmp.Or(change.Date, p.Now)), diffs[0]...), nil
}

// planCommit describes the commit of the patch that has just been added.
func (p *picker) planCommit(picked Picked, f *fit) error {
	if !p.Commit {
		return nil
	}
	g, s := p.git, p.stack
	commit := checkout.Commit{Message: "Add patch: " + picked.Summary + "\n", Files: patches.MapTree{}}
	if picked.Origin != "" {
		commit.Message += "\n" + dep3.Origin + ": " + picked.Origin + "\n"
	}
	names := []string{picked.File, s.Series().File}
	if !p.NoChangelog {
		names = append(names, "debian/changelog")
	}
	for _, c := range f.changes {
		if g.branchApplied {
			names = append(names, c.Name)
		}
	}
	for _, name := range names {
		blob, err := s.Read(name)
		if err != nil {
			return err
		}
		if blob.IsLink() && source.InDebian(name) {
			return fmt.Errorf("--commit cannot commit through the symbolic link %s", name)
		}
		commit.Files[name] = blob
	}
	commit.Files[s.Series().File] = &patches.Blob{Data: s.Series().Bytes()}
	g.commits = append(g.commits, commit)
	return checkout.RequireCommitted(g.uncommitted, names)
}

// leavePatches leaves a checkout's series applied or not, as it was, unless there are conflicts to resolve.
func (p *picker) leavePatches() error {
	g := p.git
	if g == nil || p.report.Patches[len(p.report.Patches)-1].Conflicts > 0 {
		return nil
	}
	if !g.staysApplied {
		p.report.Pushed = []string{}
		if err := source.PopTo(p.stack, g.applied); err != nil {
			return err
		}
	}
	if g.hadPC {
		return nil
	}
	return source.RemovePC(p.stack)
}

// save writes the tree. The commits are made first, so that a failure to make them changes nothing.
func (p *picker) save(ctx context.Context) error {
	if !p.Commit {
		return p.stack.Commit()
	}
	pending, err := p.git.Prepare(ctx, p.git.commits)
	if err != nil {
		return err
	}
	if err := p.stack.Commit(); err != nil {
		return err
	}
	if err := p.git.Publish(context.WithoutCancel(ctx), pending); err != nil {
		return fmt.Errorf("%w\n  the patches are in the tree; commit them with git", err)
	}
	p.report.Commits = pending.Subjects
	return nil
}
