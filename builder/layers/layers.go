// Package layers makes Debian systems out of cached overlay layers, to run commands in.
//
// A [Workspace] gives a [System] for a base and a solved set of packages. Each layer is installed once, and any number
// of runs, in any number of processes, may share a cache. [System.Enter] starts a jail on top of the layers.
package layers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/progress"
)

// Path is the PATH of a command in a system, as on Debian's build daemons.
const Path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/games"

var mmdebstrap = tool.Tool{Name: "mmdebstrap", Package: "mmdebstrap"}

// Check returns an error that says what to do if this machine cannot make and enter systems.
func Check(ctx context.Context) error {
	if err := mmdebstrap.Check(); err != nil {
		return err
	}
	return jail.Check(ctx)
}

// Cache is where layers and downloads are kept.
type Cache struct {
	Dir   string
	Limit int64 // the size in bytes to which a run that adds to the cache trims it; 0 means 30 GB
	// Images are asked for the layers that Dir lacks. Each is a registry's reference, or a file ending in .tar.
	Images []string
}

// Options says where a workspace gets packages from, and whom it tells. Cache and Target are needed.
type Options struct {
	Cache          Cache
	Target         *archive.Target
	AcceptLicences []string // the packages whose licence questions may be answered with yes
	Log            io.Writer
	Progress       progress.Sink
}

// Workspace is one run's scratch space, and its hold on the layers that it uses.
type Workspace struct {
	Options
	// Warnings is what went wrong and cost only time.
	Warnings finding.List

	offers        offers
	readImages    sync.Once
	cache         *cache.Cache
	scratch       string
	removeScratch func()
}

// Open makes a workspace. It must be closed.
func Open(ctx context.Context, options Options) (w *Workspace, err error) {
	if options.Target == nil || options.Cache.Dir == "" {
		return nil, errors.New("a workspace needs a target and a cache directory")
	}
	if options.Log == nil {
		options.Log = io.Discard
	}
	w = &Workspace{Options: options, cache: cache.Open(options.Cache.Dir)}
	w.cache.RemoveAll = jail.RemoveAll
	w.scratch, w.removeScratch, err = w.cache.Scratch(ctx)
	return w, err
}

// Close removes the scratch space, and lets the layers be trimmed.
func (w *Workspace) Close() {
	w.removeScratch()
	w.cache.Close()
}

// NewDir makes a directory in the scratch space that a jail's users can read, whatever the umask.
func (w *Workspace) NewDir(purpose string) (string, error) {
	dir, err := os.MkdirTemp(w.scratch, purpose)
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// Logf writes a line of gpudeb's own to the log.
func (w *Workspace) Logf(format string, args ...any) {
	fmt.Fprintf(w.Log, "gpudeb: "+format+"\n", args...)
}

func (w *Workspace) warn(f finding.Finding) {
	w.Logf("warning: %s", f.Message)
	w.Warnings = append(w.Warnings, f)
}

// Trim brings the cache within its limit. It spares what is in use, and only logs a failure.
func (w *Workspace) Trim(ctx context.Context) {
	if _, err := w.cache.Prune(ctx, cache.PruneOptions{Limit: w.Cache.Limit}); err != nil {
		w.Logf("warning: %v", err)
	}
}

// MinimalBase is the base of a system without a compiler: the essential packages and apt.
// The base of a system to build in is [archive.Target.Base].
func MinimalBase(ctx context.Context, target *archive.Target) (archive.Solution, error) {
	return target.Solve(ctx, archive.Request{Depends: relation.Names("apt")})
}

// Spec says what a system holds.
type Spec struct {
	Base     archive.Solution
	Packages archive.Solution // solved on top of Base
	// Toolkit is the dependencies behind Packages that other systems are likely to have too. It gets its own layer.
	Toolkit relation.List
	// Tools are installed last, in a layer of their own, so that they do not change what is below.
	Tools relation.List
}

// The kinds of layer, in the order in which they are stacked.
const (
	KindBase    = "base"
	KindToolkit = "toolkit"
	KindRest    = "dependencies"
	KindTools   = "tools"
)

// Layer is a set of installed packages, on top of its parent's.
type Layer struct {
	// ID stands for the very files that are installed in this layer and those below, whoever installed them.
	ID string `json:"id"`
	// Key names the layer in the cache. It also depends on the user, whose ids own the files.
	Key      string   `json:"key"`
	Kind     string   `json:"kind"`
	Suite    string   `json:"suite"`
	Parent   string   `json:"parent"`          // a key; the base has none
	Packages []string `json:"packages"`        // as NAME=VERSION
	Licences []string `json:"licences"`        // the packages whose licences were accepted to make it
	Size     int64    `json:"size"`            // on disk, in bytes
	Image    string   `json:"image,omitempty"` // the image that it was taken from

	Root   string `json:"-"` // the directory that holds its files
	Reused bool   `json:"-"` // it was found in the cache
}

// System is a stack of layers, which stays in the cache until its workspace is closed.
type System struct {
	Layers    []Layer // from the base up
	workspace *Workspace
}

// Enter starts a jail in the system. What its commands change goes to scratch space, and not to the layers.
func (s System) Enter(ctx context.Context, options jail.Options) (*jail.Jail, error) {
	scratch, err := s.workspace.NewDir("system")
	if err != nil {
		return nil, err
	}
	return jail.Enter(ctx, s.Roots(), scratch, options)
}

// Roots lists the layers' directories, from the base up.
func (s System) Roots() []string { return lists.Map(s.Layers, func(l Layer) string { return l.Root }) }
