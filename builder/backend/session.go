package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
)

// session runs commands in the directory that holds the source package and its tree.
type session struct {
	env     []string
	prepare []string // a command to run in the tree before anything is compiled, or nil
	// run takes a directory below that one. With no output, the command gets the process's terminal.
	run   func(dir string, env, args []string, output io.Writer) error
	close func()
}

// opener starts a session in a directory of this machine.
type opener func(dir string, forShell bool) (*session, error)

// buildIn builds in a session, and returns the directory that holds the results. A tree whose build fails is kept.
// If a shell is wanted and the same build has failed before, the shell opens at once.
func (j *Job) buildIn(ctx context.Context, b Backend, open opener) (string, error) {
	place, err := j.takeWorkplace(b)
	if err != nil {
		return "", err
	}
	failure := place.failure
	if j.Shell != nil && failure != nil {
		j.note(finding.Infof("earlier-failure", "nothing has changed since this build failed, so it was not run again").
			Remedyf("to run it again, leave out --shell"))
		_, err = files.CopyTo(j.Log, place.path(logName))
	} else {
		failure, err = j.build(ctx, place, open)
	}
	if err != nil || failure == nil {
		return place.path(buildName), err
	}
	if j.Shell != nil && ctx.Err() == nil {
		if err := j.openShell(place, open); err != nil {
			j.note(finding.Errorf("shell-failed", "%v", err))
		}
	}
	return "", failure
}

// build unpacks and builds in an emptied workplace. It keeps the tree, and returns a failure, if the build fails.
func (j *Job) build(ctx context.Context, place *workplace, open opener) (failure, err error) {
	if err := place.fill(j.Source); err != nil {
		return nil, err
	}
	logCopy, err := os.Create(place.path(logName))
	if err != nil {
		return nil, err
	}
	defer logCopy.Close()
	s, err := open(place.path(buildName), false)
	if err != nil {
		return nil, err
	}
	defer s.close()
	log := io.MultiWriter(j.Log, logCopy)
	j.Progress.Stepf("building %s %s", j.Source.Source, j.Source.Version)
	if err := j.unpack(s, j.treeName(), log); err != nil {
		return nil, err
	}
	args := append([]string{"dpkg-buildpackage", "--build=binary", "--no-sign"}, j.ChangesOptions()...)
	err = s.step(j.treeName(), args, log)
	if finding.From(err) == nil || ctx.Err() != nil {
		return nil, err
	}
	j.grewCache = true
	place.keep()
	return err, nil
}

// unpack unpacks the source package under a name, and prepares the session for compiling in its tree.
func (j *Job) unpack(s *session, name string, log io.Writer) error {
	err := s.step(".", []string{"dpkg-source", "--no-copy", "--extract", "./" + filepath.Base(j.Dsc), name}, log)
	if err != nil || s.prepare == nil {
		return err
	}
	return s.run(j.treeName(), s.env, s.prepare, log)
}

// step logs and runs a command, whose failure is the package's.
func (s *session) step(dir string, args []string, log io.Writer) error {
	fmt.Fprintln(log, "gpudeb:", strings.Join(args, " "))
	err := s.run(dir, s.env, args, log)
	if exit, ok := errors.AsType[jail.ExitStatus](err); ok {
		return finding.Errorf(finding.TagBuildFailed, "%s failed with exit status %d", args[0], exit.ExitCode())
	}
	return err
}

// shellScript gives a shell the variables that debian/rules exports, the GPU settings among them.
const shellScript = `rule='gpudeb-shell: ; @export -p >&3'
eval "$(make --file=debian/rules --eval="$rule" gpudeb-shell 3>&1 >/dev/null 2>&1)"
unset MAKEFLAGS MAKELEVEL MFLAGS
exec bash`

// openShell opens a shell in the failed tree, and then saves what was changed in it.
func (j *Job) openShell(place *workplace, open opener) error {
	terminal.Lock()
	defer terminal.Unlock()
	s, err := open(place.path(buildName), true)
	if err != nil {
		return err
	}
	defer s.close()
	if !files.Exists(place.path(stampsName)) {
		if err := s.run(".", s.env, []string{"rm", "-rf", originalName}, j.Log); err != nil { // a killed run's
			return err
		}
		if err := j.unpack(s, originalName, j.Log); err != nil {
			return err
		}
	}
	if err := place.watch(); err != nil {
		return err
	}
	j.Shell()
	env := slices.Concat(layers.Inherit("TERM"), s.env)
	_ = s.run(j.treeName(), env, []string{"sh", "-c", shellScript}, nil) // its status is that of the user's last command
	return j.saveEdits(place)
}
