package jail

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// The names under which the program is a jail's first process: with its ids mapped, and before that.
const (
	initName     = "gpudeb-sandbox"
	unmappedName = "gpudeb-sandbox-unmapped"
	socketFD     = 3
	streamFD     = 4
)

// The server never leaves init, which Go runs on one thread. That matters: the limits that
// the server sets for its commands belong to the thread that starts them.
func init() {
	if len(os.Args) != 1 || os.Args[0] != initName && os.Args[0] != unmappedName || os.Getpid() != 1 {
		return
	}
	socket := os.NewFile(socketFD, "jail")
	s := server{replies: json.NewEncoder(socket)}
	if os.Args[0] == unmappedName {
		s.finish(0, restartAsRoot(socket))
	} else {
		s.serve(json.NewDecoder(socket))
	}
	syscall.Exit(0)
}

// restartAsRoot waits for the id mapping. A process gets its capabilities only from an exec after that.
func restartAsRoot(socket io.Reader) error {
	if _, err := socket.Read(make([]byte, 1)); err != nil {
		return err
	}
	return syscall.Exec("/proc/self/exe", []string{initName}, nil)
}

// server is a jail's first process.
type server struct {
	replies *json.Encoder
	noRoot  bool
}

func (s *server) serve(decoder *json.Decoder) {
	// Reading goes on during a command, to notice at once that the program has died.
	requests := make(chan request)
	go func() {
		for {
			var r request
			if decoder.Decode(&r) != nil {
				syscall.Exit(0)
			}
			requests <- r
		}
	}()
	stockThreads()
	s.finish(0, separate())
	for r := range requests {
		s.finish(s.handle(r))
	}
}

func (s *server) handle(r request) (status int, err error) {
	switch {
	case r.Run != nil:
		return s.run(*r.Run)
	case r.Enter != nil:
		s.noRoot = !r.Enter.Root
		return 0, r.Enter.enter()
	case r.Workdir != "":
		return 0, mountWorkdir(r.Workdir)
	case r.Pack != nil:
		return 0, r.Pack.pack()
	case r.Unpack != nil:
		return 0, r.Unpack.unpack()
	}
	return 0, os.RemoveAll(r.Remove) // of an empty request, nothing
}

func (s *server) finish(status int, err error) {
	r := reply{Status: status}
	if err != nil {
		r.Error = err.Error()
	}
	_ = s.replies.Encode(r)
}

// Write sends a command's output.
func (s *server) Write(p []byte) (int, error) { return len(p), s.replies.Encode(reply{Output: p}) }

// separate cuts what a process in new namespaces still shares with its parent.
func separate() error {
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	// A new, nameless session keyring hides the user's keys. It fails only where keyrings are out of reach anyway.
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	return errors.Join(
		os.NewSyscallError("close_range", unix.CloseRange(socketFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)),
		os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)),
		os.NewSyscallError("sethostname", unix.Sethostname([]byte(Hostname))),
		// A device file in a layer would open the host's disks to whoever uses the layer.
		os.NewSyscallError("prctl", unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_MKNOD, 0, 0, 0)),
		raiseLoopback(),
	)
}

// raiseLoopback brings up the loopback interface of a new network namespace: test suites use it.
func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	err = unix.IoctlIfreq(fd, unix.SIOCGIFFLAGS, lo)
	if err != nil || lo.Uint16()&unix.IFF_UP != 0 {
		return os.NewSyscallError("reading lo's flags", err)
	}
	lo.SetUint16(lo.Uint16() | unix.IFF_UP)
	return os.NewSyscallError("raising lo", unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo))
}
