package backend

import (
	"context"
	"io"
	"path"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/relation"
)

// buildPath is that of Debian's build daemons, so that binaries that record their path equal theirs.
const buildPath = "/build/reproducible-path"

type layered struct{}

func (layered) String() string { return "sandbox" }

func (layered) Check(ctx context.Context) error { return layers.Check(ctx) }

// System is what the Layered backend builds the request in.
func (r Request) System() layers.Spec {
	spec := layers.Spec{Base: r.Base, Packages: r.Solution, Toolkit: r.Toolkit}
	if r.Ccache {
		spec.Tools = relation.Names("ccache")
	}
	return spec
}

func (layered) Build(ctx context.Context, j *Job) (string, error) {
	spec := j.System()
	system, err := j.system(ctx, spec)
	if err != nil {
		return "", err
	}
	dir, err := j.stageSource()
	if err != nil {
		return "", err
	}
	options := jail.Options{Terminal: j.Shell != nil, Binds: []jail.Bind{{From: dir, To: buildPath, Writable: true}}}
	env := append(j.Settings(),
		"PATH="+layers.Path, "HOME=/nonexistent", "SHELL=/bin/sh", "USER="+jail.UserName, "LOGNAME="+jail.UserName)
	if j.Ccache {
		const inside = "/var/cache/ccache"
		objects, err := j.openCcache(ctx, Layered)
		if err != nil {
			return "", err
		}
		options.Binds = append(options.Binds, jail.Bind{From: objects, To: inside, Writable: true})
		options.Wrapper = jail.Wrapper{Programs: compilers, Script: compilerWrapper}
		env = append(env, ccacheSettings(inside, spec.Installed().Key())...)
	}
	inside, err := system.Enter(ctx, options)
	if err != nil {
		return "", err
	}
	defer inside.Close()
	return dir, j.unpackAndBuild(jailed{inside, env, j.Log})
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
	env := append(layers.Inherit("TERM"), p.env...)
	return p.inside.Interact(jail.Command{Args: []string{"bash"}, Env: env, Dir: path.Join(buildPath, dir)})
}
