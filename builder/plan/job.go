package plan

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/source"
)

// Job is a cell with all that writing and building it takes.
type Job struct {
	*Cell
	Package *source.Package
	Spec    source.Spec
	Target  *archive.Target
	// Dir is the cell's directory among the results.
	Dir      string
	Profiles []string
	// Depends and Conflicts are reduced to the architecture and profiles. Core is the toolkit's part of Depends.
	Depends, Conflicts, Core relation.List
	// Base is the base system, and Solution what Depends adds to it.
	Base, Solution archive.Solution
	// Writable says that the source package can be written, even if its build dependencies cannot be installed.
	Writable bool
	Draft    bool // as in Options

	work     *Work
	variant  *control.Variant // of Package, which may be adapted
	written  *control.Variant // of the package as it was loaded
	frozen   *Cell            // the stored cell whose version and inputs the job must have, if there is one
	known    []record         // the earlier versions that it was numbered from
	rebuild  bool             // it may not have a version that the local repository has, even from the same inputs
	resolved bool             // its toolkit was found

	lacksPackages bool // its toolkit or its other build dependencies cannot be installed
}

func (w *Work) newJob(target *archive.Target, variant *control.Variant) *Job {
	cell := &Cell{
		ID: target.Suite.Codename + "/" + variant.Name, Suite: target.Suite.Codename, Pocket: target.Suite.Pocket,
		Variant: variant.Name, Source: variant.Source, Binaries: append([]string{}, variant.Binaries...),
		Adaptations: []adapt.Adaptation{},
	}
	return &Job{
		Cell: cell, Package: w.Package, Target: target, Dir: filepath.Join(w.Out, cell.ID), Profiles: w.Profiles,
		work: w, variant: variant, written: variant,
		Draft: w.options.Draft,
	}
}

// Again plans the job anew, from indexes that are read again. It keeps its version.
func (j *Job) Again(ctx context.Context) (*Job, error) {
	j.Target.Reload()
	again := j.work.newJob(j.Target, j.written)
	again.frozen = cmp.Or(j.frozen, j.Cell)
	return again, again.fill(ctx)
}

// Current returns the job, or plans it anew if another run has used a version of its source since it was planned.
// Call it with the cell's directory locked, and the version stays free.
func (j *Job) Current(ctx context.Context) (*Job, error) {
	if !j.Writable || j.Draft {
		return j, nil
	}
	known, err := j.records(ctx)
	if err != nil || slices.Equal(known, j.known) {
		return j, err
	}
	current := j.work.newJob(j.Target, j.written)
	current.frozen = j.frozen
	if err := current.fill(ctx); err != nil {
		return j, err
	}
	return current, current.compareWithNext(ctx)
}

// fill works the cell out. What is wrong with it goes among its findings; the error is a failure of the tools.
func (j *Job) fill(ctx context.Context) error {
	if j.frozen != nil {
		j.Version = j.frozen.Version
	}
	if err := fetchIndexes(ctx, j.Target); err != nil {
		return err
	}
	if err := j.resolve(ctx); err != nil {
		return err
	}
	j.lacksPackages = !j.resolved && j.laterFlavour(ctx) != nil
	if err := j.note(j.checkSource(ctx)); err != nil {
		return err
	}
	j.Writable = !j.Findings.HasErrors()
	if problems := j.work.checkArchitecture(j.written); len(problems) > 0 {
		j.Findings = append(problems, j.Findings...)
	} else if err := j.note(j.solve(ctx)); err != nil {
		return err
	}
	j.Buildable = !j.Findings.HasErrors()
	if j.lacksPackages {
		j.Findings = append(j.Findings, j.advise(ctx)...)
	}
	return ctx.Err()
}

// note adds the findings that err wraps to the cell's, and returns any other error.
func (j *Job) note(err error) error {
	findings, failure := finding.Split(err)
	j.Findings = append(j.Findings, findings...)
	return failure
}

// fetchIndexes gets side by side all that a cell will ask for.
func fetchIndexes(ctx context.Context, target *archive.Target) error {
	var errs [3]error
	var group sync.WaitGroup
	group.Go(func() { _, errs[0] = target.Index(ctx) })
	group.Go(func() { _, errs[1] = target.Sources(ctx) })
	group.Go(func() { _, errs[2] = target.NextSources(ctx) })
	group.Wait()
	return cmp.Or(errs[:]...)
}

// resolve finds the cell's toolkit and build dependencies.
func (j *Job) resolve(ctx context.Context) error {
	index, err := j.Target.Index(ctx)
	if err != nil {
		return err
	}
	if err := j.note(j.adapt(ctx, index)); err != nil {
		return err
	}
	flavour, findings := j.Package.Packaging.Resolve(j.variant, index, j.Profiles)
	j.Findings, j.resolved = append(j.Findings, findings...), !findings.HasErrors()
	j.Toolchain, j.Targets = flavour.Toolchain, append([]string{}, flavour.Toolchain.Targets...)
	j.Spec = source.Spec{Flavour: flavour, Suite: j.Target.Suite, Official: j.work.Official}
	j.Spec.AsFirstPlanned = j.frozen != nil && j.frozen.Version != "" && j.frozen.Distribution == ""
	// The pocket is among the inputs where it changes the source package. Official implies the plain backports.
	if !j.aimsAtPocket() || j.work.Official && j.Pocket == "backports" {
		j.Spec.Suite.Pocket = ""
	}

	depends, conflicts := j.Package.Packaging.BuildRelations(flavour)
	j.Depends, j.Conflicts = depends.Reduce(j.Target.Arch, j.Profiles), conflicts.Reduce(j.Target.Arch, j.Profiles)
	j.Core, j.BuildDepends = flavour.Core.Reduce(j.Target.Arch, j.Profiles), j.Depends.Strings()
	return nil
}

// checkSource numbers the cell, checks that its patches apply, and looks for what its toolkit rejects.
func (j *Job) checkSource(ctx context.Context) (err error) {
	j.InputHash, err = j.Package.InputHash(ctx, j.Spec)
	if err != nil {
		return err
	}
	if err := j.compareWithFrozen(); err != nil {
		return err
	}
	if err := j.note(j.number(ctx)); err != nil || !j.resolved {
		return err
	}
	findings, err := j.Package.Check(ctx, j.Spec)
	j.Findings = append(j.Findings, findings...)
	if err != nil || findings.HasErrors() {
		return err
	}
	hazards, err := j.hazards(ctx)
	j.Findings = append(j.Findings, hazards...)
	return err
}
