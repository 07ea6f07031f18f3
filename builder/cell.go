package builder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/buildlog"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/repo"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/verify"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source"
)

// cellBuild is one cell on its way to a result.
type cellBuild struct {
	Options
	job    *plan.Job
	sink   progress.Sink
	result result.Result

	// What the stages hand on.
	written source.Written
	built   backend.Result
}

// run builds the cell and stores its result. An interrupted build leaves the earlier result as it was.
func (b *cellBuild) run(ctx context.Context) result.Result {
	began := time.Now()
	b.result = b.newResult()
	unlock, err := b.lockDir(ctx)
	if err != nil {
		b.settle(err)
		return b.result
	}
	defer unlock()

	if earlier, ok := b.reusable(); ok {
		b.result = earlier
		b.settle(b.publish(ctx, b.job.Dir))
		b.sink.Stepf("unchanged")
		return b.result
	}
	err = b.build(ctx)
	if errors.Is(err, archive.ErrGone) {
		err = b.buildFromNewIndexes(ctx)
	}
	b.settle(err)
	b.result.Seconds = time.Since(began).Round(10 * time.Millisecond).Seconds()
	if ctx.Err() == nil {
		b.settle(b.result.Write(b.job.Dir))
		b.sink.Stepf("%s", b.result.Status)
	}
	return b.result
}

func (b *cellBuild) newResult() result.Result {
	r := b.job.Result(b.job.Target.Arch)
	r.Status, r.Findings = result.Unbuildable, slices.Clone(b.job.Findings)
	if b.job.Buildable {
		inputs := fmt.Sprintf("%q", []any{
			r.InputHash, r.Version, r.Architecture, b.job.Base.Key(), b.job.Solution.Key(),
			b.job.Profiles, b.BuildOptions, b.Backend, b.SignKey,
		})
		r.Status, r.BuildHash = result.Built, fmt.Sprintf("%x", sha256.Sum256([]byte(inputs)))
	}
	return r
}

// settle records an error as the cell's outcome.
func (b *cellBuild) settle(err error) {
	if err == nil {
		return
	}
	findings, status := finding.From(err), result.Failed
	if findings == nil {
		findings, status = finding.List{finding.Errorf("tool-failure", "%v", err)}, result.Errored
	}
	b.result.Findings, b.result.Status = append(b.result.Findings, findings...), status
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
	if err := errors.Join(os.RemoveAll(work), os.RemoveAll(b.path(failedDir))); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	for _, stage := range []func(context.Context) error{b.writeSource, b.buildBinaries, b.verify, b.sign, b.deliver} {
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
	if b.job, err = b.job.Again(ctx); err != nil {
		return err
	}
	b.result = b.newResult()
	return b.build(ctx)
}

func (b *cellBuild) writeSource(ctx context.Context) (err error) {
	b.sink.Stepf("writing the source package")
	b.written, err = b.job.Package.Write(ctx, b.job.Spec, b.path(workDir))
	return err
}

func (b *cellBuild) buildBinaries(ctx context.Context) error {
	log, err := os.Create(b.path(logName))
	if err != nil {
		return err
	}
	defer log.Close()
	b.result.Log = logName
	b.built, err = backend.Build(ctx, b.Backend, backend.Request{
		Dsc: b.written.Dsc, Cache: b.Cache, Target: b.job.Target, Base: b.job.Base, Solution: b.job.Solution,
		Depends: b.job.Depends, Conflicts: b.job.Conflicts, Toolkit: b.job.Core,
		Distribution: b.job.Spec.Distribution, Since: b.job.Spec.Since,
		Profiles: b.job.Profiles, Options: b.BuildOptions, Parallel: (runtime.GOMAXPROCS(0) + b.Jobs - 1) / b.Jobs,
		Ccache: b.Ccache, AcceptLicences: b.AcceptLicences, Shell: b.Shell,
		Out: b.path(workDir), Log: log, Progress: b.sink,
	})
	if finding.Is(err, finding.TagBuildFailed) {
		return b.explain(ctx, log)
	}
	return err
}

// explain says why a build failed, from its log.
func (b *cellBuild) explain(ctx context.Context, log *os.File) error {
	diagnosis, err := buildlog.Diagnose(ctx, io.NewSectionReader(log, 0, limits.Binary))
	if err != nil {
		return err
	}
	b.result.Excerpt = append(b.result.Excerpt, diagnosis.Excerpt...)
	failure := finding.Errorf(finding.TagBuildFailed, "the build failed: %s", strings.TrimSpace(diagnosis.Text)).
		At(log.Name(), diagnosis.Line).Remedyf("to look around in the failed build, add --shell")
	if cause := diagnosis.Cause; cause != nil {
		failure.Tag, failure.Message, failure.Remedy = cause.Tag, failure.Message+"\n"+cause.Meaning, cause.Remedy
	}
	return failure
}

func (b *cellBuild) verify(ctx context.Context) error {
	b.sink.Stepf("checking the packages")
	code, findings, err := verify.Build(ctx, b.job, b.built.Files)
	b.result.DeviceCode = append(b.result.DeviceCode, code...)
	return b.note(findings, err)
}

// publish adds the result's files, which are in dir, to the repository.
func (b *cellBuild) publish(ctx context.Context, dir string) error {
	if b.Repo == "" {
		return nil
	}
	upload := repo.Upload{Codename: b.job.Suite, Architecture: b.result.Architecture, Source: b.result.Source}
	for _, file := range b.result.Files {
		upload.Files = append(upload.Files, filepath.Join(dir, file.Name))
	}
	return b.note(b.repository().Add(ctx, upload))
}
