// Package transition says what another release of CUDA or ROCm would do to the source packages of a suite,
// and which GPUs a new build has lost against an older one.
package transition

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/scan"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/source"
)

// Status is what the other release does to a source.
type Status string

// The statuses, from worst to best.
const (
	NotScanned Status = "not-scanned"
	Breaks     Status = "breaks"
	LosesGPUs  Status = "loses-gpus"
	Rebuild    Status = "rebuild"
)

// Outcome is what becomes of one source package.
type Outcome struct {
	Source  string `json:"source"`
	Version string `json:"version"`
	Status  Status `json:"status"`
	// Lost lists the GPUs that run its code now and would no longer, once the dropped targets are taken out.
	Lost []string `json:"lost"`
	// Findings are those that the suite's own release does not give too.
	Findings finding.List `json:"findings"`
}

// Report covers the sources of a suite that use a toolkit, by name.
type Report struct {
	// OK says that every source was scanned and none breaks.
	OK      bool        `json:"ok"`
	Suite   string      `json:"suite"`
	Toolkit gpu.Toolkit `json:"toolkit"`
	From    gpu.Release `json:"from"`
	To      gpu.Release `json:"to"`
	Sources []Outcome   `json:"sources"`
	// Findings are about the transition as a whole.
	Findings finding.List `json:"findings"`
}

// Read loads a .dsc or NAME/SUITE for a scan, with its patches applied and with its debian/.
func Read(ctx context.Context, name string, options source.Options) (*scan.Tree, error) {
	p, err := source.Load(ctx, name, options)
	if err != nil {
		return nil, err
	}
	tree := new(scan.Tree)
	var tooLarge error
	err = p.Walk(ctx, scan.Wants, func(name string, data []byte) {
		if tooLarge == nil {
			tooLarge = tree.Add(name, data)
		}
	})
	return tree, cmp.Or(err, tooLarge)
}

// Survey scans each source of a suite that is built with the goal's toolkit. The options need an Archive.
func Survey(ctx context.Context, suite archive.Suite, goal gpu.Toolchain, options source.Options) (Report, error) {
	report := Report{OK: true, Suite: suite.String(), Toolkit: goal.Toolkit, To: goal.Release(goal.Toolkit)}
	now, users, err := findUsers(ctx, options.Archive, suite, goal.Toolkit)
	if err != nil {
		return report, err
	}
	report.From, report.Sources = now.Release(goal.Toolkit), make([]Outcome, len(users))
	sink := options.Progress
	options.Progress = nil // the sources are read side by side
	var done atomic.Int64
	err = parallel.Times(len(users), func(i int) error {
		sink.Advance("scanning "+users[i].Name, done.Add(1)-1, int64(len(users)))
		outcome := Outcome{Source: users[i].Name, Version: users[i].Version, Lost: []string{}}
		tree, err := Read(ctx, fmt.Sprintf("%s=%s/%s", outcome.Source, outcome.Version, suite), options)
		if err == nil {
			err = outcome.judge(ctx, tree, now, goal)
		}
		if err != nil {
			outcome.Status, outcome.Findings = NotScanned, finding.From(err)
			if outcome.Findings == nil {
				outcome.Findings = finding.List{finding.Errorf(finding.TagNotScanned, "%v", err)}
			}
		}
		report.Sources[i] = outcome
		return ctx.Err()
	})
	report.OK = !slices.ContainsFunc(report.Sources, func(o Outcome) bool { return o.Findings.HasErrors() })
	return report, err
}

func (o *Outcome) judge(ctx context.Context, tree *scan.Tree, now, goal gpu.Toolchain) error {
	before, err := tree.Check(ctx, now)
	if err != nil {
		return err
	}
	after, err := tree.Check(ctx, goal)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(after, func(f finding.Finding) bool { return f.Tag == finding.TagTooLargeToScan }); at >= 0 {
		return after[at]
	}
	toolkit, _ := goal.Compiles()
	targets, packaged := tree.Targets(toolkit)
	o.Findings = newFindings(before, after, packaged)
	if tree.HasKernels() || len(targets) > 0 {
		o.Lost = lostGPUs(targets, now, goal)
	}
	switch {
	case o.Findings.HasErrors():
		o.Status = Breaks
	case len(o.Lost) > 0:
		o.Status = LosesGPUs
	default:
		o.Status = Rebuild
	}
	return nil
}

// newFindings allows for the package building today. What the suite's own release rejects is evidently not compiled,
// and the rest of such a file probably is not either. Nor do upstream's targets count if the packaging has its own.
func newFindings(before, after finding.List, packagedTargets bool) finding.List {
	release := regexp.MustCompile(` [0-9]+\.[0-9]+`)
	key := func(f finding.Finding) finding.Finding {
		return finding.Finding{File: f.File, Line: f.Line, Tag: f.Tag, Message: release.ReplaceAllString(f.Message, "")}
	}
	known, unused := map[finding.Finding]bool{}, map[string]bool{}
	for _, f := range before {
		known[key(f)] = f.Tag != finding.TagNotScanned
		unused[f.File] = unused[f.File] || f.Severity == finding.Error && path.Dir(f.File) != "debian"
	}
	var fresh finding.List
	for _, f := range after {
		overridden := packagedTargets && f.File != scan.RulesFile && scan.IsAboutTarget(f)
		if known[key(f)] || overridden {
			continue
		}
		if unused[f.File] || scan.IsExample(f.File) {
			f.Severity = finding.Warning
		}
		fresh = append(fresh, f)
	}
	return fresh
}

// lostGPUs takes each target to come with PTX, where the toolkit has that.
func lostGPUs(targets []string, now, goal gpu.Toolchain) []string {
	toolkit, _ := goal.Compiles()
	runs := func(name string, t gpu.Toolchain) bool {
		_, release := t.Compiles()
		built := lists.Without(targets, func(target string) bool {
			return gpu.CheckTarget(toolkit, release, target).HasErrors()
		})
		if facts, known := gpu.LookUpCUDA(gpu.LastKnown(gpu.CUDA, t.CUDA)); len(built) == 0 && known {
			built = []string{facts.DefaultTarget}
		}
		return gpu.Runs(name, built, built) != gpu.NoFit
	}
	return slices.DeleteFunc(gpu.GPUs(toolkit), func(name string) bool { return !runs(name, now) || runs(name, goal) })
}
