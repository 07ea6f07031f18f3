package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
)

// job is a build in progress.
type job struct {
	Request
	cache    Cache
	source   sourcePackage
	scratch  string
	result   Result
	cleanups []func()
}

func newJob(r Request, cache Cache) (*job, error) {
	if r.Target == nil || cache.Dir == "" {
		return nil, errors.New("a build needs a target and a cache directory")
	}
	if r.Log == nil {
		r.Log = io.Discard
	}
	r.Distribution = cmp.Or(r.Distribution, r.Target.Suite.Codename)
	r.Parallel = cmp.Or(r.Parallel, runtime.GOMAXPROCS(0))
	source, err := readSourcePackage(r.Dsc)
	if err != nil {
		return nil, err
	}
	if cache.Dir, err = filepath.Abs(cache.Dir); err != nil {
		return nil, err
	}
	scratch, remove, err := cache.newScratch()
	if err != nil {
		return nil, err
	}
	return &job{Request: r, cache: cache, source: source, scratch: scratch, cleanups: []func(){remove}}, nil
}

// atClose registers a clean-up. They run in reverse order.
func (j *job) atClose(cleanup func()) { j.cleanups = append(j.cleanups, cleanup) }

func (j *job) close() {
	for _, cleanup := range slices.Backward(j.cleanups) {
		cleanup()
	}
}

// newDir makes a directory in the scratch space that a sandbox's users can read, whatever the umask.
func (j *job) newDir(purpose string) (string, error) {
	dir, err := os.MkdirTemp(j.scratch, purpose)
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

func (j *job) logf(format string, args ...any) { fmt.Fprintf(j.Log, "gpudeb: "+format+"\n", args...) }

// buildOptions is DEB_BUILD_OPTIONS. Debian's build profiles nocheck and nodoc need the option of their name too.
func (j *job) buildOptions() string {
	options := strings.Fields(strings.Join(j.Options, " "))
	for _, both := range []string{"nocheck", "nodoc"} {
		if slices.Contains(j.Profiles, both) && !slices.Contains(options, both) {
			options = append(options, both)
		}
	}
	if !slices.ContainsFunc(options, func(o string) bool { return strings.HasPrefix(o, "parallel=") }) {
		options = append(options, fmt.Sprint("parallel=", j.Parallel))
	}
	return strings.Join(options, " ")
}

// buildSettings is what every backend adds to the environment of dpkg-buildpackage.
func (j *job) buildSettings() []string {
	settings := []string{"LC_ALL=C.UTF-8", "DEB_BUILD_OPTIONS=" + j.buildOptions()}
	if len(j.Profiles) > 0 {
		settings = append(settings, "DEB_BUILD_PROFILES="+strings.Join(j.Profiles, " "))
	}
	return settings
}

func (j *job) changesOptions() []string {
	options := []string{"--changes-option=-DDistribution=" + j.Distribution}
	if j.Since != "" {
		options = append(options, "-v"+j.Since)
	}
	return options
}

// place runs a build's commands.
type place interface {
	// run runs a command in a directory relative to the one that holds the source package.
	run(dir string, args ...string) error
	// shell runs a shell there, on the process's terminal.
	shell(dir string) error
}

// exitStatus is the error of a command that ran and failed.
type exitStatus interface {
	error
	ExitCode() int
}

// unpackAndBuild builds the source package, which has been copied to the place.
func (j *job) unpackAndBuild(p place) error {
	j.Progress.Stepf("building %s %s", j.source.name, j.source.version)
	tree := j.source.treeName()
	step := func(dir string, args ...string) error {
		j.logf("%s", strings.Join(args, " "))
		err := p.run(dir, args...)
		if exit, ok := errors.AsType[exitStatus](err); ok {
			return finding.Errorf(TagBuildFailed, "%s failed with exit status %d", args[0], exit.ExitCode())
		}
		return err
	}
	if err := step(".", "dpkg-source", "--no-copy", "--extract", "./"+filepath.Base(j.source.dsc), tree); err != nil {
		return err
	}
	err := step(tree, append([]string{"dpkg-buildpackage", "--build=binary", "--no-sign"}, j.changesOptions()...)...)
	if finding.From(err) != nil && j.Shell != nil {
		terminal.Lock()
		defer terminal.Unlock()
		j.Shell()
		if shellErr := p.shell(tree); shellErr != nil {
			j.logf("shell: %v", shellErr)
		}
	}
	return err
}
