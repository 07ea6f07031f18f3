package pipeline

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/redact"
)

// Check refuses options that cannot be written into a pipeline, which is committed for all to read.
func (o Options) Check() error {
	// In a command, a password may come from one of the CI's variables.
	variable := regexp.MustCompile(`[\w-]*:?\$\{?\w+\}?(:\$\{?\w+\}?)?@|[?&]\w+=\$\{?\w+\}?`)
	literal := regexp.MustCompile(`\blogin\s+\S+\s+password\s+["']?[^\s$"'%]`) // as in apt's auth.conf
	texts := slices.Concat([]string{o.Package, o.Deb}, o.PlanArgs, o.BuildArgs)
	for _, command := range o.Before {
		if literal.MatchString(command) {
			return passwordInPipeline("a command of --before")
		}
		texts = append(texts, variable.ReplaceAllString(command, ""))
	}
	for _, text := range texts {
		if redact.Holds(text) {
			return passwordInPipeline(redact.Text(text))
		}
		if !utf8.ValidString(text) {
			return fmt.Errorf("%q is not UTF-8, and so cannot be written in YAML", text)
		}
	}
	for _, tag := range o.Tags {
		if strings.Contains(tag, "$") || !utf8.ValidString(tag) {
			return fmt.Errorf("%q is not a runner's tag", tag)
		}
	}
	return nil
}

func passwordInPipeline(where string) error {
	return finding.Errorf("password-in-pipeline", "%s has a password or token, which the pipeline would publish", where).
		Remedyf("keep it in a CI variable: give --deb as GPUDEB_DEB, and write apt's auth.conf with --before\n" +
			`--before 'echo "machine HOST login USER password $PASSWORD" >/etc/apt/auth.conf'`)
}

// Check says what is likely to fail a pipeline that is written from this plan and these options.
func Check(engine Engine, planned *plan.Plan, options Options) finding.List {
	var findings finding.List
	for _, cell := range planned.Cells {
		if !cell.Buildable {
			findings = append(findings, finding.Warnf("cell-unbuildable",
				"%s cannot be built now, so its job will fail", cell.ID).
				Remedyf("to see why: gpudeb plan --suite %s --variant %s", cell.Suite, cell.Variant))
		}
	}
	if engine == GitLab && planned.Architecture != "amd64" && len(options.Tags) == 0 {
		findings = append(findings, finding.Warnf("runner-unnamed",
			"jobs without tags usually get amd64 runners, which cannot build for %s", planned.Architecture).
			Remedyf("choose the runners with --tag"))
	}
	onGitHubsSystem := engine == GitHub && options.Image == NoImage && len(options.Tags) == 0
	if onGitHubsSystem && slices.ContainsFunc(planned.Cells, func(c *plan.Cell) bool { return c.Suite != gitHubSuite }) {
		findings = append(findings, finding.Warnf("runner-is-ubuntu",
			"GitHub's runners are Ubuntu %s, and have neither the system nor the mirror of another suite", gitHubSuite).
			Remedyf("leave out --image, or name your own runners with --tag"))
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
