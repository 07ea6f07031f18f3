package jail

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// firstPID is each command's process id. nvcc writes its own into its objects, so a build repeats only if ids do.
// Any number above those of this process's threads would serve. This one is dpkg-buildpackage's under sbuild 0.85.
const firstPID = 40

// stockThreads has Go start all the threads that this process will need. Later they would take ids at odd moments.
func stockThreads() {
	const threads = 10
	runtime.GOMAXPROCS(1)
	var started, released sync.WaitGroup
	started.Add(threads)
	for range threads {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		})
	}
	released.Wait()
}

// run runs a command, in the jail's first process.
func (s *server) run(c Command) (status int, err error) {
	for _, setting := range c.Env {
		if path, ok := strings.CutPrefix(setting, "PATH="); ok {
			os.Setenv("PATH", path) // for exec.Command's search
		}
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env, cmd.Dir = append([]string{}, c.Env...), cmp.Or(c.Dir, "/")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if !c.Root {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: UserID, Gid: UserID}
	} else if s.noRoot {
		return 0, errors.New("the jail does not allow commands to run as root")
	}
	start, sink := startPiped, io.Writer(s)
	if c.Interactive {
		start, sink = startOnTerminal, os.Stdout
	}
	// Where the kernel has no such setting, the ids merely vary.
	_ = os.WriteFile("/proc/sys/kernel/ns_last_pid", fmt.Append(nil, firstPID-1), 0)
	output, err := start(cmd)
	if err != nil {
		return 0, err
	}
	defer output.Close()
	defer func() { _ = cmd.Process.Release() }()
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(sink, output) // a terminal ends with an error
		close(copied)
	}()
	status = reap(cmd.Process.Pid)
	<-copied
	return status, nil
}

func startPiped(cmd *exec.Cmd) (output *os.File, err error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	if err := startWith(cmd, input); err != nil {
		output.Close()
		return nil, err
	}
	return output, nil
}

// startOnTerminal gives the command a terminal of the jail's, so that it never holds the user's.
func startOnTerminal(cmd *exec.Cmd) (output *os.File, err error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer slave.Close()
	_ = pty.InheritSize(os.Stdin, master) // input need not be a terminal
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr.Setctty = true
	if err := startWith(cmd, slave); err != nil {
		master.Close()
		return nil, err
	}
	go func() {
		for range resizes() {
			_ = pty.InheritSize(os.Stdin, master)
		}
	}()
	go func() {
		// A terminal forgets an end of input that was typed before a change of mode, so it is typed until it is heard.
		const endOfInput = "\x04"
		_, err := io.Copy(master, os.Stdin)
		for err == nil {
			time.Sleep(100 * time.Millisecond)
			_, err = master.WriteString(endOfInput)
		}
	}()
	return master, nil
}

// startWith starts a command whose user may open its output again, as /dev/stdout and /dev/stderr.
func startWith(cmd *exec.Cmd, output *os.File) error {
	if cmd.SysProcAttr.Credential != nil {
		_ = output.Chown(UserID, -1)
	}
	return cmd.Start()
}

// reap does a first process's duty to orphans until the process pid ends. Then it kills the jail's other processes.
func reap(pid int) (status int) {
	for {
		var ended unix.WaitStatus
		child, err := unix.Wait4(-1, &ended, 0, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return status
		case child == pid:
			status = ended.ExitStatus()
			if ended.Signaled() {
				status = 128 + int(ended.Signal())
			}
			_ = unix.Kill(-1, unix.SIGKILL) // init has checked that this is process 1, of its own namespace
		}
	}
}

// Interact runs a command on the process's terminal, which the jail must have been started with.
func (j *Jail) Interact(command Command) error {
	input := int(os.Stdin.Fd())
	before, err := term.MakeRaw(input)
	if err == nil {
		defer func() { _ = term.Restore(input, before) }()
	}
	resized := resizes()
	defer close(resized)
	defer signal.Stop(resized)
	go func() {
		for range resized {
			_ = j.init.Process.Signal(unix.SIGWINCH)
		}
	}()
	command.Interactive = true
	return j.Run(command, io.Discard)
}

func resizes() chan os.Signal {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	return resized
}
