// Package jail runs commands in new namespaces, as root or as a user with subordinate ids.
//
// A jail's first process is the running program itself, started again under the name gpudeb-sandbox.
// This package's init takes that process over, so a program that imports it needs no hook in main.
// The process serves requests from a socket, and ends when the socket does: however the program dies,
// nothing in the jail outlives it.
//
// The jail is our own because a layer is the kept upper directory of an overlay, with files of many users. bubblewrap
// maps a single id, and mounts overlays only from its release 0.11 on, which Debian 12 and Ubuntu 24.04 lack.
package jail

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// The unprivileged user's id is one that Debian reserves, so that in root's jails it is nobody's on the host.
const (
	UserID   = 65000
	UserName = "builder"
	Hostname = "gpudeb"
)

// Options says what a jail shares with the host, and what it allows. The zero value gives an entered system nothing.
type Options struct {
	Network  bool
	Terminal bool // the process's standard input and output, for Interact
	// Root allows commands to run as root, though without the power to mount, make devices or change the kernel.
	// Commands in such a jail cannot make a sandbox of their own.
	Root     bool
	Binds    []Bind
	Devices  []string // files under /dev to show at the same paths; with any, /proc shows the buses and drivers too
	Sys      []string // directories of /sys to show, besides those of the processors and the memory
	Wrappers []Wrapper

	// Guest is the layers of a second system, which is shown at GuestDir. Root can run its programs through chroot.
	Guest []string

	stream *os.File // becomes streamFD
}

// Bind shows a file or directory of the host in a system. Both paths are absolute.
type Bind struct {
	From, To string
	Writable bool // From is given to UserID, with all that is in it if it was not that user's before
}

// Jail is a running set of namespaces. It does one thing at a time.
type Jail struct {
	ctx     context.Context
	init    *exec.Cmd
	socket  *os.File
	replies *json.Decoder
}

// Command is a program to run in a jail. When it ends, so does every process that it started.
type Command struct {
	Args        []string
	Env         []string // the whole environment; its PATH finds the program
	Dir         string   // default: /
	Root        bool     // run as root, and not as UserID
	Interactive bool     // set by Interact
}

// ExitStatus is the error of a command that ran and did not succeed. An *exec.ExitError is one too.
type ExitStatus interface {
	error
	ExitCode() int
}

// exitCode is a status, or 128 plus the number of a fatal signal.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprint("exit status ", int(e)) }
func (e exitCode) ExitCode() int { return int(e) }

// request has at most one field set.
type request struct {
	Enter   *system    `json:",omitempty"`
	Run     *Command   `json:",omitempty"`
	Workdir string     `json:",omitempty"`
	Remove  string     `json:",omitempty"`
	Pack    *system    `json:",omitempty"`
	Unpack  *unpacking `json:",omitempty"`
}

// reply is a piece of a command's output, or else the end of a request.
type reply struct {
	Output []byte
	Error  string
	Status int
}

// Check returns an error that says what to do if this machine allows no jail.
func Check(ctx context.Context) error { return once(ctx, Options{}, io.Discard) }

// once has a new jail serve some requests, and closes it.
func once(ctx context.Context, options Options, output io.Writer, requests ...request) error {
	j, err := start(ctx, options, output, requests...)
	if err == nil {
		j.Close()
	}
	return err
}

// start makes a jail that still sees the host's files, and has it serve its first requests.
func start(ctx context.Context, options Options, output io.Writer, requests ...request) (*Jail, error) {
	ids, err := CurrentIdentity()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	j := &Jail{ctx: ctx, init: initCommand(ctx, ids, options), socket: ours, replies: json.NewDecoder(ours)}
	j.init.ExtraFiles = []*os.File{theirs, options.stream}
	err = j.init.Start()
	theirs.Close()
	if err != nil {
		ours.Close()
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno // the program's path is not the trouble
		}
		return nil, notAllowed(ids, err)
	}
	err = j.greet(ids)
	for ; err == nil && len(requests) > 0; requests = requests[1:] {
		err = j.call(requests[0], output)
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

func initCommand(ctx context.Context, ids Identity, options Options) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args, cmd.Env, cmd.Stderr = []string{initName}, []string{}, os.Stderr
	flags := uintptr(unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC)
	if !ids.root {
		cmd.Args[0] = unmappedName
		flags |= unix.CLONE_NEWUSER
	}
	if !options.Network {
		flags |= unix.CLONE_NEWNET
	}
	if options.Terminal {
		cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	}
	// A session of its own has no controlling terminal, so nothing inside can type into the user's.
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: flags, Setsid: true}
	return cmd
}

// greet gives the first process its ids, and waits until it is ready.
func (j *Jail) greet(ids Identity) error {
	if !ids.root {
		if err := ids.mapInto(j.ctx, j.init.Process.Pid); err != nil {
			return notAllowed(ids, err)
		}
		if _, err := j.socket.Write([]byte{'\n'}); err != nil {
			return err
		}
	}
	if err := j.await(io.Discard); err != nil {
		return notAllowed(ids, err)
	}
	return nil
}

// Close kills everything in the jail, and returns once its mounts are gone.
func (j *Jail) Close() {
	_ = j.init.Process.Kill()
	_ = j.init.Wait()
	j.socket.Close()
}

// Changes is the directory, in a jail's scratch directory, that holds what was changed. It can serve as a layer.
const Changes = "root"

// Enter makes a jail whose root directory is an overlay of layers, given from the bottom up. They are not changed,
// and the host's files are out of reach. Everything in it is killed when ctx ends.
func Enter(ctx context.Context, layers []string, scratch string, options Options) (*Jail, error) {
	return start(ctx, options, io.Discard, request{Enter: &system{options, layers, scratch}})
}

// Where RunOnHost shows things.
const (
	Workdir  = "/tmp"
	EmptyDir = Workdir + "/merged"
)

// RunOnHost is [Jail.Run] in a jail of its own that sees the host's files, for programs that make or pack a system.
// Unless dir is empty it is shown at Workdir, since not every program can cope with every path. What is written to
// EmptyDir then goes to Changes in dir, and no program has to wait for the disk.
func RunOnHost(ctx context.Context, dir string, command Command, output io.Writer) error {
	return once(ctx, Options{}, output, request{Workdir: dir}, request{Run: &command})
}

// Run runs a command and copies what it prints to output. If the command fails, the error is an ExitStatus.
func (j *Jail) Run(command Command, output io.Writer) error {
	return j.call(request{Run: &command}, output)
}

// RemoveAll is os.RemoveAll for a tree that may hold files of a jail's users.
func RemoveAll(path string) error {
	err := os.RemoveAll(path)
	if err == nil || os.Geteuid() == 0 {
		return err
	}
	// A network namespace is slow to make.
	if err := once(context.Background(), Options{Network: true}, io.Discard, request{Remove: path}); err != nil {
		return fmt.Errorf("removing %s: %w", path, err)
	}
	return nil
}

func (j *Jail) call(r request, output io.Writer) error {
	if err := json.NewEncoder(j.socket).Encode(r); err != nil {
		return j.lost(err)
	}
	return j.await(output)
}

func (j *Jail) await(output io.Writer) error {
	for {
		var r reply
		err := j.replies.Decode(&r)
		switch {
		case err != nil:
			return j.lost(err)
		case r.Error != "":
			return errors.New(r.Error)
		case r.Status != 0:
			return exitCode(r.Status)
		case r.Output == nil:
			return nil
		}
		if _, err := output.Write(r.Output); err != nil {
			return err
		}
	}
}

func (j *Jail) lost(err error) error {
	if j.ctx.Err() != nil {
		return j.ctx.Err()
	}
	return fmt.Errorf("the sandbox's first process died: %w", err)
}
