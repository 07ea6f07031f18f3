package stage

// This file makes the system calls directly: os.File's bookkeeping would double their number.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gpudeb/gpudeb/internal/slab"
	"golang.org/x/sys/unix"
)

// MaxFileSize is the size of the largest file that a Tree reads. Larger ones can be moved and removed.
const MaxFileSize = 256 << 20

// ErrTooLarge is the cause of the error for a file over MaxFileSize.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxFileSize>>20)

var errSpecial = errors.New("not a regular file")

// status is what lstat tells.
type status struct {
	mode         fs.FileMode
	size, nanos  int64
	inode, links uint64
	owner        owner
}

type owner struct {
	known       bool
	user, group int
}

func (s status) modTime() time.Time { return time.Unix(0, s.nanos) }

// retry repeats a system call that a signal interrupted, as happens on network file systems.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func lstat(path string) (status, error) {
	var st unix.Stat_t
	if err := retry(func() error { return unix.Lstat(path, &st) }); errors.Is(err, unix.ENOTDIR) {
		return status{}, fs.ErrNotExist
	} else if err != nil {
		return status{}, err
	}
	mode := fs.FileMode(st.Mode).Perm()
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	links := uint64(st.Nlink) //nolint:unconvert // it is narrower on some architectures
	return status{mode, st.Size, st.Mtim.Nano(), st.Ino, links, owner{true, int(st.Uid), int(st.Gid)}}, nil
}

func exists(path string) bool {
	_, err := lstat(path)
	return err == nil
}

func open(path string, flags int, perm uint32) (fd int, err error) {
	err = retry(func() error {
		fd, err = unix.Open(path, flags|unix.O_CLOEXEC, perm)
		return err
	})
	return fd, err
}

func readContents(path string, st status, memory *slab.Slab) ([]byte, error) {
	switch {
	case st.mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return []byte(target), err
	case !st.mode.IsRegular():
		return nil, errSpecial
	case st.size > MaxFileSize:
		return nil, ErrTooLarge
	case st.size == 0:
		return []byte{}, nil // GNU patch once made its empty backups unreadable
	}
	fd, err := open(path, unix.O_RDONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	data := memory.Bytes(int(st.size))
	return data, transfer(unix.Read, fd, data)
}

// transfer reads or writes all of data.
func transfer(call func(int, []byte) (int, error), fd int, data []byte) error {
	for len(data) > 0 {
		switch n, err := call(fd, data); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return err
		case n == 0:
			return errChanged
		default:
			data = data[n:]
		}
	}
	return nil
}

// eachName calls visit with the names in a directory, until it returns false.
func eachName(path string, visit func(base string) bool) error {
	fd, err := open(path, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	var buffer [2048]byte
	for {
		n, err := unix.ReadDirent(fd, buffer[:])
		if errors.Is(err, unix.EINTR) {
			continue
		} else if n <= 0 {
			return err
		}
		_, _, names := unix.ParseDirent(buffer[:n], -1, nil)
		for _, base := range names {
			if !visit(base) {
				return nil
			}
		}
	}
}

func setTime(path string, when time.Time) error {
	stamp := unix.NsecToTimespec(when.UnixNano())
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW)
}
