// Package trial tests the packages that a cell built: that they install, upgrade and load, and what lintian and
// autopkgtest say of them.
//
// Every test runs in a bed: cached layers with all that the packages need, on top of which only the packages
// themselves are installed anew. A bed is solved from the archive's indexes, or found ready in an image.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/probe"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/progress"
)

// DefaultTimeout is how long one test, or one run of dpkg, may take.
const DefaultTimeout = time.Hour

// Options says how to test. The cache's directory and Target are needed.
type Options struct {
	Cache layers.Cache
	// Target gives the archive that a cell's dependencies come from. It is not called if an image has every bed.
	Target         func(result.Result) (*archive.Target, error)
	AcceptLicences []string

	// GPU, if set, is given to the autopkgtests.
	GPU *probe.Access
	// Skip names the kinds of test to leave out.
	Skip []string
	// Dependents also runs the autopkgtests of the suite's packages that depend on what the cell replaces.
	Dependents bool
	Timeout    time.Duration
	// Shell, if set, is called when a test fails; then a shell opens in its system.
	Shell func(test string, findings finding.List)

	// Progress, if set, gives the sink of each kind of test of each cell.
	Progress func(name string) progress.Sink
}

// kind is a kind of test.
type kind struct {
	name string
	run  func(*run, context.Context) ([]result.Test, error)
	// prepare makes the beds that run would use, for an image.
	prepare func(*run, context.Context) error
}

func kinds() []kind {
	return []kind{
		{result.Install, (*run).testInstall, (*run).prepareInstall},
		{result.Upgrade, (*run).testUpgrade, (*run).prepareUpgrade},
		{result.Load, (*run).testLoad, (*run).prepareLoad},
		{result.Lintian, (*run).testLintian, (*run).prepareLintian},
		{result.Autopkgtest, (*run).testAutopkgtests, (*run).prepareAutopkgtests},
	}
}

// Kinds lists what [Options.Skip] can name.
func Kinds() []string { return lists.Map(kinds(), func(k kind) string { return k.name }) }

// Check says what is wrong with the options.
func (o Options) Check() error {
	for _, name := range o.Skip {
		if !slices.Contains(Kinds(), name) {
			return fmt.Errorf("there is no test %q to skip; %s", name, suggest.Hint(name, Kinds()))
		}
	}
	switch {
	case o.Timeout < 0 || o.Timeout > 0 && o.Timeout < time.Second:
		return errors.New("a test needs at least a second")
	case o.GPU != nil && slices.Contains(o.Skip, result.Autopkgtest):
		return errors.New("only the autopkgtests use the GPU, so they cannot be skipped")
	}
	return nil
}

// Outcome is what one run found of one cell.
type Outcome struct {
	ID      string        `json:"id"`
	Source  string        `json:"source"`
	Version string        `json:"version"`
	Dir     string        `json:"directory"`
	Tests   []result.Test `json:"tests"`
	// Findings has those of all the tests, and what kept the cell from being tested.
	Findings finding.List `json:"findings"`
}

// OK reports whether nothing stands against the cell.
func (o Outcome) OK() bool { return !o.Findings.HasErrors() }

// trial is the testing of one cell.
type trial struct {
	Options
	*subject
	target func() (*archive.Target, error)
	// shared holds the files that all the tests use.
	shared *layers.Workspace
	image  imageBeds
	// withoutDriver says that the beds get a GPU's driver from the machine, and not from the archive.
	withoutDriver bool
	standIn       func() (*deb, error)
}

// Test tests the packages of a built cell, and records the verdicts in r. The caller holds the lock on dir,
// and stores r. The error is for what stops all the tests.
func Test(ctx context.Context, dir string, r *result.Result, options Options) (Outcome, error) {
	outcome := Outcome{ID: r.ID, Source: r.Source, Version: r.Version, Dir: dir, Tests: []result.Test{}}
	t, err := open(ctx, dir, *r, options, options.GPU != nil)
	if err != nil {
		return outcome, err
	}
	defer t.shared.Close()
	outcome.Findings, err = t.findImage(ctx)
	if err != nil {
		return outcome, err
	}
	if err := os.MkdirAll(filepath.Join(dir, result.TestsDir), 0o777); err != nil {
		return outcome, err
	}

	all := kinds()
	if t.Dependents && !slices.Contains(t.Skip, result.Autopkgtest) {
		all = append(all, kind{name: dependents, run: (*run).testDependents})
	}
	tests := make([][]result.Test, len(all))
	var running sync.WaitGroup
	for i, k := range all {
		if t.whyLeftOut(k.name) == "" {
			running.Go(func() { tests[i] = t.test(ctx, k) })
		}
		if t.Shell != nil { // a shell needs the terminal to itself
			running.Wait()
		}
	}
	running.Wait()
	if ctx.Err() != nil {
		return outcome, ctx.Err()
	}
	for i, k := range all {
		if why := t.whyLeftOut(k.name); why != "" { // an earlier verdict stands
			outcome.add(result.Test{Name: k.name, Status: result.TestSkipped, Note: why})
		}
		outcome.add(tests[i]...)
		r.Record(tests[i])
	}
	return outcome, nil
}

func (o *Outcome) add(tests ...result.Test) {
	o.Tests = append(o.Tests, tests...)
	for _, test := range tests {
		o.Findings = lists.AppendNew(o.Findings, test.Findings...)
	}
}

func open(ctx context.Context, dir string, r result.Result, options Options, withoutDriver bool) (*trial, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	s, err := readSubject(ctx, dir, r)
	if err != nil {
		return nil, err
	}
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	t := &trial{Options: options, subject: s, withoutDriver: withoutDriver}
	t.target = sync.OnceValues(func() (*archive.Target, error) { return options.Target(r) })
	t.standIn = sync.OnceValues(func() (*deb, error) { return t.makeStandIn(ctx) })
	t.shared, err = t.openWorkspace(ctx, "image")
	return t, err
}

// openWorkspace gives the workspace a target with only names. That serves for images, and needs no apt.
func (t *trial) openWorkspace(ctx context.Context, name string) (*layers.Workspace, error) {
	options := layers.Options{
		Cache: t.Cache, AcceptLicences: t.AcceptLicences,
		Target: &archive.Target{Suite: archive.Suite{Codename: t.suite()}, Arch: t.built.Architecture},
	}
	if t.Progress != nil {
		options.Progress = t.Progress(t.built.ID + " " + name)
	}
	return layers.Open(ctx, options)
}

func (t *trial) whyLeftOut(kind string) string {
	switch {
	case slices.Contains(t.Skip, kind):
		return "it was left out with --skip"
	case slices.Contains(t.image.Skipped, kind):
		return "the image was written without it"
	}
	return ""
}

// run is one kind of test in progress. The kinds run side by side, each with its own workspace and log.
type run struct {
	*trial
	*layers.Workspace
	// used is the beds so far, for an image.
	used []*bed
}

// test runs one kind of test. What stops it becomes its verdict.
func (t *trial) test(ctx context.Context, k kind) []result.Test {
	began := time.Now()
	logName := filepath.Join(result.TestsDir, k.name+".log")
	if t.GPU != nil && (k.name == result.Autopkgtest || k.name == dependents) {
		logName = filepath.Join(result.TestsDir, k.name+"-"+cmp.Or(t.device().Target, "gpu")+".log")
	}
	tests, warnings, err := t.runLogged(ctx, k, filepath.Join(t.dir, logName))
	if err != nil {
		name := k.name
		if name == result.Autopkgtest || name == dependents {
			name = allAutopkgtests
		}
		tests = append(tests, verdictOf(name, err))
	}
	for i := range tests {
		tests[i].Log = logName
		tests[i].Findings = append(tests[i].Findings, warnings...).Redacted()
		warnings = nil
	}
	if len(tests) == 1 {
		tests[0].Seconds = secondsSince(began)
	}
	return tests
}

func (t *trial) runLogged(ctx context.Context, k kind, path string) ([]result.Test, finding.List, error) {
	log, err := os.Create(path)
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()
	w, err := t.openWorkspace(ctx, k.name)
	if err != nil {
		return nil, nil, err
	}
	defer w.Close()
	w.Log = &cappedWriter{to: log}
	w.Progress.Stepf("testing")
	defer w.Progress.Stepf("done")
	tests, err := k.run(&run{trial: t, Workspace: w}, ctx)
	return tests, w.Warnings, err
}

// verdictOf turns an error into a test's verdict. A failure of the tools says nothing about the package.
func verdictOf(name string, err error) result.Test {
	findings, failure := finding.Split(err)
	if failure != nil {
		findings = finding.List{finding.Errorf(finding.TagToolFailure, "%v", failure)}
	}
	if failure != nil || finding.Is(err, finding.TagLicenceNotAccepted) {
		return result.Test{Name: name, Status: result.TestSkipped, Note: "it could not be run", Findings: findings}
	}
	return judged(name, "", findings)
}

// judged is a test that ran, and failed if any finding is an error.
func judged(name, note string, findings finding.List) result.Test {
	if findings.HasErrors() {
		return result.Test{Name: name, Status: result.TestFailed, Findings: findings}
	}
	return result.Test{Name: name, Status: result.TestPassed, Note: note, Findings: findings}
}

func skipped(name, format string, args ...any) result.Test {
	note, _, _ := strings.Cut(fmt.Sprintf(format, args...), "\n")
	return result.Test{Name: name, Status: result.TestSkipped, Note: note}
}

func secondsSince(began time.Time) float64 {
	return time.Since(began).Round(10 * time.Millisecond).Seconds()
}
