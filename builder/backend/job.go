package backend

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// Job is a build in progress: its request with the defaults filled in, and its scratch space.
type Job struct {
	Request
	Source    *dsc.Manifest
	Workspace *layers.Workspace

	cache     *cache.Cache
	workplace *workplace
	grewCache bool // the build added objects or a failed tree
	result    Result
}

// doNothing stands in for dwz in a draft.
const doNothing = "#!/bin/sh\n"

// terminal is held by the build whose shell is open.
var terminal sync.Mutex

func newJob(ctx context.Context, r Request) (*Job, error) {
	path, err := filepath.Abs(r.Dsc)
	if err != nil {
		return nil, err
	}
	source, err := dsc.Read(path)
	if err != nil {
		return nil, err
	}
	workspace, err := layers.Open(ctx, layers.Options{
		Cache: r.Cache, Target: r.Target, AcceptLicences: r.AcceptLicences, Log: r.Log, Progress: r.Progress,
	})
	if err != nil {
		return nil, err
	}
	r.Log, r.Family, r.Variant = workspace.Log, cmp.Or(r.Family, source.Source), cmp.Or(r.Variant, "base")
	r.Distribution = cmp.Or(r.Distribution, r.Target.Suite.Codename)
	r.Parallel = cmp.Or(r.Parallel, runtime.GOMAXPROCS(0))
	return &Job{Request: r, Source: source, Workspace: workspace, cache: cache.Open(r.Cache.Dir)}, nil
}

func (j *Job) close(ctx context.Context) {
	if j.workplace != nil {
		j.workplace.leave()
	}
	j.cache.Close()
	if j.grewCache && ctx.Err() == nil {
		j.Workspace.Trim(ctx)
	}
	j.Workspace.Close()
}

// Settings is what every backend puts into the environment of dpkg-buildpackage.
func (j *Job) Settings() []string {
	options := strings.Fields(strings.Join(j.Options, " "))
	for _, both := range []string{"nocheck", "nodoc"} { // these profiles need the option of their name too
		if slices.Contains(j.Profiles, both) && !slices.Contains(options, both) {
			options = append(options, both)
		}
	}
	if !slices.ContainsFunc(options, func(o string) bool { return strings.HasPrefix(o, "parallel=") }) {
		options = append(options, fmt.Sprint("parallel=", j.Parallel))
	}
	settings := []string{"LC_ALL=C.UTF-8", "DEB_BUILD_OPTIONS=" + strings.Join(options, " ")}
	if j.Draft {
		settings = append(settings, "DPKG_DEB_COMPRESSOR_TYPE=gzip", "DPKG_DEB_COMPRESSOR_LEVEL=1")
	}
	if len(j.Profiles) > 0 {
		settings = append(settings, "DEB_BUILD_PROFILES="+strings.Join(j.Profiles, " "))
	}
	return settings
}

// ChangesOptions is what every backend passes to dpkg-buildpackage for the .changes.
func (j *Job) ChangesOptions() []string {
	options := []string{"--changes-option=-DDistribution=" + j.Distribution}
	if j.Since != "" {
		options = append(options, "-v"+j.Since)
	}
	return options
}

// system returns the layers to build on, and notes them in the result.
func (j *Job) system(ctx context.Context, spec layers.Spec) (layers.System, error) {
	system, err := j.Workspace.System(ctx, spec)
	j.result.Layers = system.Layers
	j.result.Findings = append(j.result.Findings, j.Workspace.Warnings...)
	for _, p := range spec.Base.Install {
		if option := p.Suite; strings.HasPrefix(option, "--") {
			j.note(finding.Warnf("own-package-in-base",
				"%s, from %s, is part of the base system, whose maintainer scripts are confined only by a chroot", p, option))
		}
	}
	return system, err
}

func (j *Job) note(f finding.Finding) { j.result.Findings = append(j.result.Findings, f) }

func (j *Job) treeName() string { return dsc.TreeName(j.Source.Source, j.Source.Version) }
