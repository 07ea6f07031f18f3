// Package verify checks what a build made: that its packages hold the GPU code that their variant declares, and can be
// run once they are installed.
package verify

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
)

// build is what the checks look at.
type build struct {
	job  *plan.Job
	debs []string // without the packages of debugging symbols
	code devicecode.Report
}

// checks all run after each build. docs/building.md lists their findings.
var checks = []func(context.Context, build) (finding.List, error){checkTargets, checkLibraries}

// Build checks the files that a job's build made. It also returns those in its packages that have device code.
func Build(ctx context.Context, job *plan.Job, paths []string) ([]devicecode.File, finding.List, error) {
	debs := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return filepath.Ext(path) != ".deb" || strings.Contains(filepath.Base(path), "-dbgsym_")
	})
	code, err := devicecode.Inspect(ctx, nil, debs...)
	if err != nil {
		return nil, nil, err
	}
	for i, file := range code.Files {
		code.Files[i].Package = filepath.Base(file.Package)
	}
	findings := code.Findings
	for _, check := range checks {
		found, err := check(ctx, build{job, debs, code})
		if err != nil {
			return nil, nil, err
		}
		findings = append(findings, found...)
	}
	return code.Files, findings, nil
}
