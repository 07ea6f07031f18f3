package stage

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gpudeb/gpudeb/internal/limits"
)

var errSpecial = errors.New("not a regular file")

// status is what lstat tells.
type status struct {
	mode         fs.FileMode
	size, nanos  int64
	inode, links uint64
	user, group  int
}

func (s status) modTime() time.Time { return time.Unix(0, s.nanos) }

func lstat(path string) (status, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, syscall.ENOTDIR) {
		return status{}, fs.ErrNotExist
	} else if err != nil {
		return status{}, cause(err)
	}
	return statusOf(info), nil
}

func statusOf(info fs.FileInfo) status {
	st := info.Sys().(*syscall.Stat_t)
	return status{
		mode: info.Mode() & (fs.ModeType | fs.ModePerm), size: st.Size, nanos: st.Mtim.Nano(),
		inode: st.Ino, links: uint64(st.Nlink), //nolint:unconvert // it is narrower on some architectures
		user: int(st.Uid), group: int(st.Gid),
	}
}

// cause leaves out the path of an error, for a caller that knows a better name.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// open neither follows a link nor waits for a pipe, should one have taken the place of the file.
func open(path string, flags int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flags|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, perm)
}

// readContents is not files.ReadBlob, as it must read the file that st describes: a commit checks that it is unchanged.
func readContents(path string, st status) ([]byte, error) {
	switch {
	case st.mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return []byte(target), err
	case !st.mode.IsRegular():
		return nil, errSpecial
	case st.size > limits.File:
		return nil, limits.TooLarge("the file", limits.File)
	case st.size == 0:
		return []byte{}, nil // GNU patch once made its empty backups unreadable
	}
	file, err := open(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, st.size)
	_, err = io.ReadFull(file, data)
	return data, err
}

// create makes e at path, where nothing is. A file without a time of its own gets now.
func create(path string, e *entry, now time.Time) error {
	switch {
	case e.isDir():
		return os.Mkdir(path, 0o777)
	case e.isLink():
		return os.Symlink(string(bytes.Join(e.pieces(), nil)), path)
	}
	file, err := open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(e.Mode, 0o666).Perm())
	if err != nil {
		return err
	}
	if e.Mode != 0 || e.status.links > 0 {
		inherit(file, e)
	}
	err = writeAll(file, e.pieces())
	if err == nil && !e.Stamp {
		err = setTime(path, cmp.Or(e.ModTime, now))
	}
	if err == nil && e.Sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// inherit gives a new file the owner of the one that it replaces, and its exact permissions.
func inherit(file *os.File, e *entry) {
	info, err := file.Stat()
	if err != nil {
		return
	}
	made, old := statusOf(info), e.status
	if old.links > 0 && (old.user != made.user || old.group != made.group) {
		_ = file.Chown(-1, old.group)
		_ = file.Chown(old.user, -1) // only root may give a file away
	}
	if e.Mode != 0 && e.Mode != made.mode {
		_ = file.Chmod(e.Mode.Perm()) // despite the umask; some file systems have no permissions
	}
}

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 128<<10) }}

func writeAll(file *os.File, pieces [][]byte) error {
	w := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	w.Reset(file)
	for _, piece := range pieces {
		_, _ = w.Write(piece) // Flush reports any error
	}
	return w.Flush()
}

func setTime(path string, when time.Time) error { return os.Chtimes(path, when, when) }
