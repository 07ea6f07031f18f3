package builder

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/buildlog"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/verify"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// stages are the steps from a job to packages in its directory. The first that fails ends the build.
func (b *cellBuild) stages() []func(context.Context) error {
	return []func(context.Context) error{b.writeSource, b.buildBinaries, b.admitBinaries, b.verify, b.sign, b.deliver}
}

func (b *cellBuild) writeSource(ctx context.Context) (err error) {
	b.sink.Stepf("writing the source package")
	b.written, err = b.job.Package.Write(ctx, b.job.Spec, b.path(workDir))
	if err != nil {
		return err
	}
	return readShelf(b.job).check(b.written.Files) // now, not after a long build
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
		Profiles: b.job.Profiles, Options: b.BuildOptions, Parallel: b.cpus,
		Ccache: b.Ccache || b.job.Draft || b.SharedCcache.Address != "", SharedCcache: b.SharedCcache,
		Family: b.job.Package.Name, Variant: b.job.Variant, Draft: b.job.Draft,
		AcceptLicences: b.AcceptLicences, Shell: b.Shell, ShellPackages: b.ShellPackages,
		Out: b.path(workDir + "/binaries"), Log: b.echoing(log), Progress: b.sink,
	})
	b.result.Findings = append(b.result.Findings, b.built.Findings...)
	if compiles, hits := b.built.Compiles, b.built.CacheHits; compiles > 0 {
		b.result.Ccache = &result.Ccache{Compiles: compiles, Hits: hits}
		b.result.Findings = append(b.result.Findings, finding.Infof("ccache",
			"the compile cache had %d of %d compiles (%d%%)", hits, compiles, 100*hits/compiles))
	}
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
		At(log.Name(), diagnosis.Line).Remedyf("to look around in the failed tree, run the same command with --shell")
	if cause := diagnosis.Cause; cause != nil {
		failure.Tag, failure.Message, failure.Remedy = cause.Tag, failure.Message+"\n"+cause.Meaning, cause.Remedy
	}
	return failure
}

// admitBinaries puts what the build made beside the source package. The package's own code chose these files' names,
// so none may pass for a source package, or for one of gpudeb's own files.
func (b *cellBuild) admitBinaries(context.Context) error {
	for i, made := range b.built.Files {
		name := filepath.Base(made)
		to := filepath.Join(b.path(workDir), name)
		isList := strings.HasSuffix(name, ".dsc") || strings.HasSuffix(name, ".changes") && made != b.built.Changes
		if isList || files.Exists(to) || slices.Contains(reservedNames, name) {
			return finding.Errorf("foreign-file", "the build's .changes lists %s, which is not the build's to write", name).
				Remedyf("give the file another name in debian/rules")
		}
		if err := os.Rename(made, to); err != nil {
			return err
		}
		b.built.Files[i] = to
	}
	return os.Remove(filepath.Dir(b.built.Changes))
}

func (b *cellBuild) verify(ctx context.Context) error {
	b.sink.Stepf("checking the packages")
	status, err := backend.HostStatus(b.Backend)
	if err != nil {
		return err
	}
	code, findings, err := verify.Build(ctx, b.job, b.built.Files, status)
	b.result.DeviceCode = append(b.result.DeviceCode, code...)
	for i, f := range findings {
		if f.Severity != finding.Error {
			continue
		}
		if slices.Contains(b.Allow, f.Tag) {
			findings[i].Severity = finding.Warning
		} else {
			findings[i].Remedy = strings.TrimSpace(f.Remedy + "\nto accept the packages as they are, add --allow " + f.Tag)
		}
	}
	return b.note(findings, err)
}

func (b *cellBuild) deliver(context.Context) error {
	paths := slices.Concat(b.written.Files, b.built.Files)
	for _, path := range slices.Sorted(slices.Values(paths)) {
		file, err := describeFile(path)
		if err != nil {
			return err
		}
		b.result.Files = append(b.result.Files, file)
	}
	return deliver(b.job, paths)
}
