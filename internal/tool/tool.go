// Package tool runs the external programs that gpudeb relies on.
package tool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gpudeb/gpudeb/internal/redact"
)

// Tool is an external program and the Debian package that ships it.
type Tool struct {
	Name    string
	Package string
}

// The programs that several packages run.
var (
	DpkgDeb = Tool{"dpkg-deb", "dpkg"}
	Git     = Tool{"git", "git"}
	Gpg     = Tool{"gpg", "gnupg"}
	Lzip    = Tool{"lzip", "lzip"}
	Xz      = Tool{"xz", "xz-utils"}
)

// Check returns an error that says what to do if the program is not installed.
func (t Tool) Check() error {
	if _, err := exec.LookPath(t.Name); err != nil {
		return fmt.Errorf("%s is not installed\n  to install it: apt install %s", t.Name, t.Package)
	}
	return nil
}

// Command prepares the program to run in the C locale, so that its output can be read.
// When ctx ends it gets SIGTERM and some time to clean up. If it is missing, starting it gives Check's error.
func (t Tool) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.Name, args...)
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		cmd.Err = t.Check()
	}
	cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "LANGUAGE=")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

// Filter passes text through the program. Its errors are those of Output.
func (t Tool) Filter(ctx context.Context, text []byte, args ...string) ([]byte, error) {
	cmd := t.Command(ctx, args...)
	cmd.Stdin = bytes.NewReader(text)
	return Output(cmd)
}

// Failure is a program that ran and did not succeed.
type Failure struct {
	Program string
	Stderr  string // without the secrets of the addresses in it
	Exit    *exec.ExitError
}

func (f *Failure) Error() string {
	const shown = 12
	lines := strings.Split(strings.TrimSpace(f.Stderr), "\n")
	lines = lines[max(0, len(lines)-shown):]
	return strings.TrimSpace(fmt.Sprintf("%s failed (%v)\n  %s", f.Program, f.Exit, strings.Join(lines, "\n  ")))
}

// Output runs cmd and returns its standard output. If the program fails, the error is a *Failure.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	return out, asFailure(cmd, &stderr, err)
}

func asFailure(cmd *exec.Cmd, stderr *bytes.Buffer, err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Failure{Program: cmd.Args[0], Stderr: redact.Text(stderr.String()), Exit: exit}
	}
	return err
}

// Stream starts cmd and returns its standard output, which must be closed.
// If the program fails, reading ends with a *Failure in place of io.EOF.
func Stream(cmd *exec.Cmd) (io.ReadCloser, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return stream{output, sync.OnceValue(func() error { return asFailure(cmd, &stderr, cmd.Wait()) })}, nil
}

type stream struct {
	output io.ReadCloser
	wait   func() error
}

func (s stream) Read(p []byte) (int, error) {
	n, err := s.output.Read(p)
	if err != nil {
		err = cmp.Or(s.wait(), io.EOF)
	}
	return n, err
}

// Close ends the program, which finds its output closed.
func (s stream) Close() error {
	_ = s.output.Close()
	_ = s.wait()
	return nil
}
