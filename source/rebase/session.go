package rebase

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/quilt"
)

// session carries patches in a tree that has the new release.
type session struct {
	Options
	stack *quilt.Stack
	state *state
	old   *oldSeries
	notes finding.List
}

// resume settles the waiting patch, if there is one, and carries the next ones.
func resume(ctx context.Context, root string, o Options, choice Choice) (*Report, error) {
	s, err := open(ctx, root, false, o)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	st, err := readState(s.Tree())
	if err != nil {
		return nil, err
	}
	if choice == Dropped && st.waiting() == nil {
		return nil, finding.Errorf("nothing-to-skip", "no patch is waiting: the rebase was interrupted").Remedyf("run: gpudeb rebase --continue")
	}
	if !st.Swapped {
		if err := swap(ctx, s, st, o); err != nil {
			return nil, err
		}
		s.Close()
		return resume(ctx, root, o, choice)
	}
	st.DropLikely = st.DropLikely || o.DropLikely
	n := &session{Options: o, stack: s, state: st}
	if n.old, err = replayOldTree(ctx, root, st); err != nil {
		return nil, err
	}
	report := &Report{Earlier: len(st.Patches)}
	if st.waiting() != nil {
		report.Earlier--
		if err := n.settle(choice); err != nil {
			return nil, err
		}
	}
	if err := n.carryOn(ctx); err != nil {
		return nil, err
	}
	if st.waiting() != nil {
		err = n.stop(report)
	} else {
		err = n.finish(report)
	}
	if err != nil {
		return nil, err
	}
	report.Patches, report.Findings = st.Patches, slices.Concat(n.notes, s.Notes())
	return report, s.Commit()
}

// replayOldTree reads the series from the tree as it was, which nothing changes during the rebase.
func replayOldTree(ctx context.Context, root string, st *state) (*oldSeries, error) {
	s, err := open(ctx, filepath.Join(root, oldDir), true, Options{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	old, err := replay(s)
	if err != nil {
		return nil, err
	}
	if len(st.Patches) > len(old.patches) {
		return nil, finding.Errorf("rebase-state", "the old tree's series has been changed").At(oldDir, 0).Remedyf("run: gpudeb rebase --abort")
	}
	for i := range st.Patches {
		st.Patches[i].Name = old.patches[i].Name // JSON cannot hold a name that is not UTF-8
	}
	return old, nil
}

// carryOn carries patches until one needs a person, or none is left.
func (n *session) carryOn(ctx context.Context) error {
	root := n.stack.Tree().Dir()
	j, err := newJudge(ctx, n.state, n.old, filepath.Join(root, oldDir), root)
	if err != nil {
		return err
	}
	defer j.close()
	if len(n.state.Patches) == 0 {
		n.notes = append(n.notes, j.notes...)
	}
	for i, p := range n.old.patches {
		if i < len(n.state.Patches) {
			if earlier := n.state.Patches[i]; earlier.dropped() {
				j.passed(p, earlier, nil)
			} else {
				j.passed(p, earlier, p.changes)
			}
			continue
		}
		d, err := n.carry(j, p)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if n.state.Patches = append(n.state.Patches, d.Outcome); n.state.waiting() != nil {
			return nil
		}
		j.passed(p, d.Outcome, d.changes)
	}
	return nil
}

func (n *session) carry(j *judge, p oldPatch) (decision, error) {
	s := n.stack
	if s.Series().Index(p.Name) < 0 {
		return decision{Outcome: Outcome{Name: p.Name, Verdict: Conflict, Reason: "you took it out of the series", Choice: Dropped}}, nil
	}
	if s.Next() != p.Name {
		return decision{}, finding.Errorf("rebase-out-of-step", "the rebase is at %s, but that is not the next patch", s.Label(p.Name)).
			Remedyf("push or pop until it is, and continue; or run: gpudeb rebase --abort")
	}
	if now, err := s.ReadPatch(p.Name); err != nil {
		return decision{}, err
	} else if !slices.Equal(now, p.patch.Bytes()) {
		return n.takeAsEdited(p)
	}
	d, err := j.decide(p, s)
	if err != nil {
		return d, err
	}
	if n.state.DropLikely && d.Verdict == LikelyUpstream {
		d.Choice, d.changes = Dropped, nil
	}
	return d, d.record(s, p)
}

// takeAsEdited pushes a patch whose file a person has changed during the rebase.
func (n *session) takeAsEdited(p oldPatch) (decision, error) {
	pushed, err := n.stack.Push(quilt.PushOptions{Fuzz: quilt.DefaultFuzz})
	if err != nil {
		return decision{}, append(finding.From(err), finding.Errorf("rebase-edited-patch", "%s was edited during the rebase, and does not apply", n.stack.Label(p.Name)).
			Remedyf("mend it, or restore it from %s/%s, and continue", oldDir, n.stack.PatchFile(p.Name)))
	}
	if !pushed.Result.Exact() {
		_, err = n.stack.Refresh(p.Name, quilt.RefreshOptions{Format: p.format()})
	}
	return decision{Outcome: Outcome{Name: p.Name, Verdict: Refreshed, Reason: "taken as you edited it"}, changes: pushed.Result.Changes}, err
}

// finish ends a rebase in which every patch is settled.
func (n *session) finish(report *Report) (err error) {
	s, t := n.stack, n.stack.Tree()
	if !n.old.applied {
		if err := popTo(s, 0); err != nil {
			return err
		}
	}
	if report.Version, err = n.writeChangelog(); err != nil {
		return err
	}
	if report.OldTree, err = t.NewRescueDir(); err != nil {
		return err
	}
	s.Init() // quilt takes a .pc without its version file for one of 2004
	return errors.Join(t.MoveWhole(oldDir, report.OldTree), t.Remove(StateDir))
}
