// Package builder builds planned cells: for each a source package, its binaries, and a checked result.
package builder

import (
	"cmp"
	"context"
	"errors"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/repo"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/trial"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/progress"
)

// Options says how to build. Only the cache's directory is needed.
type Options struct {
	Backend backend.Backend // default: backend.Layered
	Cache   layers.Cache
	// Jobs is how many cells are built at once; default 1. They share the CPUs.
	Jobs int
	// SkipExisting keeps a cell's earlier build if nothing that went into it has changed.
	SkipExisting bool
	// Update keeps Repo up to date. A cell's earlier build is kept unless its source, its profiles and options, or its
	// build dependencies from Repo have changed. A cell that is built again gets a version that Repo does not have yet.
	Update bool

	BuildOptions   []string // DEB_BUILD_OPTIONS
	AcceptLicences []string // the packages whose licence may be accepted when they are installed
	// Allow lists the tags of the checks after a build that are only to warn.
	Allow []string
	// Ccache keeps what compilers make for later builds. A draft always does, and so does a build with SharedCcache.
	Ccache       bool
	SharedCcache backend.SharedCcache
	// Shell, if set, is called when a build fails, or has failed before from the same inputs.
	// Then a shell opens in the failed tree, with ShellPackages installed too.
	Shell         func()
	ShellPackages relation.List

	// Test, if set, says how to test each cell before it is published. Its Target is the cell's own.
	Test *trial.Options

	// Repo, if set, is an apt repository that gets each good build.
	Repo string
	// SignKey, if set, is the OpenPGP key that signs the .changes files, what they list, and Repo.
	SignKey string

	// Progress, if set, gives each cell's sink.
	Progress func(cell string) progress.Sink
	// LogLine, if set, gets each line of a cell's log as it is written.
	LogLine func(cell, line string)
}

// Build builds the jobs, which may be of several packages, and returns their results in the same order. A job that
// fails does not stop the others, and is no error: its result says why. The error is for what stops them all.
func Build(ctx context.Context, jobs []*plan.Job, options Options) ([]result.Result, error) {
	var suites []string
	tasks := make([]Task, len(jobs))
	for i, job := range jobs {
		tasks[i] = Task{Name: job.ID, Plan: func(context.Context) (*plan.Job, error) { return job, nil }}
		if job.Buildable {
			suites = append(suites, job.Suite)
		}
	}
	if len(suites) > 0 {
		if err := options.Check(ctx, jobs[0].Target.Arch, suites...); err != nil {
			return nil, err
		}
	}
	options.Jobs = min(options.Jobs, len(suites))
	return Run(ctx, tasks, options)
}

// Check finds, before anything long begins, what would stop every cell or spoil it at its end.
func (o Options) Check(ctx context.Context, arch string, codenames ...string) error {
	for _, codename := range codenames {
		if err := o.repository().Check(codename); err != nil && o.Repo != "" {
			return err
		}
	}
	place := cmp.Or(o.Backend, backend.Layered)
	return errors.Join(backend.Check(ctx, place, arch), checkKey(ctx, o.SignKey), o.SharedCcache.Check())
}

func (o Options) repository() repo.Repository { return repo.Repository{Dir: o.Repo, Key: o.SignKey} }
