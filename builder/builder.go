// Package builder builds planned cells: for each a source package, its binaries, and a checked result.
package builder

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/repo"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/progress"
	"golang.org/x/sync/errgroup"
)

// Options says how to build. Only the cache's directory is needed.
type Options struct {
	Backend backend.Backend // default: backend.Layered
	Cache   layers.Cache
	// Jobs is how many cells are built at once; default 1. They share the CPUs.
	Jobs int
	// SkipExisting keeps a cell's earlier build if nothing that went into it has changed.
	SkipExisting bool

	BuildOptions   []string // DEB_BUILD_OPTIONS
	Ccache         bool
	AcceptLicences []string // the packages whose licence may be accepted when they are installed
	// Allow lists the tags of the checks after a build that are only to warn.
	Allow []string
	// Shell, if set, is called when a build fails; then a shell opens in it.
	Shell func()

	// Repo, if set, is an apt repository that gets each good build.
	Repo string
	// SignKey, if set, is the OpenPGP key that signs the .changes files, what they list, and Repo.
	SignKey string

	// Progress, if set, gives each cell's sink.
	Progress func(cell string) progress.Sink
}

// Build builds the jobs, which may be of several packages, and returns their results in the same order. A job that
// fails does not stop the others, and is no error: its result says why. The error is for what stops them all.
func Build(ctx context.Context, jobs []*plan.Job, options Options) ([]result.Result, error) {
	options.Backend = cmp.Or(options.Backend, backend.Layered)
	buildable := slices.DeleteFunc(slices.Clone(jobs), func(job *plan.Job) bool { return !job.Buildable })
	if err := options.check(ctx, buildable); err != nil {
		return nil, err
	}
	options.Jobs = max(1, min(options.Jobs, len(buildable)))
	results := make([]result.Result, len(jobs))
	var group errgroup.Group
	group.SetLimit(options.Jobs)
	for i, job := range jobs {
		build := cellBuild{Options: options, job: job}
		if options.Progress != nil {
			build.sink = options.Progress(job.ID)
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
func (o Options) check(ctx context.Context, jobs []*plan.Job) error {
	if len(jobs) == 0 {
		return nil
	}
	for _, job := range jobs {
		if err := o.repository().Check(job.Suite); err != nil && o.Repo != "" {
			return err
		}
	}
	return errors.Join(backend.Check(ctx, o.Backend, jobs[0].Target.Arch), checkKey(ctx, o.SignKey))
}

func (o Options) repository() repo.Repository { return repo.Repository{Dir: o.Repo, Key: o.SignKey} }
