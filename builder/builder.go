// Package builder builds the cells of a plan: for each a source package, its binaries, and a checked result.
package builder

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/repo"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/sandbox"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source"
	"golang.org/x/sync/errgroup"
)

// Options says how to build. Only Plan and the sandbox's cache directory are needed.
type Options struct {
	// Plan is what the plan was made with. Its Out gets a directory SUITE/VARIANT for each cell.
	Plan    plan.Options
	Sandbox sandbox.Builder
	// Jobs is how many cells are built at once; default 1. They share the CPUs.
	Jobs int
	// SkipExisting keeps a cell's earlier build if nothing that went into it has changed.
	SkipExisting bool

	BuildOptions   []string // DEB_BUILD_OPTIONS
	Ccache         bool
	AcceptLicences []string // the packages whose licence may be accepted when they are installed
	// Shell, if set, is called when a build fails; then a shell opens in it.
	Shell func()

	// Repo, if set, is an apt repository that gets each good build.
	Repo string
	// SignKey, if set, is the OpenPGP key that signs the .changes files, what they list, and Repo.
	SignKey string

	// Progress, if set, gives each cell's sink.
	Progress func(cell string) progress.Sink
}

// Build builds each cell, and returns their results in the same order. A cell that fails does not stop the others,
// and is no error: its result says why. The error is for what stops them all.
func Build(ctx context.Context, pkg *source.Package, made *plan.Plan, options Options) ([]result.Result, error) {
	cells := made.Cells
	buildable := slices.DeleteFunc(slices.Clone(cells), func(cell *plan.Cell) bool { return !cell.Buildable })
	if err := options.check(ctx, buildable); err != nil {
		return nil, err
	}
	jobs := max(1, min(options.Jobs, len(buildable)))
	results := make([]result.Result, len(cells))
	var group errgroup.Group
	group.SetLimit(jobs)
	for i, cell := range cells {
		build := cellBuild{
			Options: options, pkg: pkg, plan: made, cell: cell,
			dir:      filepath.Join(options.Plan.Out, filepath.FromSlash(cell.ID)),
			parallel: (runtime.GOMAXPROCS(0) + jobs - 1) / jobs,
		}
		if options.Progress != nil {
			build.sink = options.Progress(cell.ID)
		}
		group.Go(func() error {
			if ctx.Err() == nil {
				results[i] = build.run(ctx)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// check finds, before anything long begins, what would stop every cell or spoil it at its end.
func (o Options) check(ctx context.Context, cells []*plan.Cell) error {
	if len(cells) == 0 {
		return nil
	}
	problems := []error{o.Sandbox.Check(ctx), checkKey(ctx, o.SignKey)}
	if o.Repo != "" {
		for _, cell := range cells {
			if err := o.repository().Check(cell.Target.Suite.Codename); err != nil {
				return err
			}
		}
	}
	return errors.Join(problems...)
}

func (o Options) repository() repo.Repository { return repo.Repository{Dir: o.Repo, Key: o.SignKey} }
