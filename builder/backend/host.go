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
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lock"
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
	if err := h.install(ctx, j, nil); err != nil {
		return "", err
	}
	return j.buildIn(ctx, h, func(dir string, forShell bool) (*session, error) {
		if forShell && len(j.ShellPackages) > 0 {
			if err := h.install(ctx, j, j.ShellPackages); err != nil {
				return nil, err
			}
		}
		return h.open(ctx, j, dir)
	})
}

// HostStatus returns dpkg's status file if b builds in this system, and otherwise nothing.
func HostStatus(b Backend) ([]byte, error) {
	if b != Host {
		return nil, nil
	}
	return os.ReadFile(dpkgStatus)
}

// install installs what this system lacks, from the target's repositories.
func (h host) install(ctx context.Context, j *Job, more relation.List) error {
	status, err := os.ReadFile(dpkgStatus)
	if err != nil {
		return err
	}
	depends := slices.Concat(relation.Names("build-essential", "fakeroot"), j.Depends, more)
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

func (h host) open(ctx context.Context, j *Job, root string) (*session, error) {
	bin, err := j.Workspace.NewDir("bin")
	if err != nil {
		return nil, err
	}
	// The other variables are left out, since those of a CI job hold its secrets.
	s := &session{close: func() {}, env: slices.Concat(j.Settings(), layers.Inherit("PATH", "TMPDIR", "USER", "LOGNAME"),
		[]string{"HOME=/nonexistent", "SHELL=/bin/sh"})}
	s.run = func(dir string, env, args []string, output io.Writer) error {
		cmd := tool.Tool{Name: args[0], Package: "dpkg-dev"}.Command(ctx, args[1:]...)
		cmd.Dir, cmd.Env = filepath.Join(root, dir), env
		return runOnHost(cmd, output)
	}
	if j.Draft {
		if err := files.WriteTexts(bin, map[string]string{"dwz": doNothing}); err != nil {
			return nil, err
		}
	}
	if j.Draft || j.Ccache && os.Geteuid() != 0 {
		s.env = append(s.env, "PATH="+bin+":"+os.Getenv("PATH"))
	}
	if j.Ccache {
		err = h.addCcache(ctx, j, s, filepath.Join(root, j.treeName()), bin)
	}
	return s, err
}

// addCcache lets root wrap this system's compilers until the session is closed. Another user gets shims in bin.
// The wrappers leave alone all compiles outside the tree, so one that a killed run leaves does no harm.
func (h host) addCcache(ctx context.Context, j *Job, s *session, tree, bin string) error {
	c, finish, err := j.openCcache(ctx, h)
	if err != nil {
		return err
	}
	unwrap := func() {}
	c.Program = "/usr/bin/ccache"
	c.Tree, err = filepath.EvalSymlinks(filepath.Dir(tree)) // compilers see the physical path
	c.Tree = filepath.Join(c.Tree, filepath.Base(tree))
	if err == nil {
		c.System, _, err = files.SHA256(dpkgStatus)
	}
	if err == nil && os.Geteuid() == 0 {
		unwrap, err = wrapHost(ctx, c.Wrapper())
	} else if err == nil {
		err = c.WriteShims(bin)
	}
	if err != nil {
		finish()
		return err
	}
	s.prepare = c.ListNames()
	s.close = func() {
		unwrap()
		finish()
	}
	return nil
}

func wrapHost(ctx context.Context, wrapper jail.Wrapper) (unwrap func(), err error) {
	release, err := lock.Wait(ctx, "/usr/bin", lock.Exclusive, nil) // against runs with other caches
	if err != nil {
		return nil, err
	}
	unwrap = func() {
		wrapper.Remove()
		release()
	}
	if err := wrapper.Install(); err != nil {
		unwrap()
		return nil, err
	}
	return unwrap, nil
}

// runOnHost gives a command the process's terminal if output is nil.
func runOnHost(cmd *exec.Cmd, output io.Writer) error {
	if output == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGHUP) }
		return cmd.Run()
	}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) { // a daemon that the build left holds the log open
		return nil
	}
	return err
}
