// Package sandbox turns a source package into binary packages.
//
// The default backend installs the build dependencies once, into a chain of cached overlay layers,
// and builds on top of them with no network, no view of the user's files and no privileges.
// To make its namespaces it starts the running program again; importing the package is all that this takes.
package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/progress"
)

// Backend is a place to build in.
type Backend string

// The backends. The zero value means Layered.
const (
	Layered Backend = "sandbox" // cached layers in new namespaces
	Sbuild  Backend = "sbuild"  // a fresh system, as on Debian's build daemons
	Host    Backend = "host"    // this system, with no isolation
)

// ParseBackend returns the backend with the given name.
func ParseBackend(name string) (Backend, error) {
	names := []string{string(Layered), string(Sbuild), string(Host)}
	if name != "" && !slices.Contains(names, name) {
		return "", fmt.Errorf("unknown backend %q; %s", name, suggest.Hint(name, names))
	}
	return Backend(name), nil
}

// The tags of the findings that Build returns as errors, besides those of archive's solver.
const (
	TagBuildFailed        = "build-failed"
	TagInstallFailed      = "install-failed"
	TagLicenceNotAccepted = "licence-not-accepted"
)

// Builder builds packages. Any number of builds, in any number of processes, may share a cache.
type Builder struct {
	Backend Backend
	Cache   Cache
}

// Request is one source package to build.
type Request struct {
	Dsc    string
	Target *archive.Target
	// Depends and Conflicts are the build relations, reduced for the target's architecture and for Profiles.
	Depends, Conflicts relation.List
	// Toolkit is the part of Depends that other packages are likely to need too. It gets a layer of its own.
	Toolkit relation.List

	Distribution string // for the .changes; default: the target's codename
	Since        string // the .changes lists the changelog's entries after this version; default: only the last

	Profiles       []string // DEB_BUILD_PROFILES
	Options        []string // DEB_BUILD_OPTIONS
	Parallel       int      // jobs, unless Options has parallel=N; default: one for each CPU
	Ccache         bool
	AcceptLicences []string // the packages whose licence questions may be answered with yes
	// Shell, if set, is called when the build fails. Then a shell opens in the build, on the process's terminal.
	Shell func()

	Out      string // the directory for the results
	Log      io.Writer
	Progress progress.Sink
}

// Result is what a build made, and with what. A failed build's has no files.
type Result struct {
	Changes string
	Files   []string // in Request.Out; the .changes is the last
	Layers  []Layer  // from the base up; none under the Host backend
}

// terminal is held by the build whose shell is open.
var terminal sync.Mutex

// Check returns an error that says what to do if the backend cannot work on this machine.
func (b Builder) Check(ctx context.Context) error {
	switch b.Backend {
	case Host:
		return dpkgBuildpackage.Check()
	case Sbuild:
		if err := checkSbuild(); err != nil {
			return err
		}
	}
	return checkNamespaces(ctx)
}

// Build builds the request's binary packages. A failure that is the package's own is a finding.Finding.
// When ctx ends, Build stops everything that it started and removes its scratch space.
func (b Builder) Build(ctx context.Context, r Request) (Result, error) {
	if _, err := ParseBackend(string(b.Backend)); err != nil {
		return Result{}, err
	}
	j, err := newJob(r, b.Cache)
	if err != nil {
		return Result{}, err
	}
	defer j.close()
	if _, err := j.hold(ctx, buildsLock, shared); err != nil {
		return Result{}, err
	}
	build := j.buildLayered
	switch b.Backend {
	case Sbuild:
		build = j.buildWithSbuild
	case Host:
		build = j.buildOnHost
	}
	resultsDir, err := build(ctx)
	if ctx.Err() != nil {
		return j.result, ctx.Err()
	}
	if err != nil {
		return j.result, err
	}
	if err := os.MkdirAll(filepath.Clean(r.Out), 0o777); err != nil {
		return j.result, err
	}
	err = j.collect(resultsDir)
	return j.result, err
}
