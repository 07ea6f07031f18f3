// Package plan lists a package's cells, one for each suite and variant, and says for each which version it gets,
// what it needs and whether it can be built. It downloads indexes but no toolkit, and never looks at the GPU or the
// toolkits of the machine that it runs on.
//
// A [Plan] of [Cell]s is the answer as it is shown and stored. A [Job] is a cell that can be written and built.
package plan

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

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source"
)

// Options says which cells to plan, and how. Only Archive is needed, and for Load and Open also CacheDir.
type Options struct {
	Archive *archive.Client
	// Suites defaults to this machine's suite, and Variants to all.
	Suites, Variants []string
	// Out is the directory of results, by default SOURCE-build beside the tree, and Repo the repository of
	// earlier ones. The counter looks at the versions in both.
	Out, Repo string
	// Orig is the upstream tarball, or a directory that holds it.
	Orig string
	// Ref names the commit to take in place of the working tree.
	Ref string
	// Official asks for the versions and distribution of the vendor's own backports. It implies Backports.
	Official bool
	// Backports lets each suite's backports supply the build dependencies that the suite itself cannot.
	Backports bool
	// Counter, unless it is 0, is the counter of every version that has one.
	Counter int
	// BuildNumber, unless it is 0, is the number of a CI pipeline. It is added to the archive's counter, and gives one
	// even to the changelog's own version, so that runs which cannot see each other's results never share a version.
	BuildNumber int
	// Draft plans packages for the edit loop. They take in upstream edits that no patch records, get a version without
	// a counter that is below every real one, go to a directory of their own in Out, and are never signed or published.
	Draft bool
	// Profiles are build profiles to turn on, such as nocheck.
	Profiles []string
	// Awaits are packages that later steps of a route will supply. The check that a result can be installed counts on
	// them.
	Awaits []deb822.Stanza
	// Allow lists the tags of the checks after a build that are only to warn. A route then does not avoid them.
	Allow []string
	// Typed is the package and the options of the user's command that gpudeb backport should be given too, if the plan
	// advises it. It is stored in the plan, so it must hold no secret.
	Typed []string
	// Guesses holds the edits that the user wants made to packages, beyond the certain ones. It may be nil.
	Guesses *adapt.File
	// SkipScan leaves out the search for source lines that the toolkit rejects, which gives only warnings.
	SkipScan bool
	// CacheDir, if set, keeps the findings in upstream's sources between runs.
	CacheDir string
	Progress progress.Sink
}

// Work is a plan whose cells can be built: Jobs has one for each of them.
type Work struct {
	Plan
	Package *source.Package
	Out     string
	Jobs    []*Job

	options Options
	scanner scanner
	advice  memo.Map[finding.List] // by target
}

// Load reads a source tree, a .dsc or NAME/SUITE, without the results that may lie in the tree.
func Load(ctx context.Context, name string, options Options) (*source.Package, error) {
	exclude := slices.DeleteFunc([]string{options.Out, options.Repo}, func(dir string) bool { return dir == "" })
	return source.Load(ctx, name, source.Options{
		CacheDir: options.CacheDir, Orig: options.Orig, Archive: options.Archive, Progress: options.Progress,
		Author: changelog.Author(os.Getenv), Exclude: exclude, Ref: options.Ref,
		RecordEdits: options.Draft,
	})
}

// Open is Load and then Make. The suites' indexes arrive while the package does.
func Open(ctx context.Context, name string, options Options) (*Work, error) {
	var prefetch sync.WaitGroup
	defer prefetch.Wait()
	early, cancel := context.WithCancel(ctx)
	defer cancel()
	targets, _ := options.targets() // whatever fails here, Make reports
	for _, target := range targets {
		prefetch.Go(func() { _ = fetchIndexes(early, target) })
	}
	pkg, err := Load(ctx, name, options)
	if err != nil {
		return nil, err
	}
	return Make(ctx, pkg, options)
}

// Make plans a package's cells, in the order of the suites and then the variants.
// What keeps a cell from being built is among its findings; the error is for wrong options and failures of the tools.
func Make(ctx context.Context, pkg *source.Package, options Options) (*Work, error) {
	w := newWork(pkg, options)
	if err := w.layOut(); err != nil {
		return nil, err
	}
	if err := w.fill(ctx); err != nil {
		return nil, err
	}
	// A patch may be meant for a variant that was not asked for, or whose toolkit was not found.
	complete := len(options.Variants) == 0 && len(w.Findings) == 0
	var specs []source.Spec
	for _, job := range w.Jobs {
		if err := job.compareWithNext(ctx); err != nil {
			return nil, err
		}
		specs, complete = append(specs, job.Spec), complete && job.resolved
	}
	if complete {
		w.Findings = pkg.UnusedPatches(specs)
	}
	w.Findings = slices.Concat(options.Archive.Warnings(), pkg.Packaging.Warnings, w.Findings)
	return w, nil
}

// Toolchain returns the settings of the one cell that the options choose, and warnings about them.
// It needs only the suite's index, and checks neither patches nor dependencies.
func Toolchain(ctx context.Context, pkg *source.Package, options Options) (gpu.Toolchain, finding.List, error) {
	w := newWork(pkg, options)
	if err := w.layOut(); err != nil {
		return gpu.Toolchain{}, nil, err
	}
	if len(w.Jobs) > 1 {
		return gpu.Toolchain{}, nil, fmt.Errorf("there are %d cells: %s\n  choose one with --variant and --suite",
			len(w.Jobs), strings.Join(w.ids(), ", "))
	}
	job := w.Jobs[0]
	job.Findings = w.checkArchitecture(job.variant)
	if err := job.resolve(ctx); err != nil {
		return gpu.Toolchain{}, nil, err
	}
	return job.Toolchain, append(options.Archive.Warnings(), job.Findings...), job.Findings.Err()
}

func newWork(pkg *source.Package, options Options) *Work {
	plan := Plan{
		Format: Format, Source: pkg.Name, Version: pkg.Version, Architecture: options.Archive.Arch(),
		Official: options.Official, Profiles: append([]string{}, options.Profiles...),
	}
	out := cmp.Or(options.Out, filepath.Join(filepath.Dir(pkg.Tree), pkg.Name+"-build"))
	if options.Draft {
		out = filepath.Join(out, result.DraftsDir)
	}
	return &Work{Plan: plan, Package: pkg, Out: out, options: options}
}

func (w *Work) add(target *archive.Target, variant *control.Variant) *Job {
	job := w.newJob(target, variant)
	w.Jobs, w.Cells = append(w.Jobs, job), append(w.Cells, job.Cell)
	return job
}

func (w *Work) fill(ctx context.Context) error {
	return parallel.Each(w.Jobs, func(job *Job) error { return job.fill(ctx) })
}

// layOut adds the jobs, with only their names and targets.
func (w *Work) layOut() error {
	if w.options.Counter < 0 || w.options.BuildNumber < 0 {
		return errors.New("the counter and the build number cannot be negative")
	}
	targets, err := w.options.targets()
	if err != nil {
		return err
	}
	if err := w.useOwnBackports(targets); err != nil {
		return err
	}
	variants, err := w.variants()
	for _, target := range targets {
		for _, variant := range variants {
			w.add(target, variant)
		}
	}
	return err
}

func (o Options) targets() ([]*archive.Target, error) {
	if len(o.Suites) == 0 {
		host, err := archive.HostSuite()
		if err != nil {
			return nil, err
		}
		o.Suites = []string{host.String()}
	}
	var targets []*archive.Target
	for _, name := range o.Suites {
		suite, err := archive.LookupSuite(name)
		if err != nil {
			return nil, err
		}
		if o.Backports || o.Official {
			suite = withBackports(suite)
		}
		target, err := o.Archive.Target(suite)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(targets, func(t *archive.Target) bool { return t.Suite.Codename == suite.Codename })
		if at < 0 {
			targets = append(targets, target)
		} else if targets[at] != target {
			return nil, fmt.Errorf("%s and %s would have the same cells; name one of them", targets[at].Suite, suite)
		}
	}
	return targets, nil
}

// variants returns those that were asked for, or else all that are made for the architecture.
func (w *Work) variants() ([]*control.Variant, error) {
	var variants []*control.Variant
	for _, name := range w.options.Variants {
		variant, err := w.Package.Packaging.Variant(name)
		if err != nil {
			return nil, err
		}
		variants = lists.AppendNew(variants, variant)
	}
	if len(variants) > 0 {
		return variants, nil
	}
	var leftOut finding.List
	for _, variant := range w.Package.Packaging.Variants {
		if problems := w.checkArchitecture(variant); len(problems) > 0 {
			leftOut = append(leftOut, finding.Infof("variant-left-out", "%s", problems[0].Message))
		} else {
			variants = append(variants, variant)
		}
	}
	if len(variants) == 0 { // each cell will say why not
		return w.Package.Packaging.Variants, nil
	}
	w.Findings = leftOut
	return variants, nil
}

func (w *Work) checkArchitecture(variant *control.Variant) finding.List {
	// As on Debian's build machines, the Architecture: all part of a package is not built where its other part cannot be.
	archs := slices.Clone(w.Package.Packaging.Architectures(variant))
	specific := slices.DeleteFunc(archs, func(arch string) bool { return arch == "all" })
	if relation.Archs(specific).Match(w.Architecture) {
		return nil
	}
	return finding.List{finding.Errorf("wrong-architecture", "the variant %s is built for %s, not for %s",
		variant.Name, strings.Join(specific, " "), w.Architecture)}
}
