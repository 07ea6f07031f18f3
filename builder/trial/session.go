package trial

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// session is a jail, and the bed in it.
type session struct {
	*run
	bed    *bed
	inside *jail.Jail
	root   string // where the jail shows the bed
	stop   context.CancelFunc
}

// enter starts a jail in a bed. With a host, the jail is in that system, and the bed is its guest.
func (r *run) enter(ctx context.Context, b *bed, host *layers.System, options jail.Options) (*session, error) {
	s, system := &session{run: r, bed: b}, b.system
	if host != nil {
		s.root, system, options.Guest = jail.GuestDir, *host, b.system.Roots()
	}
	options.Root, options.Terminal = true, r.Shell != nil
	for _, d := range r.debs {
		options.Binds = append(options.Binds, jail.Bind{From: d.path, To: s.root + ownPath(d.Name)})
	}
	if b.debsDir != "" {
		options.Binds = append(options.Binds, jail.Bind{From: b.debsDir, To: s.root + otherDebsInside})
	}
	return s, s.start(ctx, system, options)
}

func (s *session) start(ctx context.Context, system layers.System, options jail.Options) (err error) {
	ctx, s.stop = context.WithCancel(ctx)
	s.inside, err = system.Enter(ctx, options)
	if err != nil {
		s.stop()
	}
	return err
}

func (s *session) close() {
	s.inside.Close()
	s.stop()
}

// errTimeout is the error of a command that was stopped. The jail has ended with it.
var errTimeout = errors.New("the time ran out")

func environment() []string { return layers.Debs{}.Settings(os.DevNull) }

// execute runs a command for at most the given time, and returns what it printed, which also goes to echo.
func (s *session) execute(limit time.Duration, echo io.Writer, command jail.Command) (string, error) {
	var output bytes.Buffer
	timer := time.AfterFunc(limit, s.stop)
	err := s.inside.Run(command, io.MultiWriter(echo, &cappedWriter{to: &output}))
	if !timer.Stop() {
		err = errTimeout
	}
	return output.String(), err
}

// asRoot is a command of the bed's root.
func (s *session) asRoot(args ...string) jail.Command {
	if s.root != "" {
		args = append([]string{"chroot", s.root}, args...)
	}
	return jail.Command{Args: args, Env: environment(), Root: true}
}

// ask runs a command of gpudeb's own in the bed. Its failure is one of the tools.
func (s *session) ask(args ...string) (string, error) {
	output, err := s.execute(max(s.Timeout, time.Minute), io.Discard, s.asRoot(args...))
	if err != nil {
		return "", errors.New(args[0] + " failed in the test's system: " + err.Error() + "\n" + lastLines(output))
	}
	return output, nil
}

// apply makes a move. If that fails, the finding names the cause.
func (s *session) apply(m move) error {
	s.Logf("%s", m.What)
	for _, args := range m.Runs {
		output, err := s.execute(s.Timeout, s.Log, s.asRoot(args...))
		if _, failed := errors.AsType[jail.ExitStatus](err); failed {
			return finding.Errorf(finding.TagInstallFailed, "%s failed:\n%s", m.What, layers.DpkgComplaint(output))
		} else if errors.Is(err, errTimeout) {
			return s.timedOut(m.What, output)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) timedOut(what, output string) finding.Finding {
	f := finding.Errorf("timed-out", "%s timed out: it was stopped after %s", what, s.Timeout)
	if last := lastLines(output); last != "" {
		f.Message += "\n" + last
	}
	return f.Remedyf("if it is only slow, raise --timeout")
}

// offerShell opens a shell in the bed, if one is wanted and the findings fail the test.
func (s *session) offerShell(test, dir string, findings finding.List) {
	if s.Shell == nil || !findings.HasErrors() {
		return
	}
	s.Shell(test, findings)
	command := s.asRoot("env", "--chdir="+dir, "bash")
	command.Env = append(layers.Inherit("TERM"), command.Env...)
	if err := s.inside.Interact(command); err != nil {
		s.Logf("shell: %v", err)
	}
}

// within runs check in a jail of the bed. The findings are those that check returns or fails with.
func (r *run) within(
	ctx context.Context, test string, b *bed, check func(*session) (finding.List, error),
) (finding.List, error) {
	if !b.exists() {
		return b.Problems, nil
	}
	s, err := r.enter(ctx, b, nil, jail.Options{})
	if err != nil {
		return nil, err
	}
	defer s.close()
	findings, err := check(s)
	stopped, err := finding.Split(err)
	findings = append(findings, stopped...)
	s.offerShell(test, "/", findings)
	return findings, err
}

// lastLines is the end of a command's output, short enough for a message.
func lastLines(output string) string {
	const count, width = 5, 300
	lines := strings.Split(strings.TrimSpace(output[max(0, len(output)-count*4096):]), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	lines = lines[max(0, len(lines)-count):]
	for i, line := range lines {
		lines[i] = strings.ToValidUTF8(line[:min(len(line), width)], "")
	}
	return strings.Join(lines, "\n")
}

// cappedWriter drops what a test prints past the limit of a file, so that one that loops cannot fill memory or disk.
type cappedWriter struct {
	to      io.Writer
	written int
}

func (w *cappedWriter) Write(p []byte) (int, error) {
	kept := p[:min(len(p), limits.File-w.written)]
	w.written += len(kept)
	_, err := w.to.Write(kept)
	return len(p), err
}
