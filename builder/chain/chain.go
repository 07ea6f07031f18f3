// Package chain backports packages: it finds their route, and builds its steps in order into a repository.
//
// Each run finds the route again and plans each step, and a step whose earlier build still fits is kept. So a run
// resumes after a kill, and after a new upload rebuilds what changed and what needs that. All that it takes over from
// the last run's Outcome is the requirements that failed builds showed.
package chain

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/route"
	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/source/checkout"
)

// Options says what to backport, and how. Plan needs its Archive, CacheDir and one suite, and except in a dry run its
// Repo. Its Out is by default REPO-build, and gets a directory SOURCE/SUITE/VARIANT for each step.
type Options struct {
	// Packages are source trees, .dsc files, NAME/SUITE or bare names. By default they are those of File.
	Packages []string
	// File, if set, holds the user's guesses.
	File string
	// Targets, if set, are the GPU targets of Packages.
	Targets []string
	// DryRun only finds the route, and writes nothing.
	DryRun bool
	// Try makes guesses, and adds those that build to File.
	Try bool
	// Step, if set, is the source of the only step to build, after those that it needs.
	Step string
	// Found, if set, is called with each route before it is built.
	Found func(*Outcome)

	Plan  plan.Options
	Build builder.Options
}

// Out is the directory of the results, or "" if there is neither that nor a repository.
func (o Options) Out() string {
	if o.Plan.Out != "" || o.Plan.Repo == "" {
		return o.Plan.Out
	}
	repo := filepath.Clean(o.Plan.Repo)
	if name := filepath.Base(repo); name == "." || name == ".." {
		repo, _ = filepath.Abs(repo)
	}
	return repo + "-build"
}

// backport is one run.
type backport struct {
	Options
	request Request
	// failed holds why the steps of earlier routes failed, by their attempt, so that none is made twice.
	failed   map[string]*Step
	required []Requirement
}

// Run backports the packages. A dead end or a failed step is in the outcome, and stops only what depends on it.
// The error is for bad input and for what stops every step.
func Run(ctx context.Context, options Options) (*Outcome, error) {
	options.Plan.Out = options.Out()
	options.Build.Repo, options.Build.Update = options.Plan.Repo, true
	b := &backport{Options: options, failed: map[string]*Step{}}
	guesses, err := b.prepare(ctx)
	if err != nil {
		return nil, err
	}
	b.required = b.requiredEarlier()
	return b.try(ctx, guesses)
}

// prepare checks the options, and returns the user's guesses.
func (b *backport) prepare(ctx context.Context) (*adapt.File, error) {
	target, err := b.Plan.Target()
	if err != nil {
		return nil, err
	}
	suite := target.Suite
	b.request = Request{
		Packages: append([]string{}, b.Packages...), File: b.File, Targets: append([]string{}, b.Targets...),
		Suite: suite.Codename, Backports: suite.Pocket != "", Architecture: b.Plan.Archive.Arch(),
		Variants: append([]string{}, b.Plan.Variants...), Profiles: append([]string{}, b.Plan.Profiles...),
		Official: b.Plan.Official,
	}
	guesses, err := adapt.ParseFile(b.File, nil)
	if b.File != "" && (!b.Try || files.Exists(b.File)) {
		guesses, err = adapt.ReadFile(b.File)
	}
	if err != nil {
		return nil, err
	}
	if len(b.Packages) == 0 {
		b.Packages = guesses.Packages()
	}
	if len(b.Packages) == 0 {
		return nil, finding.Errorf("no-packages", "the file names no package").At(b.File, 0).
			Remedyf("add a stanza such as: Package: clpeak/trixie")
	}
	if b.DryRun {
		return guesses, nil
	}
	return guesses, b.Build.Check(ctx, b.request.Architecture, suite.Codename)
}

// attempt is a route, with the guesses under which it was found.
type attempt struct {
	*Outcome
	guesses *adapt.File
	// offered are the guesses that would unblock or shorten it.
	offered []route.Guess
}

func (b *backport) find(ctx context.Context, guesses *adapt.File) (attempt, error) {
	guesses, err := b.retarget(guesses)
	if err != nil {
		return attempt{}, err
	}
	options := b.Plan
	var required []Requirement
	options.Guesses, required, err = require(guesses, b.required)
	if err != nil {
		return attempt{}, err
	}
	found, err := plan.Route(ctx, b.Packages, b.builtEarlier(), options)
	if err != nil {
		return attempt{}, err
	}
	o := &Outcome{
		Format: Format, OK: found.OK, Request: b.request, Steps: []*Step{}, Guesses: []route.Guess{},
		Requirements: required, Findings: slices.Concat(b.Plan.Archive.Warnings(), found.Findings),
	}
	for _, s := range found.Steps {
		step := &Step{Step: *s, Directory: path.Join(s.Name, s.ID), Status: Planned}
		if s.Blocked {
			step.Status = result.Blocked
		}
		o.Steps = append(o.Steps, step)
		for _, f := range s.Findings {
			if b.DryRun && f.Severity == finding.Warning { // in a real run, the step's result has them
				f.Message = s.Source + ": " + f.Message
				o.Findings = append(o.Findings, f)
			}
		}
	}
	if b.Step != "" {
		err = o.narrow(b.Step)
	}
	return attempt{o, options.Guesses, found.Guesses}, err
}

// retarget adds Options.Targets to the guesses of the packages that were asked for.
func (b *backport) retarget(guesses *adapt.File) (_ *adapt.File, err error) {
	if len(b.Targets) == 0 {
		return guesses, nil
	}
	for _, target := range b.Targets {
		if err := gpu.CheckTargetName(target).Err(); err != nil {
			return nil, fmt.Errorf("--targets: %s", err.Error())
		}
	}
	for _, name := range b.Packages {
		guesses, err = guesses.With(name, adapt.FieldTargets, strings.Join(b.Targets, " "))
		if err != nil {
			return nil, err
		}
	}
	return guesses, nil
}

// builtEarlier lists the sources that have a result in OUT.
func (b *backport) builtEarlier() (sources []string) {
	if b.Plan.Out == "" {
		return nil
	}
	records, _ := fs.Glob(files.Dir(b.Plan.Out), path.Join("*", b.request.Suite, "*", result.FileName))
	for _, record := range records {
		if r, err := result.Read(filepath.Join(b.Plan.Out, path.Dir(record))); err == nil {
			sources = append(sources, r.Source)
		}
	}
	return sources
}

// narrow leaves out all steps but one and those that it needs.
func (o *Outcome) narrow(source string) error {
	step := o.Step(source)
	if step == nil {
		sources := lists.Map(o.Steps, func(other *Step) string { return other.Source })
		return fmt.Errorf("the route has no step %q; %s\n  if the route has changed, write its pipeline again",
			source, suggest.Hint(source, sources))
	}
	o.Steps = append(o.Before(step), step)
	o.OK = step.Status == Planned
	if o.OK {
		o.Findings = o.Findings.AsWarnings() // the dead ends are those of other steps
	}
	return nil
}

// build builds the steps that are of use, and records how each ended.
func (b *backport) build(ctx context.Context, a attempt) error {
	if b.DryRun {
		return nil
	}
	if b.Found != nil {
		b.Found(a.Outcome)
	}
	if err := checkout.MakeIgnored(b.Plan.Out); err != nil {
		return err
	}
	if err := b.store(a.Outcome); err != nil { // so that a kill loses no requirement
		return err
	}
	steps := lists.Filter(a.Steps, func(step *Step) bool { return step.Status == Planned })
	tasks, jobs := make([]builder.Task, len(steps)), make([]*plan.Job, len(steps))
	for i, step := range steps {
		tasks[i].Name = fmt.Sprintf("[%d/%d] %s", i+1, len(steps), step.Source)
		tasks[i].Plan = func(ctx context.Context) (_ *plan.Job, err error) {
			jobs[i], err = b.planStep(ctx, a, step)
			return jobs[i], err
		}
		for j, earlier := range steps[:i] {
			if slices.Contains(step.Needs, earlier.Source) {
				tasks[i].After = append(tasks[i].After, j)
			}
		}
	}
	results, err := builder.Run(ctx, tasks, b.Build)
	if err != nil {
		return err
	}
	for i, step := range steps {
		if earlier := b.failed[a.key(step.Source)]; earlier != nil && earlier.Result != nil {
			results[i] = *earlier.Result
		}
		if jobs[i] != nil && results[i].Status == result.Failed {
			for _, bound := range askedFor(ctx, jobs[i], results[i].Excerpt) {
				asked := Requirement{step.Source, step.Package, bound.String()}
				step.asked, results[i].Findings = append(step.asked, asked), append(results[i].Findings, asked.tooOld())
			}
		}
		a.record(step, results[i])
	}
	return nil
}

// store writes an outcome to OUT, unless it is only a part of the route.
func (b *backport) store(o *Outcome) error {
	if b.Step != "" {
		return nil
	}
	return o.write(b.Plan.Out)
}

// planStep plans a step against the repository as it is now.
func (b *backport) planStep(ctx context.Context, a attempt, step *Step) (*plan.Job, error) {
	if earlier := b.failed[a.key(step.Source)]; earlier != nil {
		return nil, earlier.Findings
	}
	options := b.Plan
	if !step.Requested {
		options.Orig, options.Ref = "", ""
	}
	pkg, err := plan.Load(ctx, step.Package, options)
	if err != nil {
		return nil, err
	}
	options.Archive, options.Out = options.Archive.View(step.Hidden), filepath.Join(options.Out, pkg.Name)
	options.Variants, options.Profiles = []string{step.Variant}, step.Profiles
	options.Guesses, options.Awaits = a.guesses, step.Awaits
	work, err := plan.Make(ctx, pkg, options)
	if err != nil {
		return nil, err
	}
	return work.Jobs[0], nil
}

// record gives a step its result.
func (o *Outcome) record(step *Step, r result.Result) {
	step.Status, step.Reused, step.Findings = r.Status, r.Reused, r.Findings
	if r.ID != "" {
		step.Version, step.Result = r.Version, &r
	}
	if r.Status == result.Built && !r.OK() {
		step.Status, step.Findings = result.Failed, slices.Concat(r.Findings, r.TestErrors())
	}
	o.OK = o.OK && r.OK()
	if r.Status != result.Blocked {
		return
	}
	for _, other := range o.Before(step) {
		if other.Status != result.Built && other.Status != result.Blocked {
			step.Findings = append(step.Findings,
				finding.Errorf("step-blocked", "it needs %s, which was not built", other.Source))
		}
	}
}
