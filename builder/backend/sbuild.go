package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/tool"
)

var sbuildTool = tool.Tool{Name: "sbuild", Package: "sbuild"}

// sbuild installs the dependencies and builds in a copy of the base layer. It is given the solved packages as files,
// so no address, key, password or proxy of a repository enters its chroot or its log.
type sbuild struct{}

func (sbuild) String() string { return "sbuild" }

func (sbuild) Check(ctx context.Context) error {
	// sbuild's unshare mode needs subordinate ids even of root.
	return errors.Join(sbuildTool.Check(), jail.CheckSubordinateIDs(), layers.Check(ctx))
}

func (s sbuild) Build(ctx context.Context, j *Job) (string, error) {
	if j.Ccache || j.Draft || len(j.ShellPackages) > 0 {
		return "", errors.New("--backend sbuild builds from nothing, and cannot use --ccache, --draft or --with")
	}
	debs, err := j.Workspace.Fetch(ctx, j.Solution.Install)
	if err != nil {
		return "", err
	}
	base, err := j.system(ctx, layers.Spec{Base: j.Base})
	if err != nil {
		return "", err
	}
	dir, err := j.Workspace.NewDir("results")
	if err != nil {
		return "", err
	}
	tarball := filepath.Join(debs.Dir, "chroot.tar")
	err = s.pack(ctx, j, tarball, "-C", base.Layers[0].Root, ".", "-C", debs.Dir, "./"+layers.AnswersName)
	if err != nil {
		return "", err
	}
	args := []string{
		"--chroot-mode=unshare", "--chroot=" + tarball, "--extra-package=" + debs.Dir, "--resolve-alternatives",
		"--dist=" + j.Distribution, "--arch=" + j.Target.Arch, "--build-path=" + buildPath, "--build-dir=.", "--nolog",
		"--arch-any", "--arch-all", "--no-source", "--no-source-only-changes",
		"--no-run-lintian", "--no-run-piuparts", "--no-run-autopkgtest",
		"--chroot-setup-commands=mkdir -p /var/cache/debconf",
		"--chroot-setup-commands=cat /" + layers.AnswersName + " >>/var/cache/debconf/config.dat",
	}
	if len(j.Profiles) > 0 {
		args = append(args, "--profiles="+strings.Join(j.Profiles, ","))
	}
	for _, option := range j.ChangesOptions() {
		args = append(args, "--debbuildopt="+option)
	}
	return dir, s.run(ctx, j, dir, append(args, j.Source.Path))
}

// pack runs tar in a jail, where a layer's files have their proper owners.
func (sbuild) pack(ctx context.Context, j *Job, tarball string, members ...string) error {
	args := append([]string{"tar", "--create", "--numeric-owner", "--force-local", "--file", tarball}, members...)
	command := jail.Command{Args: args, Env: []string{"PATH=" + layers.Path}, Root: true}
	if err := jail.RunOnHost(ctx, "", command, j.Log); err != nil {
		return fmt.Errorf("packing sbuild's chroot: %w", err)
	}
	return nil
}

func (sbuild) run(ctx context.Context, j *Job, dir string, args []string) error {
	j.Progress.Stepf("building %s %s with sbuild", j.Source.Source, j.Source.Version)
	var end tail
	cmd := sbuildTool.Command(ctx, args...)
	// sbuild prints its environment in the log.
	cmd.Env = append(j.Settings(),
		layers.Inherit("PATH", "HOME", "USER", "LOGNAME", "TERM", "TMPDIR", "SBUILD_CONFIG", "XDG_CONFIG_HOME")...)
	cmd.Dir, cmd.Stdout = dir, io.MultiWriter(j.Log, &end)
	if j.Shell != nil { // sbuild opens the shell itself, so it has the terminal throughout
		terminal.Lock()
		defer terminal.Unlock()
		j.Shell()
		cmd.Args = append(cmd.Args, "--build-failed-commands=%SBUILD_SHELL")
		cmd.Stdin = os.Stdin
	} else {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	}
	cmd.Stderr = cmd.Stdout
	j.Workspace.Logf("%s", strings.Join(cmd.Args, " "))
	err := cmd.Run()
	if _, failed := errors.AsType[jail.ExitStatus](err); !failed {
		return err
	}
	_, summary, _ := strings.Cut(string(end), "\nFail-Stage: ")
	stage, _, _ := strings.Cut(summary, "\n")
	switch stage {
	case "build", "unpack":
		return finding.Errorf(finding.TagBuildFailed, "the build failed under sbuild")
	case "install-deps":
		return finding.Errorf(finding.TagInstallFailed, "sbuild could not install the build dependencies")
	}
	last := strings.TrimSpace(string(end))
	return fmt.Errorf("sbuild failed before the build (%w)\n  %s", err, last[strings.LastIndex(last, "\n")+1:])
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 16 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
