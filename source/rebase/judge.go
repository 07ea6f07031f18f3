package rebase

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/carry"
	"github.com/gpudeb/gpudeb/quilt"
)

// judge gives the patches of a series their verdicts, in order.
type judge struct {
	series  []oldPatch
	changes [][]patches.Change // of each patch
	settled []Outcome          // of its first patches
	survey  *carry.Survey
	history history
}

// decision is a verdict, with what it takes to act on it.
type decision struct {
	Outcome
	changes []patches.Change
	text    []byte // the patch's new text, if that needs no refresh
}

func (n *session) newJudge(ctx context.Context) (j *judge, err error) {
	from, to, err := n.releases(ctx)
	if err != nil {
		return nil, err
	}
	if n.study.Leads == nil {
		n.study.Leads, err = n.searchHistory(ctx)
	}
	series := lists.Map(n.old.patches, func(p oldPatch) []patches.Change { return p.changes })
	j = &judge{series: n.old.patches, changes: series, survey: carry.NewSurvey(from, to, series)}
	j.history = history{n.study.Leads, ctx, git.Repo(cmp.Or(n.state.History, n.home)), to}
	j.survey.Sightings = &n.study.Sightings
	return j, err
}

// passed records what became of the next patch, for those after it.
func (j *judge) passed(o Outcome) {
	j.settled = append(j.settled, o)
	j.survey.Passed(!o.dropped() && !o.Waits())
}

// needs returns a patch in conflict that was left out although p expects a line of it, or "".
func (j *judge) needs(p oldPatch) string {
	leftOut := map[string]string{}
	for i, o := range j.settled {
		if other := j.series[i]; o.Verdict == Conflict && o.Choice != Kept && other.sharesFileWith(p) {
			for mark, line := range other.lines() {
				if mark == '+' {
					leftOut[line] = other.Name
				}
			}
		}
	}
	for mark, line := range p.lines() {
		if other := leftOut[line]; other != "" && mark != '+' {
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
		next := len(j.settled) + 1
		later, err := carry.PresentWith(p.changes, j.changes[next:], tree, carry.Options{Survey: j.survey})
		if err != nil || later >= 0 {
			d.Verdict, d.changes = Upstream, nil
			d.Reason = "upstream has every change, as " + j.series[next+later].Name + " amends them"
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

// consultHistory returns a verdict, and completes d, if the release's history has the patch.
func (j *judge) consultHistory(p oldPatch, r *carry.Result, d *decision) (Verdict, error) {
	found, err := j.history.find(p)
	switch {
	case found == nil || err != nil:
		return "", err
	case found.RevertedBy != "":
		// Upstream is known to lack the patch on purpose, whatever traces of it remain.
		d.Reason = fmt.Sprintf("upstream reverted it in commit %.12s", found.RevertedBy)
		if r.State != carry.Clean {
			return Conflict, nil
		}
		return "", nil
	case found.proven && r.State != carry.Clean:
		d.Reason, d.changes = fmt.Sprintf("the release has it as commit %.12s", found.ID), nil
		return Upstream, nil
	case found.proven:
		d.Reason = fmt.Sprintf("the release has commit %.12s, yet the patch still applies", found.ID)
	case found.inRelease:
		d.Reason = fmt.Sprintf("the release has commit %.12s, which differs from the patch", found.ID)
		d.Missing = found.missing
		return LikelyUpstream, nil
	case r.State == carry.Clean:
		return "", nil
	default:
		d.Reason = fmt.Sprintf("upstream has commit %.12s, though perhaps not in this release", found.ID)
	}
	d.Missing = r.Missing
	return LikelyUpstream, nil
}

// grade tells how much of a patch that merges cleanly must be written anew.
func (d *decision) grade(p oldPatch, tree patches.Tree) error {
	isContext := func(f *patches.File) bool { return f.Context }
	plain, err := patches.Apply(p.patch(), tree, patches.Options{Strip: p.Strip, Reverse: p.Reverse})
	switch {
	case err != nil && finding.From(err) == nil:
		return err
	case err != nil || !plain.OK() || !sameResult(plain.Changes, d.changes):
		d.Verdict, d.Reason = Merged, cmp.Or(d.Reason, "upstream changed the lines around it")
	case p.Strip != 1 || p.Reverse || slices.ContainsFunc(p.patch().Files, isContext):
		d.Verdict, d.Reason = Refreshed, "rewritten in the form that dpkg-source needs"
	case plain.Exact():
		d.Verdict, d.Reason, d.text = Unchanged, cmp.Or(d.Reason, "it applies as it is"), p.text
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
