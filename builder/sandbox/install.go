package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/sandbox/internal/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
)

// debsInside is where an installation sees the supply's directory.
const debsInside = "/var/cache/apt/archives"

// installLayer replays apt's steps with dpkg on top of the layers below, and returns the directory that holds the changes.
func (j *job) installLayer(ctx context.Context, l *link, below []*link, s *supply, accepted licences) (string, error) {
	if err := writeFiles(s.dir, map[string]string{"answers": accepted.answers(), "wrapper": compilerWrapper}); err != nil {
		return "", err
	}
	system := jail.System{Shared: []jail.Share{{From: s.dir, To: debsInside}}}
	env := append(installSettings(), answersSetting(debsInside+"/answers"))
	// A package that asks for a licence does so in order to download what it covers.
	online := len(accepted) > 0
	if online {
		env = append(env, hostSettings("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")...)
		if _, err := os.Stat("/etc/resolv.conf"); err == nil {
			system.Shared = append(system.Shared, jail.Share{From: "/etc/resolv.conf", To: "/etc/resolv.conf"})
		}
	}
	inside, changes, err := j.enter(ctx, below, system, jail.Options{Network: online})
	if err != nil {
		return "", err
	}
	defer inside.Close()
	run := func(args ...string) error { return j.runInstaller(inside, "the "+l.Kind+" layer", env, args...) }
	if err := j.replay(l, s, run); err != nil {
		return "", err
	}
	if l.Kind == KindCcache {
		err = run("sh", "-ec", wrapCompilers, "sh", debsInside+"/wrapper")
	}
	return changes, err
}

// replay runs dpkg as apt would, once for each run of steps of one kind.
func (j *job) replay(l *link, s *supply, run func(args ...string) error) error {
	report := s.meter("installing the "+l.Kind+" layer", l)
	report()
	steps, err := j.reopen(l, run)
	if err != nil {
		return err
	}
	for len(steps) > 0 {
		action, group := steps[0].Action, []string{}
		for ; len(steps) > 0 && steps[0].Action == action; steps = steps[1:] {
			group = append(group, steps[0].Name)
		}
		switch {
		case action == archive.Unpack:
			err = unpack(l, group, s, run, report)
		case action == archive.Remove:
			err = run(append([]string{"dpkg", "--no-triggers", "--force-depends", "--remove"}, group...)...)
		case len(steps) > 0:
			err = run(append([]string{"dpkg", "--no-triggers", "--configure"}, group...)...)
		}
		if err != nil {
			return err
		}
	}
	err = run("dpkg", "--configure", "--pending")
	if finding.From(err) != nil && len(l.again) > 0 {
		// What the toolkit set up without this layer may be put right only by the last triggers, after a script has needed it.
		j.logf("configuring again, now that the triggers have run")
		return run("dpkg", "--configure", "--pending")
	}
	return err
}

// reopen marks the packages of the layers below as not yet configured, and returns the steps to take.
// In one run of apt, their scripts would see this layer's files. Some depend on that: NVIDIA's driver links
// libGL.so.1 only if it is there. A package with a licence is left as it is, since it would download again.
func (j *job) reopen(l *link, run func(args ...string) error) ([]archive.Step, error) {
	left := func(name string) bool {
		return slices.Contains(j.AcceptLicences, name) && slices.Contains(l.again, name)
	}
	steps := slices.DeleteFunc(slices.Clone(l.steps), func(step archive.Step) bool { return left(step.Name) })
	var names []string
	for _, name := range l.again {
		if !left(name) {
			names = append(names, regexp.QuoteMeta(name))
		}
	}
	if len(names) == 0 {
		return steps, nil
	}
	return steps, run("sed", "--regexp-extended", "--in-place",
		`/^Package: (`+strings.Join(names, "|")+`)$/,/^$/ s/^Status: install ok installed$/Status: install ok half-configured/`, "/var/lib/dpkg/status")
}

// unpack unpacks the named packages as they become ready. Their order matters only where they replace others.
func unpack(l *link, group []string, s *supply, run func(args ...string) error, report func(...*archive.Package)) error {
	var pending []*archive.Package
	for _, name := range group {
		at := slices.IndexFunc(l.install, func(p *archive.Package) bool { return p.Name == name })
		if at < 0 {
			return fmt.Errorf("apt would unpack %s, which is not in its solution", name)
		}
		pending = append(pending, l.install[at])
	}
	for len(pending) > 0 {
		ready, others, err := s.take(pending, l.upgrades, func() { report() })
		if err != nil {
			return err
		}
		args := []string{"dpkg", "--no-triggers", "--auto-deconfigure", "--unpack"}
		for _, p := range ready {
			args = append(args, path.Join(debsInside, debName(p)))
		}
		if err := run(args...); err != nil {
			return err
		}
		s.discard(ready)
		report(ready...)
		pending = others
	}
	return nil
}

func installSettings() []string {
	return []string{"PATH=" + systemPath, "HOME=/root", "LC_ALL=C.UTF-8", "DEBIAN_FRONTEND=noninteractive", "DEBCONF_NONINTERACTIVE_SEEN=true"}
}

// hostSettings returns those of the named environment variables that are set.
func hostSettings(names ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return !slices.Contains(names, name)
	})
}

// runInstaller runs a command that adds to a layer. If it fails, the error quotes what dpkg said.
func (j *job) runInstaller(inside *jail.Jail, what string, env []string, args ...string) error {
	var output strings.Builder
	err := inside.Run(jail.Command{Args: args, Env: env, Dir: "/"}, io.MultiWriter(j.Log, &output))
	if _, failed := errors.AsType[exitStatus](err); failed {
		return installFailure(what, output.String())
	}
	return err
}

// installFailure quotes the lines around dpkg's first error, or else the last ones.
func installFailure(what, output string) error {
	const before, after = 4, 2
	lines := strings.Split(strings.TrimSpace(output), "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "dpkg: error") })
	if at < 0 {
		at = len(lines) - 1
	}
	excerpt := strings.Join(lines[max(0, at-before):min(len(lines), at+after)], "\n")
	return finding.Errorf(TagInstallFailed, "installing %s failed:\n%s", what, excerpt)
}
