package layers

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

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// debsInside is where an installation sees its packages.
const debsInside = "/var/cache/apt/archives"

// installLayer replays apt's steps with dpkg on top of a system. The jail's Changes in scratch get the result.
func (w *Workspace) installLayer(ctx context.Context, l *link, below System, debs Debs, scratch string) error {
	const resolver = "/etc/resolv.conf"
	// A package that asks for a licence does so in order to download what it covers.
	options := jail.Options{Root: true, Network: len(l.Licences) > 0, Binds: []jail.Bind{{From: debs.Dir, To: debsInside}}}
	if options.Network && files.Exists(resolver) {
		options.Binds = append(options.Binds, jail.Bind{From: resolver, To: resolver})
	}
	inside, err := jail.Enter(ctx, below.Roots(), scratch, options)
	if err != nil {
		return err
	}
	defer inside.Close()
	env := Debs{licensed: l.Licences}.Settings(path.Join(debsInside, AnswersName))
	return w.replay(l, func(args ...string) error {
		return w.Install("the "+l.Kind+" layer", func(output io.Writer) error {
			return inside.Run(jail.Command{Args: args, Env: env, Root: true}, output)
		})
	})
}

// replay runs dpkg as apt would.
func (w *Workspace) replay(l *link, run func(args ...string) error) error {
	steps, err := w.reopen(l, run)
	if err != nil {
		return err
	}
	debs := map[string]string{}
	for _, p := range l.install {
		debs[p.Name] = path.Join(debsInside, debName(p))
	}
	runs := DpkgRuns(steps, debs)
	last := runs[len(runs)-1]
	for _, args := range runs[:len(runs)-1] {
		if err := run(args...); err != nil {
			return err
		}
	}
	err = run(last...)
	if finding.From(err) != nil && len(l.again) > 0 {
		// What the toolkit set up without this layer may be put right only by the last triggers, too late for a script.
		w.Logf("configuring again, now that the triggers have run")
		return run(last...)
	}
	return err
}

// DpkgRuns returns the commands that apt would run for some steps: one for each run of steps of one kind, and a last
// that configures all that is left and takes the triggers. debs has the path of each package to unpack.
func DpkgRuns(steps []archive.Step, debs map[string]string) (runs [][]string) {
	for len(steps) > 0 {
		action := steps[0].Action
		args := append([]string{"dpkg", "--no-triggers"}, map[archive.Action][]string{
			archive.Unpack:    {"--auto-deconfigure", "--unpack"},
			archive.Remove:    {"--force-depends", "--remove"},
			archive.Configure: {"--configure"},
		}[action]...)
		for ; len(steps) > 0 && steps[0].Action == action; steps = steps[1:] {
			if action == archive.Unpack {
				args = append(args, debs[steps[0].Name])
			} else {
				args = append(args, steps[0].Name)
			}
		}
		if action != archive.Configure || len(steps) > 0 {
			runs = append(runs, args)
		}
	}
	return append(runs, []string{"dpkg", "--configure", "--pending"})
}

// reopen marks the packages of the layers below as not yet configured, and returns the steps to take.
// In one run of apt, their scripts would see this layer's files. Some depend on that: NVIDIA's driver links
// libGL.so.1 only if it is there. A package with a licence is left as it is, since it would download again.
func (w *Workspace) reopen(l *link, run func(args ...string) error) ([]archive.Step, error) {
	left := func(name string) bool {
		return slices.Contains(w.AcceptLicences, name) && slices.Contains(l.again, name)
	}
	steps := lists.Without(l.steps, func(step archive.Step) bool { return left(step.Name) })
	names := lists.Map(lists.Without(l.again, left), regexp.QuoteMeta)
	if len(names) == 0 {
		return steps, nil
	}
	script := fmt.Sprintf(`/^Package: (%s)$/,/^$/ s/^(Status: install ok) installed$/\1 half-configured/`,
		strings.Join(names, "|"))
	return steps, run("sed", "--regexp-extended", "--in-place", script, "/var/lib/dpkg/status")
}

// Settings is the whole environment for installing the packages, given the path at which AnswersName can be read.
// It names this machine's proxies only where a licence was accepted, since that package will download.
func (d Debs) Settings(answers string) []string {
	env := []string{
		"PATH=" + Path, "HOME=/root", "LC_ALL=C.UTF-8", "DEBIAN_FRONTEND=noninteractive",
		"DEBCONF_NONINTERACTIVE_SEEN=true", "DEBCONF_DB_FALLBACK=File{" + answers + "}",
	}
	if len(d.licensed) == 0 {
		return env
	}
	return append(env, Inherit("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")...)
}

// Inherit returns those of the named environment variables that are set, as NAME=VALUE.
func Inherit(names ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return !slices.Contains(names, name)
	})
}

// Install logs a command that installs what. If it fails, the finding quotes dpkg's complaint.
func (w *Workspace) Install(what string, run func(output io.Writer) error) error {
	var output strings.Builder
	err := run(io.MultiWriter(w.Log, &output))
	if _, failed := errors.AsType[jail.ExitStatus](err); !failed {
		return err
	}
	return finding.Errorf(finding.TagInstallFailed, "installing %s failed:\n%s", what, DpkgComplaint(output.String()))
}

// DpkgComplaint returns the lines around dpkg's first error, or else the last ones, without its routine messages.
func DpkgComplaint(output string) string {
	const before, after = 4, 2
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(output), "\n"), func(line string) bool {
		return plaintext.HasAnyPrefix(line, "Selecting previously ", "(Reading database", "Preparing to unpack ",
			"Unpacking ", "Setting up ", "Removing ", "Purging configuration ", "Processing triggers ")
	})
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "dpkg: error") })
	if at < 0 {
		at = len(lines) - 1
	}
	return strings.Join(lines[max(0, at-before):min(len(lines), at+after)], "\n")
}
