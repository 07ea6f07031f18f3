package builder

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/repo"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/sandbox"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source"
)

// cellBuild is one cell on its way to a result.
type cellBuild struct {
	Options
	pkg      *source.Package
	plan     *plan.Plan
	cell     *plan.Cell
	dir      string
	parallel int
	sink     progress.Sink

	result result.Result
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
		b.settle(b.publish(ctx, b.dir))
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
		b.settle(b.result.Write(b.dir))
		b.sink.Stepf("%s", b.result.Status)
	}
	return b.result
}

func (b *cellBuild) newResult() result.Result {
	r := result.New(b.cell.ID)
	r.Source, r.Version, r.Architecture = b.cell.Source, b.cell.Version, b.cell.Target.Arch
	r.InputHash, r.Toolchain, r.Findings = b.cell.InputHash, b.cell.Toolchain, slices.Clone(b.cell.Findings)
	r.Status = result.Unbuildable
	if b.cell.Buildable {
		inputs := fmt.Sprintf("%q", []any{
			r.InputHash, r.Version, r.Architecture, b.cell.Base.Key(), b.cell.Solution.Key(),
			b.plan.Profiles, b.BuildOptions, b.Sandbox.Backend, b.SignKey,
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
	b.result.Findings = append(b.result.Findings,
		slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Severity == finding.Error })...)
	if err != nil {
		return err
	}
	return findings.Err()
}

// build works in a directory of its own, so that the cell's directory only ever holds packages that passed their checks.
func (b *cellBuild) build(ctx context.Context) error {
	if !b.cell.Buildable {
		return nil
	}
	work := filepath.Join(b.dir, workDir)
	if err := errors.Join(os.RemoveAll(work), os.RemoveAll(filepath.Join(b.dir, failedDir)), os.Mkdir(work, 0o777)); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := b.produce(ctx, work); err != nil {
		if ctx.Err() == nil {
			b.keepFailed(work)
		}
		return err
	}
	return b.deliver(work)
}

// buildFromNewIndexes is the second try, after the archive has dropped a package that the cached indexes listed.
func (b *cellBuild) buildFromNewIndexes(ctx context.Context) error {
	b.cell.Target.Reload()
	remade, err := b.plan.Remake(ctx, b.pkg, b.Plan, b.cell.ID)
	if err != nil {
		return err
	}
	b.cell = remade.Cells[0]
	b.result = b.newResult()
	return b.build(ctx)
}

func (b *cellBuild) produce(ctx context.Context, work string) error {
	b.sink.Stepf("writing the source package")
	written, err := b.pkg.Write(ctx, b.cell.Spec, work)
	if err != nil {
		return err
	}
	built, err := b.buildBinaries(ctx, written.Dsc, work)
	if err != nil {
		return err
	}
	b.sink.Stepf("checking the packages")
	if err := b.verify(ctx, built); err != nil {
		return err
	}
	if err := sign(ctx, b.SignKey, written.Changes, built.Changes); err != nil {
		return err
	}
	if b.result.Files, err = describeFiles(work); err != nil {
		return err
	}
	return b.publish(ctx, work)
}

func (b *cellBuild) buildBinaries(ctx context.Context, dsc, work string) (sandbox.Result, error) {
	log, err := os.Create(filepath.Join(b.dir, logName))
	if err != nil {
		return sandbox.Result{}, err
	}
	defer log.Close()
	b.result.Log = logName
	built, err := b.Sandbox.Build(ctx, sandbox.Request{
		Dsc: dsc, Target: b.cell.Target,
		Depends: b.cell.Depends, Conflicts: b.cell.Conflicts, Toolkit: b.cell.Core,
		Distribution: b.cell.Spec.Distribution, Since: b.cell.Spec.Since,
		Profiles: b.plan.Profiles, Options: b.BuildOptions, Parallel: b.parallel,
		Ccache: b.Ccache, AcceptLicences: b.AcceptLicences, Shell: b.Shell,
		Out: work, Log: log, Progress: b.sink,
	})
	if failure := finding.From(err); len(failure) == 1 && failure[0].Tag == sandbox.TagBuildFailed {
		return built, b.explain(failure[0], log.Name())
	}
	return built, err
}

// publish adds the result's files, which are in dir, to the repository.
func (b *cellBuild) publish(ctx context.Context, dir string) error {
	if b.Repo == "" {
		return nil
	}
	upload := repo.Upload{Codename: b.cell.Target.Suite.Codename, Architecture: b.result.Architecture, Source: b.result.Source}
	for _, file := range b.result.Files {
		upload.Files = append(upload.Files, filepath.Join(dir, file.Name))
	}
	return b.note(b.repository().Add(ctx, upload))
}
