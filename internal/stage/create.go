package stage

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// maker creates the new files of one commit.
type maker struct {
	now     time.Time
	granted fs.FileMode // permissions that the umask is known to leave
	self    owner
}

func newMaker(now time.Time, granted fs.FileMode) maker {
	return maker{now, granted, owner{true, os.Geteuid(), os.Getegid()}}
}

// create makes e at path, where nothing is.
func (m maker) create(path string, e *entry) error {
	switch {
	case e.isDir():
		return retry(func() error { return unix.Mkdir(path, 0o777) })
	case e.isLink():
		return retry(func() error { return unix.Symlink(string(e.Data), path) })
	}
	fd, err := open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, uint32(cmp.Or(e.Mode, 0o666).Perm()))
	if err != nil {
		return err
	}
	err = m.fill(fd, e)
	if err == nil && !e.Stamp {
		err = setTime(path, cmp.Or(e.ModTime, m.now))
	}
	if err == nil && e.Sync {
		err = retry(func() error { return unix.Fsync(fd) })
	}
	return errors.Join(err, unix.Close(fd))
}

func (m maker) fill(fd int, e *entry) error {
	if o := e.status.owner; o.known && o != m.self {
		if unix.Fchown(fd, o.user, o.group) != nil { // only root may give a file away
			_ = unix.Fchown(fd, -1, o.group)
		}
	}
	if e.Mode.Perm()&^m.granted != 0 {
		_ = unix.Fchmod(fd, uint32(e.Mode.Perm())) // some file systems have no permissions
	}
	return transfer(unix.Write, fd, e.Data)
}
