package builder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/repo"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source"
)

// cellBuild is one cell on its way to a result.
type cellBuild struct {
	Options
	job    *plan.Job
	cpus   int // its share
	sink   progress.Sink
	result result.Result

	// What the stages hand on.
	written source.Written
	built   backend.Result
}

// run waits until no other run is building the cell, into its directory or into the repository. Then it makes sure
// that the cell's version is still free, and goes on to the result. The caller settles the error.
func (b *cellBuild) run(ctx context.Context) error {
	if b.job.Draft {
		b.Repo, b.SignKey = "", ""
	}
	b.result = b.newResult()
	unlock, err := lockDir(ctx, b.job.Dir, b.sink)
	if err != nil {
		return err
	}
	defer unlock()
	if b.Repo != "" && b.job.Buildable {
		waiting := func() { b.sink.Stepf("waiting for another build of %s for %s", b.job.Source, b.Repo) }
		unreserve, err := b.repository().Reserve(ctx, b.job.Suite, b.job.Source, waiting)
		if err != nil {
			return err
		}
		defer unreserve()
	}
	b.job, err = b.job.Current(ctx)
	b.result = b.newResult()
	if err != nil {
		return err
	}
	if err := takeTurn(b.job.Dir, b.job.Source); err != nil {
		return err
	}
	if earlier, ok := b.reusable(); ok {
		b.result = earlier
		defer b.sink.Stepf("unchanged")
		return b.testAndPublish(ctx)
	}
	b.rebuild(ctx)
	return nil
}

// rebuild builds the cell, stores its result and publishes it. An interruption leaves the earlier result as it was.
func (b *cellBuild) rebuild(ctx context.Context) {
	var err error
	began := time.Now()
	if b.Update {
		b.job, err = b.job.Unpublished(ctx)
		b.result = b.newResult()
	}
	if err == nil {
		err = b.build(ctx)
	}
	if errors.Is(err, archive.ErrGone) {
		err = b.buildFromNewIndexes(ctx)
	}
	b.result.Seconds = time.Since(began).Round(10 * time.Millisecond).Seconds()
	b.store(ctx, err)
	// The result is stored first, so that an interruption of the tests or of publishing does not cost the build.
	if b.result.Status == result.Built && (b.Repo != "" || b.Test != nil) {
		b.store(ctx, b.testAndPublish(ctx))
	}
	if ctx.Err() == nil {
		b.sink.Stepf("%s", b.result.Status)
	}
}

// store writes the result with err as its outcome, unless that is only an interruption.
func (b *cellBuild) store(ctx context.Context, err error) {
	b.settle(err)
	if err == nil || ctx.Err() == nil {
		b.settle(b.result.Write(b.job.Dir))
	}
}

// reusable returns the earlier result if it may stand for this build, and all its files are as it left them.
func (b *cellBuild) reusable() (result.Result, bool) {
	earlier, err := result.Read(b.job.Dir)
	if !b.SkipExisting && !b.Update {
		return earlier, false
	}
	if err != nil || earlier.Status != result.Built || earlier.BuildHash != b.result.BuildHash {
		return earlier, false
	}
	for _, f := range earlier.Findings {
		if f.Tag == finding.TagLibraryNotInDepends && !slices.Contains(b.Allow, f.Tag) { // it once only warned
			return earlier, false
		}
	}
	for _, file := range earlier.Files {
		if now, err := describeFile(b.path(file.Name)); err != nil || now != file {
			return earlier, false
		}
	}
	earlier.Reused = true
	return earlier, true
}

func (b *cellBuild) path(name string) string { return filepath.Join(b.job.Dir, name) }

func (b *cellBuild) newResult() result.Result {
	r := b.job.Result(b.job.Target.Arch)
	r.Draft = b.job.Draft
	r.Status, r.Findings = result.Unbuildable, slices.Clone(b.job.Findings)
	if b.job.Buildable {
		r.Status, r.BuildHash = result.Built, fmt.Sprintf("%x", sha256.Sum256([]byte(b.inputs())))
	}
	return r
}

// inputs is what must be the same for an earlier build to be kept.
func (b *cellBuild) inputs() string {
	job := b.job
	if !b.Update {
		return fmt.Sprintf("%q", []any{
			job.InputHash, job.Version, job.Target.Arch, job.Base.Key(), job.Solution.Key(),
			job.Profiles, b.BuildOptions, b.Backend, b.SignKey,
		}) + strings.Join(b.Allow, " ")
	}
	// As in Debian's archive, an update of the suite's own packages is no reason to build again.
	isOwn := func(p *archive.Package) bool { return p.Suite == archive.InRepo }
	own := archive.Solution{Install: lists.Filter(slices.Concat(job.Base.Install, job.Solution.Install), isOwn)}
	isParallel := func(option string) bool { return strings.HasPrefix(option, "parallel=") }
	options := lists.Without(b.BuildOptions, isParallel)
	return fmt.Sprintf("%q", []any{job.InputHash, job.Version, job.Target.Arch, own.Key(), job.Profiles, options})
}

// settle records an error as the cell's outcome.
func (b *cellBuild) settle(err error) {
	if err == nil {
		return
	}
	findings, status := finding.From(err), result.Failed
	if findings == nil {
		findings, status = finding.List{finding.Errorf(finding.TagToolFailure, "%v", err)}, result.Errored
	}
	b.result.Findings, b.result.Status = append(b.result.Findings, findings...), status
	b.result.Redact()
}

// note records warnings, and returns the findings that stop the cell.
func (b *cellBuild) note(findings finding.List, err error) error {
	for _, f := range findings {
		if f.Severity != finding.Error {
			b.result.Findings = append(b.result.Findings, f)
		}
	}
	return cmp.Or(err, findings.Err())
}

// build takes the cell through its stages. They work in a directory of their own, so that the cell's directory only
// ever holds packages that passed their checks.
func (b *cellBuild) build(ctx context.Context) error {
	if !b.job.Buildable {
		return nil
	}
	work := b.path(workDir)
	for _, earlier := range []string{workDir, failedDir, result.TestsDir} {
		if err := os.RemoveAll(b.path(earlier)); err != nil {
			return err
		}
	}
	defer os.RemoveAll(work)
	for _, stage := range b.stages() {
		if err := stage(ctx); err != nil {
			if ctx.Err() == nil {
				b.keepFailed()
			}
			return err
		}
	}
	return nil
}

// buildFromNewIndexes is the second try, after the archive has dropped a package that the cached indexes listed.
func (b *cellBuild) buildFromNewIndexes(ctx context.Context) (err error) {
	b.job, err = b.job.Again(ctx)
	if err != nil {
		return err
	}
	b.result, b.written = b.newResult(), source.Written{}
	return b.build(ctx)
}

// keepFailed sets aside whatever a failed build made, for the user to examine.
func (b *cellBuild) keepFailed() {
	b.result.Files = []result.File{}
	if b.written.Dsc == "" {
		return
	}
	err := os.Rename(b.path(workDir), b.path(failedDir))
	if err == nil && len(b.built.Files) > 0 {
		b.result.Findings = append(b.result.Findings,
			finding.Infof("packages-set-aside", "the packages that were built are in %s", b.path(failedDir)))
	}
}

// publish adds the result's files to the repository.
func (b *cellBuild) publish(ctx context.Context) error {
	if b.Repo == "" {
		return nil
	}
	upload := repo.Upload{Codename: b.job.Suite, Architecture: b.result.Architecture, Source: b.result.Source}
	for _, file := range b.result.Files {
		upload.Files = append(upload.Files, b.path(file.Name))
	}
	return b.note(b.repository().Add(ctx, upload))
}
