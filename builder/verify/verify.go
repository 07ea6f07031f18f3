// Package verify checks what a build made: that its packages hold the GPU code that their variant declares, and can be
// installed and run.
package verify

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// build is what the checks look at.
type build struct {
	job        *plan.Job
	debs       []string        // without the packages of debugging symbols
	controls   []deb822.Stanza // of each of debs
	code       devicecode.Report
	hostStatus []byte
}

// checks all run after each build. docs/building.md lists their findings.
var checks = []func(context.Context, build) (finding.List, error){
	checkTargets, checkStubs, checkLibraries, checkInstallable, checkOverlap,
}

// Build checks the files that a job's build made. It also returns those in its packages that have device code.
// For a build on this machine, hostStatus is dpkg's status file: what the machine has counts as available.
func Build(
	ctx context.Context, job *plan.Job, paths []string, hostStatus []byte,
) ([]devicecode.File, finding.List, error) {
	b, err := examine(ctx, paths)
	if err != nil {
		return nil, nil, err
	}
	b.job, b.hostStatus = job, hostStatus
	for i, file := range b.code.Files {
		b.code.Files[i].Package = filepath.Base(file.Package)
	}
	findings := b.code.Findings
	for _, check := range checks {
		found, err := check(ctx, b)
		if err != nil {
			return nil, nil, err
		}
		findings = append(findings, found...)
	}
	return b.code.Files, findings, nil
}

func examine(ctx context.Context, paths []string) (b build, err error) {
	for _, path := range paths {
		if !isChecked(path) {
			continue
		}
		control, err := readControl(ctx, path)
		if err != nil {
			return b, err
		}
		b.debs, b.controls = append(b.debs, path), append(b.controls, control)
	}
	b.code, err = devicecode.Inspect(ctx, nil, b.debs...)
	return b, err
}

func isChecked(path string) bool {
	return filepath.Ext(path) == ".deb" && !strings.Contains(filepath.Base(path), "-dbgsym_")
}

// readControl does not use pault's reader of .deb files, which would bring an unmaintained xz decoder with it.
func readControl(ctx context.Context, deb string) (deb822.Stanza, error) {
	text, err := tool.Output(tool.DpkgDeb.Command(ctx, "--field", "--", deb))
	return deb822.Stanza(text), err
}
