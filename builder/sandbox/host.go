package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/tool"
)

var (
	dpkgBuildpackage = tool.Tool{Name: "dpkg-buildpackage", Package: "dpkg-dev"}
	aptGet           = tool.Tool{Name: "apt-get", Package: "apt"}
)

// buildOnHost builds in this system, and returns the directory that holds the results.
func (j *job) buildOnHost(ctx context.Context) (string, error) {
	if err := j.checkHostIsTarget(ctx); err != nil {
		return "", err
	}
	// Builds take turns, because one's installation would change the system under another.
	if _, err := j.hold(ctx, "host", exclusive); err != nil {
		return "", err
	}
	if err := j.installOnHost(ctx); err != nil {
		return "", err
	}
	dir, err := j.stageSource()
	if err != nil {
		return "", err
	}
	// An inherited profile would change the build behind the back of its dependencies.
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "DEB_BUILD_PROFILES=") })
	env = append(env, j.buildSettings()...)
	if j.Ccache {
		settings, err := j.ccacheOnHost(ctx)
		if err != nil {
			return "", err
		}
		env = append(env, settings...)
	}
	return dir, j.unpackAndBuild(onHost{ctx, dir, env, j.Log})
}

func (j *job) checkHostIsTarget(ctx context.Context) error {
	suite, err := archive.HostSuite()
	if err != nil {
		return err
	}
	// A sid system calls itself by testing's name.
	if target := j.Target.Suite; suite.Codename != target.Codename && (suite.Released || target.Released || suite.Vendor != target.Vendor) {
		return fmt.Errorf("--backend host builds for this system's suite, which is %s, not %s\n"+
			"  run it in a container of %[2]s, or leave out --backend", suite.Codename, target.Codename)
	}
	arch, err := tool.Output(tool.Tool{Name: "dpkg", Package: "dpkg"}.Command(ctx, "--print-architecture"))
	if own := strings.TrimSpace(string(arch)); err == nil && own != j.Target.Arch {
		return fmt.Errorf("--backend host builds for this system's architecture, which is %s, not %s", own, j.Target.Arch)
	}
	return err
}

// installOnHost installs what this system lacks, from the target's repositories.
func (j *job) installOnHost(ctx context.Context) error {
	status, err := os.ReadFile("/var/lib/dpkg/status")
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
	return j.aptInstall(ctx, solution.Install)
}

func (j *job) aptInstall(ctx context.Context, packages []*archive.Package) error {
	if _, err := j.hold(ctx, debsDir, shared); err != nil {
		return err
	}
	if _, err := j.checkDisk(packages); err != nil {
		return err
	}
	accepted, err := j.findLicences(ctx, packages)
	if err != nil {
		return err
	}
	if err := j.download(ctx, packages, j.Progress); err != nil {
		return err
	}
	answers, err := os.CreateTemp("", "gpudeb-answers") // debconf cannot read a path with spaces, as the cache's may be
	if err != nil {
		return err
	}
	defer os.Remove(answers.Name())
	_, err = answers.WriteString(accepted.answers())
	if err := errors.Join(err, answers.Close()); err != nil {
		return err
	}
	j.Progress.Stepf("installing %s on this system", countPackages(len(packages)))
	// With no sources, apt installs these files and no others. It is not stopped halfway: the system stays.
	cmd := aptGet.Command(context.WithoutCancel(ctx), "install", "--yes", "--no-install-recommends", "--no-remove",
		"-oDir::Etc::SourceList=/dev/null", "-oDir::Etc::SourceParts=/dev/null", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=",
		"-oAPT::Sandbox::User=root", "-oDpkg::Use-Pty=false", "-oDPkg::Lock::Timeout=600")
	for _, p := range packages {
		cmd.Args = append(cmd.Args, j.cache.debPath(p))
	}
	var output strings.Builder
	cmd.Env = append(cmd.Env, "DEBIAN_FRONTEND=noninteractive", answersSetting(answers.Name()))
	cmd.Stdout = io.MultiWriter(j.Log, &output)
	cmd.Stderr, cmd.SysProcAttr = cmd.Stdout, &syscall.SysProcAttr{Setsid: true}
	err = cmd.Run()
	if _, failed := errors.AsType[exitStatus](err); failed {
		return installFailure("the build dependencies", output.String())
	}
	return err
}

// ccacheOnHost wraps the GPU compilers on PATH, and leaves the system's own files alone.
func (j *job) ccacheOnHost(ctx context.Context) ([]string, error) {
	cache, err := j.openCcache(ctx, Host)
	if err != nil {
		return nil, err
	}
	bin, err := j.newDir("bin")
	if err != nil {
		return nil, err
	}
	versions := sha256.New()
	for _, name := range []string{"nvcc", "hipcc"} {
		compiler, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		version, _ := exec.CommandContext(ctx, compiler, "--version").Output()
		versions.Write(version)
		err = errors.Join(os.Symlink(compiler, filepath.Join(bin, name+".real")), writeFiles(bin, map[string]string{name: compilerWrapper}))
		if err != nil {
			return nil, err
		}
	}
	settings := ccacheSettings(cache, fmt.Sprintf("%.12x", versions.Sum(nil)), bin+":"+os.Getenv("PATH"))
	return append(settings, "CCACHE_BASEDIR="+j.scratch), nil // each build has another directory
}

// onHost is the place of a build in this system.
type onHost struct {
	ctx  context.Context
	root string
	env  []string
	log  io.Writer
}

func (p onHost) run(dir string, args ...string) error {
	cmd := tool.Tool{Name: args[0], Package: dpkgBuildpackage.Package}.Command(p.ctx, args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = filepath.Join(p.root, dir), p.env, p.log, p.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) { // a daemon that the build left holds the log open
		return err
	}
	return nil
}

func (p onHost) shell(dir string) error {
	cmd := exec.CommandContext(p.ctx, "bash")
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = filepath.Join(p.root, dir), p.env, os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
