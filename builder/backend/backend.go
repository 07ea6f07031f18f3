// Package backend turns a source package into binary packages, in one of several places.
//
// To add a place, implement [Backend] and add it to the list in this file.
package backend

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/progress"
)

// Backend is a place to build in.
type Backend interface {
	// String is the backend's name on the command line.
	String() string
	// Check returns an error that says what to do if the backend cannot work on this machine.
	Check(ctx context.Context) error
	// Build builds the job's binary packages, and returns the directory that holds them and their .changes.
	Build(ctx context.Context, job *Job) (dir string, err error)
}

// The backends.
var (
	Layered Backend = layered{} // cached layers in new namespaces, with no network and no privileges
	Sbuild  Backend = sbuild{}  // a fresh system, as on Debian's build daemons
	Host    Backend = host{}    // this system, with no isolation

	all = []Backend{Layered, Sbuild, Host}
)

// Names lists the backends, the default one first.
func Names() []string { return lists.Map(all, Backend.String) }

// Named returns the backend with the given name.
func Named(name string) (Backend, error) {
	at := slices.Index(Names(), name)
	if at < 0 {
		return nil, fmt.Errorf("unknown backend %q; %s", name, suggest.Hint(name, Names()))
	}
	return all[at], nil
}

// Request is one source package to build.
type Request struct {
	Dsc    string
	Cache  layers.Cache
	Target *archive.Target
	// Depends and Conflicts are the build relations, reduced for the target's architecture and for Profiles.
	Depends, Conflicts relation.List
	// Solution meets them on top of Base. Only the Host backend has to solve them again, for the system that it finds.
	Base, Solution archive.Solution
	// Toolkit is the part of Depends that other packages are likely to need too. It gets a layer of its own.
	Toolkit relation.List

	Distribution string // for the .changes; default: the target's codename
	Since        string // the .changes lists the changelog's entries after this version; default: only the last

	Profiles       []string // DEB_BUILD_PROFILES
	Options        []string // DEB_BUILD_OPTIONS
	Parallel       int      // jobs, unless Options has parallel=N; default: one for each CPU
	AcceptLicences []string // the packages whose licence questions may be answered with yes
	// Draft trades the packages' size for time: they are compressed quickly, and dwz is not run.
	Draft bool

	// Ccache keeps what compilers make. Requests share that only if they have the same Family; default: Dsc's source.
	Ccache       bool
	Family       string
	SharedCcache SharedCcache

	// Variant tells the requests for one source and target apart. The last failed tree of each is kept in the cache.
	Variant string
	// Shell, if set, is called when the build fails, or has failed before from the same inputs.
	// Then a shell opens in the failed tree, on the process's terminal, with ShellPackages installed too.
	Shell         func()
	ShellPackages relation.List

	Out      string // the directory for the results
	Log      io.Writer
	Progress progress.Sink
}

// Result is what a build made, and with what. A failed build's has no files.
type Result struct {
	Changes  string
	Files    []string       // in Request.Out; the .changes is the last
	Layers   []layers.Layer // from the base up; none under the Host backend
	Findings finding.List   // warnings and notes, also after a failure
	// Compiles went through the compile cache, and CacheHits of them were found in it.
	Compiles, CacheHits int
}

// Check is the backend's own check, after that of the architecture: no backend emulates or cross-compiles.
func Check(ctx context.Context, b Backend, arch string) error {
	out, err := tool.Output(tool.Tool{Name: "dpkg", Package: "dpkg"}.Command(ctx, "--print-architecture"))
	if err != nil {
		return err
	}
	own := strings.TrimSpace(string(out))
	runsInChroot := b != Host && own == "amd64" && arch == "i386"
	if arch != own && !runsInChroot {
		return fmt.Errorf("this machine's architecture is %s, so it cannot build for %s\n"+
			"  build on a machine of %[2]s; plan and source work for it anywhere", own, arch)
	}
	return b.Check(ctx)
}

// Build builds the request's binary packages. A failure that is the package's own is a finding.Finding.
// When ctx ends, Build stops everything that it started and removes its scratch space.
func Build(ctx context.Context, b Backend, r Request) (Result, error) {
	j, err := newJob(ctx, r)
	if err != nil {
		return Result{}, err
	}
	defer j.close(ctx)
	dir, err := b.Build(ctx, j)
	if ctx.Err() != nil {
		return j.result, ctx.Err()
	}
	if err == nil {
		err = j.collect(dir)
	}
	return j.result, err
}
