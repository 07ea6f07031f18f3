package pipeline

import (
	"bytes"
	"cmp"
	"path/filepath"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
)

// Check says what is likely to fail a pipeline that is written from this plan and these options.
func Check(planned *plan.Plan, options Options) finding.List {
	var findings finding.List
	for _, cell := range planned.Cells {
		if !cell.Buildable {
			findings = append(findings, finding.Warnf("cell-unbuildable",
				"%s cannot be built now, so its job will fail", cell.ID).
				Remedyf("to see why: gpudeb plan --suite %s --variant %s", cell.Suite, cell.Variant))
		}
	}
	if filepath.IsAbs(options.Package) {
		findings = append(findings, finding.Warnf("path-outside-checkout",
			"the jobs will look for %s on the runner", options.Package).
			Remedyf("run gpudeb ci at the root of the repository, and give the path from there"))
	}
	if options.Deb == "" && cmp.Or(options.Image, DefaultImage) == DefaultImage {
		findings = append(findings, finding.Infof("no-gpudeb-in-image", "the jobs' images lack gpudeb").
			Remedyf("give --deb, or set the CI variable GPUDEB_DEB to the URL or path of its .deb"))
	}
	return findings
}

// IsGenerated reports whether text starts as Write's does.
func IsGenerated(text []byte) bool { return bytes.HasPrefix(text, []byte(`# Written by "gpudeb ci `)) }
