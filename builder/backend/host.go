package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/tool"
)

const dpkgStatus = "/var/lib/dpkg/status"

type host struct{}

func (host) String() string { return "host" }

func (host) Check(context.Context) error {
	return tool.Tool{Name: "dpkg-buildpackage", Package: "dpkg-dev"}.Check()
}

func (host) checkSuite(target *archive.Target) error {
	own, err := archive.HostSuite()
	if err != nil {
		return err
	}
	// A sid system calls itself by testing's name.
	bothUnreleased := !own.Released && !target.Suite.Released && own.Vendor == target.Suite.Vendor
	if own.Codename != target.Suite.Codename && !bothUnreleased {
		return fmt.Errorf("--backend host builds for this system's suite, which is %s, not %s\n"+
			"  run it in a container of %[2]s, or leave out --backend", own.Codename, target.Suite.Codename)
	}
	return nil
}

func (h host) Build(ctx context.Context, j *Job) (string, error) {
	if err := h.checkSuite(j.Target); err != nil {
		return "", err
	}
	// Builds take turns, because one's installation would change the system under another.
	waiting := func() { j.Progress.Stepf("waiting for another build on this system") }
	release, err := j.cache.Lock(ctx, cache.Layers, h.String(), waiting)
	if err != nil {
		return "", err
	}
	defer release()
	if err := h.install(ctx, j); err != nil {
		return "", err
	}
	dir, err := j.stageSource()
	if err != nil {
		return "", err
	}
	// The other variables are left out, since those of a CI job hold its secrets.
	env := slices.Concat(j.Settings(), layers.Inherit("PATH", "TMPDIR", "USER", "LOGNAME"),
		[]string{"HOME=/nonexistent", "SHELL=/bin/sh"})
	if j.Ccache {
		settings, err := h.ccache(ctx, j, dir)
		if err != nil {
			return "", err
		}
		env = append(env, settings...)
	}
	return dir, j.unpackAndBuild(onHost{ctx, dir, env, j.Log})
}

// HostStatus returns dpkg's status file if b builds in this system, and otherwise nothing.
func HostStatus(b Backend) ([]byte, error) {
	if b != Host {
		return nil, nil
	}
	return os.ReadFile(dpkgStatus)
}

// install installs what this system lacks, from the target's repositories.
func (h host) install(ctx context.Context, j *Job) error {
	status, err := os.ReadFile(dpkgStatus)
	if err != nil {
		return err
	}
	depends := slices.Concat(relation.Names("build-essential", "fakeroot"), j.Depends)
	if j.Ccache {
		depends = append(depends, relation.Names("ccache")...)
	}
	solution, err := j.Target.Solve(ctx, archive.Request{Depends: depends, Conflicts: j.Conflicts, Status: status})
	switch {
	case err != nil:
		return err
	case len(solution.Remove) > 0:
		return fmt.Errorf("the build's relations need these packages removed from this system: %s\n"+
			"  remove them, or leave out --backend", strings.Join(solution.Remove, " "))
	case len(solution.Install) == 0:
		return nil
	case os.Geteuid() != 0:
		return fmt.Errorf("this system lacks build dependencies, and only root can install them\n"+
			"  as root: apt-get satisfy --no-install-recommends '%s'", depends)
	}
	debs, err := j.Workspace.Fetch(ctx, solution.Install)
	if err != nil {
		return err
	}
	answers, err := os.Open(filepath.Join(debs.Dir, layers.AnswersName))
	if err != nil {
		return err
	}
	defer answers.Close()
	j.Progress.Stepf("installing the build dependencies on this system")
	// With no sources, apt installs these files and no others. It is not stopped halfway: the system stays.
	cmd := tool.Tool{Name: "apt-get", Package: "apt"}.Command(context.WithoutCancel(ctx),
		"install", "--yes", "--no-install-recommends", "--no-remove", "-oAPT::Sandbox::User=root", "-oDpkg::Use-Pty=false",
		"-oDir::Etc::SourceList=/dev/null", "-oDir::Etc::SourceParts=/dev/null", "-oDir::Cache::pkgcache=",
		"-oDir::Cache::srcpkgcache=", "-oDPkg::Lock::Timeout=600")
	for _, p := range solution.Install {
		cmd.Args = append(cmd.Args, debs.Path(p))
	}
	// debconf cannot read a path with spaces, as the cache's may be.
	cmd.Env = debs.Settings(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), answers.Fd()))
	return j.Workspace.Install("the build dependencies", func(output io.Writer) error {
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setsid: true}
		return cmd.Run()
	})
}

// ccache puts wrappers for the compilers first on PATH, and leaves the system's own files alone.
// nvcc gets none, since builds look for the toolkit beside it.
func (h host) ccache(ctx context.Context, j *Job, buildDir string) ([]string, error) {
	objects, err := j.openCcache(ctx, h)
	if err != nil {
		return nil, err
	}
	bin, err := j.Workspace.NewDir("bin")
	if err != nil {
		return nil, err
	}
	wrappers := map[string]string{}
	for _, name := range []string{"cc", "c++", "gcc", "g++", "cuda-gcc", "cuda-g++", "clang", "clang++"} {
		if compiler, err := exec.LookPath(name); err == nil {
			wrappers[name] = fmt.Sprintf("#!/bin/sh\nexec ccache '%s' \"$@\"\n", compiler)
		}
	}
	installed, _, err := files.SHA256(dpkgStatus)
	settings := append(ccacheSettings(objects, installed), "PATH="+bin+":"+os.Getenv("PATH"), "CCACHE_BASEDIR="+buildDir)
	return settings, errors.Join(err, files.WriteTexts(bin, wrappers))
}

// onHost is the place of a build in this system.
type onHost struct {
	ctx  context.Context
	root string
	env  []string
	log  io.Writer
}

func (p onHost) run(dir string, args ...string) error {
	cmd := tool.Tool{Name: args[0], Package: "dpkg-dev"}.Command(p.ctx, args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = filepath.Join(p.root, dir), p.env, p.log, p.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) { // a daemon that the build left holds the log open
		return nil
	}
	return err
}

func (p onHost) shell(dir string) error {
	cmd := exec.CommandContext(p.ctx, "bash")
	cmd.Dir, cmd.Env = filepath.Join(p.root, dir), append(layers.Inherit("TERM"), p.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
