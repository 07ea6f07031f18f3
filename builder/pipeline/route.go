package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/chain"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// WriteRoute returns an engine's configuration for a route. Each step has a job, which waits for those of the steps
// that it needs and takes their results. A last job gathers all results into an apt repository.
func WriteRoute(engine Engine, route *chain.Outcome, options Options) ([]byte, error) {
	if !route.OK {
		return nil, finding.Errorf("no-route", "the route does not reach all of its packages").
			Remedyf("to see why, run gpudeb backport --dry-run without --json")
	}
	for _, r := range route.Requirements {
		if route.Step(r.Source) != nil {
			return nil, finding.Errorf("undeclared-requirement", "the jobs would not know that %s needs %s",
				r.Source, r.Relation).Remedyf("%s, and find the route again", r.Advice())
		}
	}
	if len(options.GPUTags) > 0 {
		return nil, errors.New("a step of a route is tested in the job that builds it, so it takes no --gpu-tag")
	}
	if options.Test {
		options.BuildArgs = append(slices.Clip(options.BuildArgs), "--test")
	}
	args := routeArgs(route.Request)
	if err := (Options{PlanArgs: args}).Check(); err != nil {
		return nil, err
	}
	planned := &plan.Plan{
		Architecture: route.Architecture, Official: route.Official, Cells: []*plan.Cell{{Suite: route.Suite}},
	}
	j, err := newJobs(engine, planned, options)
	if err != nil {
		return nil, err
	}
	j.IsRoute, j.routeArgs = true, args
	for i, step := range route.Steps {
		b := build{Cell: step.Source, Dir: step.Directory, Image: j.MainImage(), ID: fmt.Sprint("step-", i+1)}
		for _, needed := range route.Before(step) {
			b.After = append(b.After, j.Builds[slices.Index(route.Steps, needed)])
		}
		j.Builds = append(j.Builds, b)
	}
	return j.render()
}

// routeArgs are the arguments with which gpudeb backport finds the same route again.
func routeArgs(request chain.Request) []string {
	args := lists.Map(request.Packages, operand)
	args = append(args, "--suite="+request.Suite, "--arch="+request.Architecture)
	for _, option := range [][2]string{
		{"file", request.File}, {"targets", strings.Join(request.Targets, ",")},
		{"variant", strings.Join(request.Variants, ",")}, {"profile", strings.Join(request.Profiles, ",")},
	} {
		if option[1] != "" {
			args = append(args, "--"+option[0]+"="+option[1])
		}
	}
	if request.Official {
		args = append(args, "--official")
	} else if !request.Backports {
		args = append(args, "--no-backports")
	}
	return append(args, "--output="+out, "--repo="+out+"/"+repository)
}

// repository is the directory in OUT of a route's apt repository.
const repository = "apt-repository"

// Repository is repository, for the templates.
func (*jobs) Repository() string { return repository }

// Steps has the builds, and then the job that names no step and so publishes them all.
func (j *jobs) Steps() []build {
	return append(slices.Clip(j.Builds), build{Dir: repository, ID: "repository", After: j.Builds})
}
