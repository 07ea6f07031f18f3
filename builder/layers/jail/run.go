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
	if c.Root && s.noRoot {
		return 0, errors.New("the jail does not allow commands to run as root")
	}
	for _, setting := range c.Env {
		if path, ok := strings.CutPrefix(setting, "PATH="); ok {
			os.Setenv("PATH", path) // for exec.Command's search
		}
	}
	open, sink := os.Pipe, io.Writer(s)
	if c.Interactive {
		open, sink = openTerminal, os.Stdout
	}
	ours, theirs, err := open()
	if err != nil {
		return 0, err
	}
	defer ours.Close()
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env, cmd.Dir = append([]string{}, c.Env...), cmp.Or(c.Dir, "/")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = theirs, theirs, &syscall.SysProcAttr{Setsid: true}
	if c.Interactive {
		cmd.Stdin, cmd.SysProcAttr.Setctty = theirs, true
	}
	if !c.Root {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: UserID, Gid: UserID}
		_ = theirs.Chown(UserID, -1) // so that the user may open it again, as /dev/stdout and /dev/stderr
	}
	// Where the kernel has no such setting, the ids merely vary.
	_ = os.WriteFile("/proc/sys/kernel/ns_last_pid", fmt.Append(nil, firstPID-1), 0)
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return 0, err
	}
	defer func() { _ = cmd.Process.Release() }()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(sink, ours) }) // a terminal ends with an error
	defer copying.Wait()
	return reap(cmd.Process.Pid), nil
}

// openTerminal opens a terminal of the jail's, so that a command never holds the user's, and passes the input on to it.
func openTerminal() (master, slave *os.File, err error) {
	master, slave, err = pty.Open()
	if err != nil {
		return nil, nil, err
	}
	_ = pty.InheritSize(os.Stdin, master) // input need not be a terminal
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
	return master, slave, nil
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
