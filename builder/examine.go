package builder

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/buildlog"
	"github.com/gpudeb/gpudeb/builder/sandbox"
	"github.com/gpudeb/gpudeb/builder/verify"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
)

// verify checks what a build made, and records its device code.
func (b *cellBuild) verify(ctx context.Context, built sandbox.Result) error {
	debs := slices.DeleteFunc(slices.Clone(built.Files), func(path string) bool {
		return filepath.Ext(path) != ".deb" || strings.Contains(filepath.Base(path), "-dbgsym_")
	})
	report, err := devicecode.Inspect(ctx, nil, debs...)
	if err != nil {
		return err
	}
	for _, file := range report.Files {
		file.Package = filepath.Base(file.Package)
		b.result.DeviceCode = append(b.result.DeviceCode, file)
	}
	index, err := b.cell.Target.Index(ctx)
	if err != nil {
		return err
	}
	libraries, err := verify.Libraries(ctx, debs, report.Objects, slices.Concat(b.cell.Base.Install, b.cell.Solution.Install), index)
	return b.note(slices.Concat(report.Findings, verify.Targets(b.cell.Toolchain, b.result.DeviceCode), libraries), err)
}

// explain replaces a bare "the build failed" with what its log says.
func (b *cellBuild) explain(failure finding.Finding, logPath string) error {
	log, err := os.Open(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	diagnosis, err := buildlog.Diagnose(log)
	if err != nil {
		return err
	}
	b.result.Excerpt = append(b.result.Excerpt, diagnosis.Excerpt...)
	failure = finding.Errorf(failure.Tag, "the build failed: %s", strings.TrimSpace(diagnosis.Text)).
		At(logPath, diagnosis.Line).Remedyf("to look around in the failed build, add --shell")
	if cause := diagnosis.Cause; cause != nil {
		failure.Tag, failure.Message, failure.Remedy = cause.Tag, failure.Message+"\n"+cause.Meaning, cause.Remedy
	}
	return failure
}
