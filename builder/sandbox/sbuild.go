package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gpudeb/gpudeb/builder/sandbox/internal/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/tool"
)

var sbuild = tool.Tool{Name: "sbuild", Package: "sbuild"}

func checkSbuild() error {
	if err := sbuild.Check(); err != nil {
		return err
	}
	return jail.CheckSubordinateIDs() // sbuild's unshare mode needs them even of root
}

// buildWithSbuild lets sbuild install the dependencies and build, in a copy of the base layer.
// It returns the directory that holds the results.
func (j *job) buildWithSbuild(ctx context.Context) (string, error) {
	if j.Ccache {
		return "", errors.New("--backend sbuild builds from nothing, and cannot use --ccache")
	}
	if err := checkSbuild(); err != nil {
		return "", err
	}
	j.Toolkit = nil
	chain, _, err := j.planChains(ctx)
	if err != nil {
		return "", err
	}
	var dependencies []*archive.Package
	for _, l := range chain[1:] {
		dependencies = append(dependencies, l.install...)
	}
	if _, err := j.hold(ctx, debsDir, shared); err != nil {
		return "", err
	}
	accepted, err := j.findLicences(ctx, dependencies)
	if err != nil {
		return "", err
	}
	if err := j.provide(ctx, chain[:1]); err != nil {
		return "", err
	}
	tarball, err := j.packChroot(ctx, chain[0], accepted)
	if err != nil {
		return "", err
	}
	args, err := j.sbuildOptions(tarball, dependencies)
	if err != nil {
		return "", err
	}
	dir, err := j.newDir("results")
	if err != nil {
		return "", err
	}
	return dir, j.runSbuild(ctx, dir, args)
}

// packChroot packs the base layer, with what apt needs in it to reach the target's repositories.
func (j *job) packChroot(ctx context.Context, base *link, accepted licences) (string, error) {
	files := map[string]string{
		"etc/apt/apt.conf.d/90gpudeb": j.Target.AcquireConfig(),
		"etc/gpudeb-answers":          accepted.answers(),
	}
	for _, repository := range j.Target.Repositories {
		if isLocal(repository.URI) {
			continue
		}
		repository.Keyrings = slices.Clone(repository.Keyrings)
		for i, keyring := range repository.Keyrings {
			keys, err := os.ReadFile(keyring)
			if err != nil {
				return "", err
			}
			name := fmt.Sprintf("etc/apt/keyrings/%d%s", len(files), filepath.Ext(keyring))
			files[name], repository.Keyrings[i] = string(keys), "/"+name
		}
		files["etc/apt/sources.list"] += repository.Line() + "\n"
	}
	if certificates, err := os.ReadFile(certificatesPath); err == nil && strings.Contains(files["etc/apt/sources.list"], "https://") {
		files["etc/apt/certificates.crt"] = string(certificates)
		files["etc/apt/apt.conf.d/90gpudeb"] += "Acquire::https::CaInfo \"/etc/apt/certificates.crt\";\n"
	}
	dir, err := j.newDir("chroot")
	if err != nil {
		return "", err
	}
	if err := writeFiles(dir, files); err != nil {
		return "", err
	}
	inside, err := jail.Start(ctx, jail.Options{})
	if err != nil {
		return "", err
	}
	defer inside.Close()
	args := []string{"tar", "--create", "--numeric-owner", "--file=chroot.tar", "--directory", j.cache.layerRoot(base.Key), ".", "--directory", dir}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		args = append(args, "./"+name)
	}
	return filepath.Join(dir, "chroot.tar"), inside.Run(jail.Command{Args: args, Env: installSettings(), Dir: dir}, j.Log)
}

// certificatesPath holds this machine's trust in https mirrors. A base system has none of its own.
const certificatesPath = "/etc/ssl/certs/ca-certificates.crt"

func isLocal(uri string) bool {
	return strings.HasPrefix(uri, "file:") || strings.HasPrefix(uri, "copy:")
}

func (j *job) sbuildOptions(tarball string, dependencies []*archive.Package) ([]string, error) {
	args := []string{
		"--chroot-mode=unshare", "--chroot=" + tarball, "--dist=" + j.Distribution, "--arch=" + j.Target.Arch, "--build-path=" + buildPath,
		"--arch-any", "--arch-all", "--no-source", "--no-source-only-changes", "--no-run-lintian", "--no-run-piuparts", "--no-run-autopkgtest",
		"--resolve-alternatives", "--nolog", "--build-dir=.",
		"--chroot-setup-commands=mkdir -p /var/cache/debconf && cat /etc/gpudeb-answers >>/var/cache/debconf/config.dat",
	}
	if len(j.Profiles) > 0 {
		args = append(args, "--profiles="+strings.Join(j.Profiles, ","))
	}
	for _, option := range j.changesOptions() {
		args = append(args, "--debbuildopt="+option)
	}
	for _, p := range dependencies {
		switch {
		case isLocal(p.File.URI): // the chroot cannot see this machine's directories
			uri, err := url.Parse(p.File.URI)
			if err != nil {
				return nil, err
			}
			args = append(args, "--extra-package="+uri.Path)
		case p.Suite != j.Target.Suite.Codename: // apt takes from backports only what it is told to
			args = append(args, fmt.Sprintf("--add-depends=%s (= %s)", p.Name, p.Version))
		}
	}
	return args, nil
}

func (j *job) runSbuild(ctx context.Context, dir string, args []string) error {
	j.Progress.Stepf("building %s %s with sbuild", j.source.name, j.source.version)
	var end tail
	cmd := sbuild.Command(ctx, append(args, j.source.dsc)...)
	cmd.Dir, cmd.Env, cmd.Stdout = dir, append(cmd.Env, j.buildSettings()...), io.MultiWriter(j.Log, &end)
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
	j.logf("%s", strings.Join(cmd.Args, " "))
	err := cmd.Run()
	if _, failed := errors.AsType[exitStatus](err); !failed {
		return err
	}
	_, stage, _ := strings.Cut(string(end), "\nFail-Stage: ")
	switch stage, _, _ = strings.Cut(stage, "\n"); stage {
	case "build", "unpack":
		return finding.Errorf(TagBuildFailed, "the build failed under sbuild")
	case "install-deps":
		return finding.Errorf(TagInstallFailed, "sbuild could not install the build dependencies")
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
