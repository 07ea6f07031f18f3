package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// Job is a build in progress: its request with the defaults filled in, and its scratch space.
type Job struct {
	Request
	Source    *dsc.Manifest
	Workspace *layers.Workspace

	cache  *cache.Cache
	result Result
}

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
	r.Log = workspace.Log
	r.Distribution = cmp.Or(r.Distribution, r.Target.Suite.Codename)
	r.Parallel = cmp.Or(r.Parallel, runtime.GOMAXPROCS(0))
	return &Job{Request: r, Source: source, Workspace: workspace, cache: cache.Open(r.Cache.Dir)}, nil
}

func (j *Job) close() {
	j.Workspace.Close()
	j.cache.Close()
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
			j.result.Findings = append(j.result.Findings, finding.Warnf("own-package-in-base",
				"%s, from %s, is part of the base system, whose maintainer scripts are confined only by a chroot", p, option))
		}
	}
	return system, err
}

// stageSource copies the source package into a new directory, to be built there.
func (j *Job) stageSource() (string, error) {
	dir, err := j.Workspace.NewDir("build")
	if err != nil {
		return "", err
	}
	for _, name := range j.Source.Names() {
		if err := files.Copy(j.Source.Beside(name), filepath.Join(dir, name), 0o644); err != nil {
			return "", fmt.Errorf("copying the files of %s: %w", j.Dsc, err)
		}
	}
	return dir, nil
}

// place runs a build's commands, in directories relative to the one that holds the source package.
type place interface {
	run(dir string, args ...string) error
	// shell runs a shell on the process's terminal.
	shell(dir string) error
}

// unpackAndBuild builds the source package, which has been copied to the place.
func (j *Job) unpackAndBuild(p place) error {
	j.Progress.Stepf("building %s %s", j.Source.Source, j.Source.Version)
	tree := dsc.TreeName(j.Source.Source, j.Source.Version)
	step := func(dir string, args ...string) error {
		j.Workspace.Logf("%s", strings.Join(args, " "))
		err := p.run(dir, args...)
		if exit, ok := errors.AsType[jail.ExitStatus](err); ok {
			return finding.Errorf(finding.TagBuildFailed, "%s failed with exit status %d", args[0], exit.ExitCode())
		}
		return err
	}
	if err := step(".", "dpkg-source", "--no-copy", "--extract", "./"+filepath.Base(j.Dsc), tree); err != nil {
		return err
	}
	err := step(tree, append([]string{"dpkg-buildpackage", "--build=binary", "--no-sign"}, j.ChangesOptions()...)...)
	if finding.From(err) != nil && j.Shell != nil {
		terminal.Lock()
		defer terminal.Unlock()
		j.Shell()
		if shellErr := p.shell(tree); shellErr != nil {
			j.Workspace.Logf("shell: %v", shellErr)
		}
	}
	return err
}
