package sandbox

import (
	"context"
	"fmt"
	"io"
	"path"

	"github.com/gpudeb/gpudeb/builder/sandbox/internal/jail"
	"github.com/gpudeb/gpudeb/internal/tool"
	"golang.org/x/sys/unix"
)

const (
	// buildPath is that of Debian's build daemons, so that binaries that record their path equal theirs.
	buildPath  = "/build/reproducible-path"
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/games"
)

var mmdebstrap = tool.Tool{Name: "mmdebstrap", Package: "mmdebstrap"}

func checkNamespaces(ctx context.Context) error {
	if err := mmdebstrap.Check(); err != nil {
		return err
	}
	inside, err := jail.Start(ctx, jail.Options{})
	if err == nil {
		inside.Close()
	}
	return err
}

// buildLayered builds on cached layers, and returns the directory that holds the results.
func (j *job) buildLayered(ctx context.Context) (string, error) {
	var disk unix.Statfs_t
	if unix.Statfs(j.scratch, &disk) == nil && disk.Flags&unix.ST_NOEXEC != 0 {
		return "", fmt.Errorf("%s is mounted noexec, so nothing can be built there\n  set XDG_CACHE_HOME to a directory elsewhere", j.cache.Dir)
	}
	chain, err := j.provideChain(ctx)
	if err != nil {
		return "", err
	}
	dir, err := j.stageSource()
	if err != nil {
		return "", err
	}
	system := jail.System{Unprivileged: true, Shared: []jail.Share{{From: dir, To: buildPath, Writable: true}}}
	env := append(j.buildSettings(), "HOME=/nonexistent", "SHELL=/bin/sh", "USER="+jail.UserName, "LOGNAME="+jail.UserName)
	if j.Ccache {
		const inside = "/var/cache/ccache"
		cache, err := j.openCcache(ctx, Layered)
		if err != nil {
			return "", err
		}
		system.Shared = append(system.Shared, jail.Share{From: cache, To: inside, Writable: true})
		env = append(env, ccacheSettings(inside, compilersKey(chain), systemPath)...)
	} else {
		env = append(env, "PATH="+systemPath)
	}
	inside, _, err := j.enter(ctx, chain, system, jail.Options{Terminal: j.Shell != nil})
	if err != nil {
		return "", err
	}
	defer inside.Close()
	return dir, j.unpackAndBuild(jailed{inside, env, j.Log})
}

// enter starts a jail on top of layers. It also returns the directory that gets the changes.
func (j *job) enter(ctx context.Context, layers []*link, system jail.System, options jail.Options) (_ *jail.Jail, changes string, err error) {
	for _, l := range layers {
		system.Layers = append(system.Layers, j.cache.layerRoot(l.Key))
	}
	if system.Scratch, err = j.newDir("system"); err != nil {
		return nil, "", err
	}
	inside, err := jail.Start(ctx, options)
	if err != nil {
		return nil, "", err
	}
	if err := inside.Enter(system); err != nil {
		inside.Close()
		return nil, "", err
	}
	return inside, path.Join(system.Scratch, jail.Changes), nil
}

// jailed is the place of a build in the sandbox.
type jailed struct {
	inside *jail.Jail
	env    []string
	log    io.Writer
}

func (p jailed) run(dir string, args ...string) error {
	return p.inside.Run(jail.Command{Args: args, Env: p.env, Dir: path.Join(buildPath, dir)}, p.log)
}

func (p jailed) shell(dir string) error {
	return p.inside.Interact(jail.Command{Args: []string{"bash"}, Env: append(hostSettings("TERM"), p.env...), Dir: path.Join(buildPath, dir)})
}
