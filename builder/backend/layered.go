package backend

import (
	"context"
	"io"
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/builder/backend/internal/compilers"
	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
)

// buildPath is that of Debian's build daemons, so that binaries that record their path equal theirs.
const buildPath = "/build/reproducible-path"

// shellTools are what a person expects of a shell, and a build system lacks.
var shellTools = []string{"nano", "vim-tiny", "less"}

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

func (l layered) Build(ctx context.Context, j *Job) (string, error) {
	spec := j.System()
	system, err := j.system(ctx, spec)
	if err != nil {
		return "", err
	}
	return j.buildIn(ctx, l, func(dir string, forShell bool) (*session, error) {
		if !forShell {
			return l.enter(ctx, j, system, spec, dir, false)
		}
		equipped := spec
		equipped.Tools = slices.Concat(spec.Tools, relation.Names(shellTools...), j.ShellPackages)
		withTools, err := j.Workspace.System(ctx, equipped)
		if err != nil && len(j.ShellPackages) > 0 {
			return nil, err
		} else if err != nil { // as when offline; a shell is still of use
			j.note(finding.Warnf("shell-without-editor", "no editor could be installed for the shell: %v", err))
			withTools = system
		}
		return l.enter(ctx, j, withTools, spec, dir, true)
	})
}

func (l layered) enter(
	ctx context.Context, j *Job, system layers.System, spec layers.Spec, dir string, terminal bool,
) (*session, error) {
	s := &session{env: append(j.Settings(), "HOME=/nonexistent", "SHELL=/bin/sh", "PATH="+layers.Path,
		"USER="+jail.UserName, "LOGNAME="+jail.UserName)}
	options := jail.Options{
		Terminal: terminal, Binds: []jail.Bind{{From: dir, To: buildPath, Writable: true}}, Wrappers: compilers.Uncached(),
	}
	finish := func() {}
	if j.Ccache {
		outside, finishCcache, err := j.openCcache(ctx, l)
		if err != nil {
			return nil, err
		}
		finish, s.prepare = finishCcache, l.showCcache(j, outside, spec.Installed(), &options).ListNames()
	}
	if j.Draft {
		options.Wrappers = append(options.Wrappers, jail.Wrapper{Programs: []string{"/usr/bin/dwz"}, Script: doNothing})
	}
	inside, err := system.Enter(ctx, options)
	if err != nil {
		finish()
		return nil, err
	}
	s.run = func(dir string, env, args []string, output io.Writer) error {
		command := jail.Command{Args: args, Env: env, Dir: path.Join(buildPath, dir)}
		if output == nil {
			return inside.Interact(command)
		}
		return inside.Run(command, output)
	}
	s.close = func() {
		inside.Close()
		finish()
	}
	return s, nil
}

// showCcache adds a compile cache to a jail's options, and returns it as the build will see it.
func (layered) showCcache(
	j *Job, outside compilers.Cache, installed archive.Solution, options *jail.Options,
) compilers.Cache {
	c := compilers.Cache{
		Program: "/usr/bin/ccache", Objects: "/run/gpudeb/objects", State: "/run/gpudeb/state",
		Tree: path.Join(buildPath, j.treeName()), System: installed.Key(),
	}
	options.Binds = append(options.Binds,
		jail.Bind{From: outside.Objects, To: c.Objects, Writable: true},
		jail.Bind{From: outside.State, To: c.State, Writable: true})
	if outside.Socket != "" {
		c.Socket = "/run/gpudeb/socket"
		options.Binds = append(options.Binds, jail.Bind{From: outside.Socket, To: c.Socket})
	}
	options.Wrappers = nil
	if !slices.ContainsFunc(installed.Install, func(p *archive.Package) bool { return p.Name == "ccache" }) {
		// Meson and many CMake projects would find it, and then configure in another way.
		options.Wrappers, c.Program = []jail.Wrapper{{Programs: []string{c.Program}}}, jail.Hidden(c.Program)
	}
	options.Wrappers = append(options.Wrappers, c.Wrappers(installed.Install)...)
	return c
}
