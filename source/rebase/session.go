package rebase

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/checkout"
	"github.com/gpudeb/gpudeb/source/gbp"
)

// session is one command's part of a rebase.
type session struct {
	Options
	home    string // the person's tree
	root    string // the tree that gets the new release: home, or in a dry run a scratch copy
	oldTree string
	dry     bool

	stack          *quilt.Stack
	state          *state
	old            *oldSeries
	inventory      inventory
	study, studied study // now, and as it is stored
	notes          finding.List
	closers        []func()

	// A step from one stop to the next does without these; see orient.
	log      *changelog.File    // as it was before the rebase
	series   *quilt.Series      // likewise
	checkout *checkout.Checkout // nil outside git
	gbp      gbp.Config

	before   string                          // the branch before it merged the new release, once that is known
	listings map[string]func() (sums, error) // by commit
	covered  patches.MapTree                 // in a dry run, what layOld returned
	exported bool                            // exportAgain has rewritten a patch

	published sums // the old release as upstream published it; see readOldRelease
}

// with runs one command's part of a rebase of the tree at root.
func with(root string, o Options, do func(*session) (*Report, error)) (*Report, error) {
	n := &session{Options: o, home: root, root: root, oldTree: filepath.Join(root, oldDir)}
	report, err := do(n)
	for _, closer := range n.closers {
		closer()
	}
	return report, err
}

// openCheckout finds the tree's git checkout, if it has one, and gbp's settings.
func (n *session) openCheckout(ctx context.Context) (err error) {
	n.checkout, err = checkout.Open(ctx, n.home)
	switch st := n.state; {
	case err != nil:
	case n.checkout != nil:
		n.gbp = n.checkout.GBP
	case st != nil && (st.Merged != nil || st.Commit):
		err = finding.Errorf("rebase-state", "the rebase began in a git checkout, and this is no longer one").
			Remedyf("check out the branch on which it began")
	default:
		n.gbp, err = gbp.Load(n.home, "")
	}
	return err
}

// orient reads what only the start and the end of a rebase need: the checkout, and the packaging as it was.
func (n *session) orient(ctx context.Context) error {
	if n.log != nil {
		return nil
	}
	if err := n.openCheckout(ctx); err != nil {
		return err
	}
	s, err := openToRead(ctx, n.packaging())
	if err != nil {
		return err
	}
	defer s.Close()
	n.log, err = source.ReadChangelog(s)
	n.notes, n.series = append(n.notes, s.Notes()...), s.Series()
	return err
}

// packaging returns the tree that has debian/ as it was before the rebase.
func (n *session) packaging() string {
	if n.state != nil && n.state.Swapped {
		return n.oldTree
	}
	return n.home
}

// resume settles the waiting patch, if there is one, and carries the next ones.
func (n *session) resume(ctx context.Context, choice Choice) (*Report, error) {
	if err := n.recall(ctx, choice); err != nil {
		return nil, err
	}
	if !n.state.Swapped {
		if err := n.swap(ctx); err != nil {
			return nil, err
		}
	}
	return n.run(ctx, choice)
}

// recall reads the state and the old series.
func (n *session) recall(ctx context.Context, choice Choice) error {
	t, err := stage.Open(ctx, n.root, stage.Options{Fault: n.Fault})
	if err != nil {
		return err
	}
	defer t.Close()
	n.state, err = readState(t)
	if err != nil {
		return err
	}
	st := n.state
	if choice == Dropped && st.waiting() == nil {
		return finding.Errorf("nothing-to-skip", "no patch is waiting: the rebase was interrupted").
			Remedyf("run: gpudeb rebase --continue")
	}
	n.notes, n.inventory = t.Notes(), load[inventory](n.root, inventoryFile)
	if n.inventory.Sorted { // or else this step starts from nothing
		n.studied = load[study](n.root, studyFile)
		n.study = n.studied
	}
	t.Close()
	n.old = n.reopenOld()
	if n.old != nil && (st.Commit || !n.Commit) {
		return nil
	}
	if err := n.orient(ctx); err != nil {
		return err
	}
	if err := n.checkCommit(); err != nil || n.old != nil || !st.Swapped && st.Merged != nil {
		return err
	}
	return n.readOld(ctx, n.packaging())
}

// run carries patches in the tree that has the new release, until one needs a person or none is left.
func (n *session) run(ctx context.Context, choice Choice) (report *Report, err error) {
	options := quilt.Options{ReadOnly: n.dry, Fault: n.Fault}
	if n.dry {
		options.PC = asidePC // where nothing is
	}
	n.stack, err = source.OpenStack(ctx, n.root, options)
	if err != nil {
		return nil, err
	}
	defer n.stack.Close()
	if err := n.load(ctx); err != nil {
		return nil, err
	}
	j, err := n.newJudge(ctx)
	if err != nil {
		return nil, err
	}
	st := n.state
	report = &Report{Earlier: len(st.Patches)}
	if st.waiting() != nil {
		report.Earlier--
		if err := n.settle(ctx, choice); err != nil {
			return nil, err
		}
	}
	if err := n.carryOn(ctx, j); err != nil {
		return nil, err
	}
	switch {
	case n.dry:
	case st.waiting() != nil:
		err = n.stop(report)
	default:
		err = n.finish(ctx, report)
	}
	report.Patches, report.Findings = st.Patches, slices.Concat(n.notes, n.stack.Notes())
	if err != nil {
		return nil, err
	}
	return report, nil
}

// load reads the state again, now that the tree is locked, and finishes the exchange of the releases.
func (n *session) load(ctx context.Context) (err error) {
	if n.dry {
		for name, blob := range n.covered {
			err = errors.Join(err, n.stack.Write(name, blob))
		}
		return errors.Join(err, n.unpatchDebian(stage.Of(n.stack)))
	}
	n.state, err = readState(stage.Of(n.stack))
	if err != nil {
		return err
	}
	if err := n.sortOut(ctx); err != nil {
		return err
	}
	st := n.state
	st.DropLikely, st.Commit = st.DropLikely || n.DropLikely, st.Commit || n.Commit
	if len(st.Patches) > len(n.old.patches) {
		return finding.Errorf("rebase-state", "the old tree's series has been changed").At(oldDir, 0).
			Remedyf("run: gpudeb rebase --abort")
	}
	for i := range st.Patches {
		st.Patches[i].Name = n.old.patches[i].Name // JSON cannot hold a name that is not UTF-8
	}
	return nil
}

func (n *session) carryOn(ctx context.Context, j *judge) error {
	st := n.state
	for _, earlier := range st.Patches {
		j.passed(earlier)
	}
	for _, p := range n.old.patches[len(st.Patches):] {
		d, err := n.carry(j, p)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		st.Patches = append(st.Patches, d.Outcome)
		if d.Waits() && !n.dry {
			break
		}
		j.passed(d.Outcome)
	}
	return nil
}

func (n *session) carry(j *judge, p oldPatch) (decision, error) {
	s := n.stack
	if s.Series().Index(p.Name) < 0 {
		gone := Outcome{Name: p.Name, Verdict: Conflict, Reason: "you took it out of the series", Choice: Dropped}
		return decision{Outcome: gone}, nil
	}
	if s.Next() != p.Name {
		return decision{}, n.outOfStep(p, "next")
	}
	if now, err := s.ReadPatch(p.Name); err != nil {
		return decision{}, err
	} else if !slices.Equal(now, p.text) {
		return n.takeAsEdited(p)
	}
	d, err := j.decide(p, s)
	if err != nil {
		return d, err
	}
	if n.state.DropLikely && d.Verdict == LikelyUpstream {
		d.Choice = Dropped
	}
	if d.dropped() || d.Waits() && n.dry {
		return d, n.remove(p)
	}
	return d, d.record(s, p)
}

func (n *session) outOfStep(p oldPatch, place string) error {
	label := n.stack.Label(p.Name)
	return finding.Errorf("rebase-out-of-step", "the rebase is at %s, which is not the %s patch", label, place).
		Remedyf("push or pop until it is, and try again; or run: gpudeb rebase --abort")
}

// remove takes an unapplied patch out of the series, with its file and any directory that it was alone in.
func (n *session) remove(p oldPatch) error {
	if err := n.dropComment(p.Name); err != nil {
		return err
	}
	if err := n.stack.Delete(p.Name, true); err != nil {
		return err
	}
	return stage.Of(n.stack).Prune(path.Dir(n.stack.PatchFile(p.Name)))
}

// takeAsEdited pushes a patch whose file a person has changed during the rebase.
func (n *session) takeAsEdited(p oldPatch) (decision, error) {
	pushed, err := n.stack.Push(quilt.PushOptions{Fuzz: quilt.DefaultFuzz})
	if err != nil {
		file := n.stack.PatchFile(p.Name)
		refusal := finding.Errorf("rebase-edited-patch", "%s was edited during the rebase, and does not apply", file).
			Remedyf("mend it, or restore it from %s/%s, and continue", oldDir, file)
		return decision{}, append(finding.From(err), refusal)
	}
	if !pushed.Result.Exact() {
		_, err = n.stack.Refresh(p.Name, quilt.RefreshOptions{Format: p.format()})
	}
	taken := Outcome{Name: p.Name, Verdict: Refreshed, Reason: "taken as you edited it"}
	return decision{Outcome: taken}, err
}
