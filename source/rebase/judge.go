package rebase

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/carry"
	"github.com/gpudeb/gpudeb/quilt"
)

// judge gives the patches of a series their verdicts, in order.
type judge struct {
	series  []oldPatch
	roots   []*os.Root
	survey  *carry.Survey
	history *history          // nil without one
	leftOut map[string]string // a line, to the patch that adds it but is in conflict and not carried
}

// decision is a verdict, with what it takes to act on it.
type decision struct {
	Outcome
	changes []patches.Change
	text    []byte // the patch's new text, if that needs no refresh
}

func (n *session) newJudge(ctx context.Context) (j *judge, err error) {
	j = &judge{series: n.old.patches, leftOut: map[string]string{}}
	from, to, err := n.releases(ctx, j)
	if err == nil {
		j.history, err = n.readHistory(ctx, to)
	}
	if err != nil {
		j.close()
		return nil, err
	}
	var series [][]patches.Change
	for _, p := range n.old.patches {
		series = append(series, p.changes)
	}
	j.survey = carry.NewSurvey(from, to, series)
	j.survey.Sightings = &n.inventory.Sightings
	return j, nil
}

// releases opens both releases for the judge, each without the series and without a person's own files.
func (n *session) releases(ctx context.Context, j *judge) (from, to carry.Release, err error) {
	for _, dir := range []string{n.oldTree, n.root} {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, nil, err
		}
		j.roots = append(j.roots, root)
	}
	old := release{j.roots[0], n.old.pristine, n.bystanders()}
	now := release{root: j.roots[1], foreign: old.foreign}
	now.covered, err = unapplied(n.stack)
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(now.covered, n.covered)
	m := n.state.Merged
	if m == nil {
		return old, now, nil
	}
	tagged, err := n.listing(ctx, m.New)
	now.foreign = func(e files.Entry) bool { return tagged[e.Path] == "" }
	if err != nil || m.Old == "" {
		return old, now, err
	}
	inGit, err := n.openCommit(ctx, m.Old)
	inGit.covered, inGit.newer = old.covered, tagged
	return inGit, now, err
}

func (j *judge) close() {
	for _, root := range j.roots {
		_ = root.Close()
	}
}

// passed records what became of a patch, for those after it.
func (j *judge) passed(p oldPatch, o Outcome, made []patches.Change) {
	if o.dropped() || o.Waits() {
		made = nil
	}
	j.survey.Passed(p.changes, made)
	if o.Verdict == Conflict && o.Choice != Kept {
		for mark, line := range p.lines() {
			if mark == '+' {
				j.leftOut[line] = p.Name
			}
		}
	}
}

// needs returns a patch that was left out although p expects a line of it, or "".
func (j *judge) needs(p oldPatch) string {
	for mark, line := range p.lines() {
		if other := j.leftOut[line]; other != "" && mark != '+' {
			return other
		}
	}
	return ""
}

// decide judges a patch against tree, the new release with the patches before it.
func (j *judge) decide(p oldPatch, tree patches.Tree) (decision, error) {
	r, err := carry.Onto(p.changes, tree, carry.Options{Theirs: p.Name, Survey: j.survey})
	if err != nil {
		return decision{}, err
	}
	d := decision{Outcome: Outcome{Name: p.Name, Reason: r.Reason}, changes: r.Changes}
	if r.State == carry.Present {
		d.Verdict = Upstream
		return d, nil
	}
	if r.State != carry.Clean {
		later, err := j.amendedUpstream(p, tree)
		if err != nil || later != "" {
			d.Verdict, d.Reason, d.changes = Upstream, "upstream has every change, as "+later+" amends them", nil
			return d, err
		}
	}
	d.Verdict, err = j.consultHistory(p, r, &d)
	if d.Verdict != "" || err != nil {
		return d, err
	}
	switch r.State {
	case carry.Likely:
		d.Verdict, d.Missing = LikelyUpstream, r.Missing
	case carry.Conflict:
		d.Verdict = Conflict
		if other := j.needs(p); other != "" {
			d.Reason += "; it may need " + other + ", which was left out"
		}
	default:
		err = d.grade(p, tree)
	}
	return d, err
}

// amendedUpstream returns a later patch that rewrites what p does, if tree has all that they do together to p's files.
// A fix and the fix of that fix are often both upstream's, and then only their sum is to be found.
func (j *judge) amendedUpstream(p oldPatch, tree patches.Tree) (string, error) {
	const mostTried = 8
	sum, tried := slices.Clone(p.changes), 0
	at := slices.IndexFunc(j.series, func(other oldPatch) bool { return other.Name == p.Name })
	for _, later := range j.series[at+1:] {
		amends := false
		for _, c := range later.changes {
			if i := slices.IndexFunc(sum, func(own patches.Change) bool { return own.Name == c.Name }); i >= 0 {
				sum[i].New, amends = c.New, true
			}
		}
		if !amends {
			continue
		}
		tried++
		if tried > mostTried || slices.ContainsFunc(sum, func(c patches.Change) bool { return c.Old.Equal(c.New) }) {
			break
		}
		r, err := carry.Onto(sum, tree, carry.Options{Survey: j.survey})
		if err != nil || r.State == carry.Present {
			return later.Name, err
		}
	}
	return "", nil
}

// consultHistory returns a verdict, and completes d, if the release's history has the patch.
func (j *judge) consultHistory(p oldPatch, r *carry.Result, d *decision) (Verdict, error) {
	found, err := j.history.find(p)
	switch {
	case found == nil || err != nil:
		return "", err
	case found.revertedBy != nil:
		// Upstream is known to lack the patch on purpose, whatever traces of it remain.
		d.Reason = fmt.Sprintf("upstream reverted it in commit %.12s", found.revertedBy.id)
		if r.State != carry.Clean {
			return Conflict, nil
		}
		return "", nil
	case found.proven && r.State != carry.Clean:
		d.Reason, d.changes = fmt.Sprintf("the release has it as commit %.12s", found.id), nil
		return Upstream, nil
	case found.proven:
		d.Reason = fmt.Sprintf("the release has commit %.12s, yet the patch still applies", found.id)
	case found.inRelease:
		d.Reason = fmt.Sprintf("the release has commit %.12s, which differs from the patch", found.id)
		d.Missing = found.missing
		return LikelyUpstream, nil
	case r.State == carry.Clean:
		return "", nil
	default:
		d.Reason = fmt.Sprintf("upstream has commit %.12s, though perhaps not in this release", found.id)
	}
	d.Missing = r.Missing
	return LikelyUpstream, nil
}

// grade tells how much of a patch that merges cleanly must be written anew.
func (d *decision) grade(p oldPatch, tree patches.Tree) error {
	plain, err := patches.Apply(p.patch, tree, patches.Options{Strip: p.Strip, Reverse: p.Reverse})
	switch {
	case err != nil && finding.From(err) == nil:
		return err
	case err != nil || !plain.OK() || !sameResult(plain.Changes, d.changes):
		d.Verdict, d.Reason = Merged, cmp.Or(d.Reason, "upstream changed the lines around it")
	case p.Strip != 1 || p.Reverse || slices.ContainsFunc(p.patch.Files, func(f *patches.File) bool { return f.Context }):
		d.Verdict, d.Reason = Refreshed, "rewritten in the form that dpkg-source needs"
	case plain.Exact():
		d.Verdict, d.Reason, d.text = Unchanged, cmp.Or(d.Reason, "it applies as it is"), p.patch.Bytes()
	default:
		d.Verdict, d.Reason, d.text = Refreshed, cmp.Or(d.Reason, "its lines have moved"), plain.Renumbered()
	}
	return nil
}

func sameResult(a, b []patches.Change) bool {
	made := func(changes []patches.Change) map[string][]byte {
		contents := map[string][]byte{}
		for _, c := range changes {
			if !bytes.Equal(c.Old.Content(), c.New.Content()) {
				contents[c.Name] = c.New.Content()
			}
		}
		return contents
	}
	return maps.EqualFunc(made(a), made(b), bytes.Equal)
}

// record pushes the stack's next patch as it was decided.
func (d *decision) record(s *quilt.Stack, p oldPatch) error {
	if err := s.PushChanges(d.changes, d.Verdict.NeedsPerson()); err != nil {
		return err
	}
	switch {
	case d.Verdict.NeedsPerson() || d.Verdict == Unchanged:
		return nil
	case d.text != nil:
		return s.WritePatch(p.Name, d.text)
	}
	_, err := s.Refresh(p.Name, quilt.RefreshOptions{Format: p.format()})
	return err
}
