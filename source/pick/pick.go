// Package pick adds upstream's changes to the end of a Debian package's series, pushes them, and records them
// in the changelog.
package pick

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/patches/repair"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/ingest"
)

// Options adjusts a pick. The zero value is usable.
type Options struct {
	// Name replaces the name that a single patch would get.
	Name string
	// Strip is patch's -p. If it is nil, the level that fits the tree is taken.
	Strip *int
	// Exclude leaves out the files that match these patterns, or lie in directories that do.
	Exclude []string
	// AsIs turns the repair of damage off.
	AsIs bool
	// Force takes a change that the tree seems to have already, unless that is proven.
	Force bool
	// KeepConflicts pushes the last change with conflict markers, to be resolved and refreshed.
	KeepConflicts bool
	NoChangelog   bool
	DryRun        bool
	// Commit makes a git commit of each patch.
	Commit bool
	// Maintainer signs a new changelog entry; by default it is the last entry's.
	Maintainer string
	// Now dates that entry; by default it is the present.
	Now time.Time
}

// Picked is one new patch.
type Picked struct {
	Name    string `json:"name"`
	File    string `json:"file"`
	Summary string `json:"summary"`
	Origin  string `json:"origin"`
	// Adapted says how the change differs from upstream's, if it does. It is then marked as a backport.
	Adapted string           `json:"adapted"`
	Repair  repair.Certainty `json:"repair"`
	Damage  []repair.Damage  `json:"damage"`
	// Conflicts counts the markers that KeepConflicts has left.
	Conflicts int `json:"conflicts"`
}

// Report is what a pick has done.
type Report struct {
	// Pushed names the patches of the series that had to be applied first, and that stay applied.
	Pushed  []string `json:"pushed"`
	Patches []Picked `json:"patches"`
	// Commits has the subjects of the commits that Options.Commit made.
	Commits  []string     `json:"commits,omitempty"`
	Findings finding.List `json:"findings"`
}

// Add picks the changes into the source tree at root: all of them or, with an error, none.
// Of several changes, those that the tree has already are passed over.
func Add(ctx context.Context, root string, changes []*ingest.Change, o Options) (*Report, error) {
	if o.Name != "" && len(changes) > 1 {
		return nil, fmt.Errorf("one name cannot serve %d patches", len(changes))
	}
	o.Now = cmp.Or(o.Now, time.Now())
	s, err := source.OpenStack(ctx, root, quilt.Options{ReadOnly: o.DryRun})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	p := &picker{Options: o, stack: s}
	if err := p.prepare(ctx); err != nil {
		return nil, err
	}
	var present finding.List
	for i, change := range changes {
		p.KeepConflicts = o.KeepConflicts && i == len(changes)-1
		err := p.add(ctx, change)
		if found := finding.From(err); len(found) == 1 && found[0].Tag == repair.TagPresent {
			present, err = append(present, found...), nil
		}
		if err != nil || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	if len(p.report.Patches) == 0 {
		return nil, present
	}
	for _, f := range present {
		p.report.Findings = append(p.report.Findings, finding.Warnf(f.Tag, "passed over: %s", f.Message).At(f.File, 0))
	}
	if err := p.leavePatches(); err != nil {
		return nil, err
	}
	if !o.DryRun {
		err = p.save(ctx)
	}
	p.report.Findings = append(p.report.Findings, s.Notes()...)
	return &p.report, err
}

type picker struct {
	Options
	stack  *quilt.Stack
	report Report
	git    *inGit // nil outside a checkout
}

// prepare applies the whole series, since that is what a new patch at its end must fit.
func (p *picker) prepare(ctx context.Context) error {
	s := p.stack
	if err := source.RequirePatchable(s.Root(), "pick"); err != nil {
		return err
	}
	if err := s.CheckSeries(); err != nil {
		return err
	}
	if err := source.RequireNoRebase(s.Root()); err != nil {
		return err
	}
	if _, err := s.Adopt(); err != nil {
		return err
	}
	if err := p.surveyGit(ctx); err != nil {
		return err
	}
	p.report.Pushed = quilt.Names(s.Unapplied())
	_, err := source.PushAll(s)
	if problems := finding.From(err); problems != nil {
		return append(problems, finding.Errorf("series-broken", "the series must apply before a patch can be added"))
	}
	return err
}

func (p *picker) add(ctx context.Context, change *ingest.Change) error {
	f, err := p.fit(change)
	if err != nil {
		return err
	}
	header := change.Header(f.adapted != "", p.Now)
	summary, _ := header.Description()
	if guess := f.guess(); guess != "" {
		header.Set("Repaired", guess)
	}
	name, err := p.chooseName(change, summary)
	if err != nil {
		return err
	}
	text, err := p.write(ctx, change, header, f)
	if err != nil {
		return err
	}
	s := p.stack
	if err := s.Insert(name, nil, ""); err != nil {
		return err
	}
	if err := s.WritePatch(name, text); err != nil {
		return err
	}
	if f.conflicts > 0 {
		err = s.PushChanges(f.changes, true)
	} else {
		err = p.pushChecked(name, f)
	}
	if err != nil {
		return err
	}
	picked := Picked{
		Name: name, File: s.PatchFile(name), Summary: summary, Origin: header.Get(dep3.Origin), Adapted: f.adapted,
		Repair: f.Certainty, Damage: append([]repair.Damage{}, f.Damage...), Conflicts: f.conflicts,
	}
	p.report.Findings, p.report.Patches = append(p.report.Findings, f.Warnings...), append(p.report.Patches, picked)
	if err := p.record(picked); err != nil {
		return err
	}
	return p.planCommit(picked, f)
}

// pushChecked pushes the patch from its file, as dpkg-source will, and checks that this gives what was worked out.
func (p *picker) pushChecked(name string, f *fit) error {
	pushed, err := p.stack.Push(quilt.PushOptions{})
	if err != nil {
		return err
	}
	if err := source.Objections(pushed.Patch).Err(); err != nil {
		return err
	}
	for _, c := range f.changes {
		now, err := p.stack.Read(c.Name)
		if err != nil {
			return err
		}
		if !bytes.Equal(now.Content(), c.New.Content()) {
			return finding.Errorf("patch-unwritable", "no patch can make this change to %s", c.Name).At(name, 0)
		}
	}
	return nil
}

func (p *picker) record(picked Picked) error {
	if p.NoChangelog {
		return nil
	}
	log, err := source.ReadChangelog(p.stack)
	if err != nil {
		return err
	}
	return source.RecordChanges(p.stack, log, []string{changeLine(picked)}, p.Maintainer, p.Now)
}

func changeLine(p Picked) string {
	category, _ := dep3.SplitOrigin(p.Origin)
	from := map[string]string{"upstream": " from upstream", "backport": ", a backport"}[category]
	line := "Add " + p.Name + from
	if !strings.Contains(p.Name, p.Summary) {
		line += ": " + strings.TrimRight(p.Summary, ".")
	}
	return strings.ToValidUTF8(line+".", "?")
}
