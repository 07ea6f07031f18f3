package overlaytar

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gpudeb/gpudeb/internal/limits"
)

// Unpack makes a layer in the empty directory dir from a stream that Pack wrote, of at most limit bytes.
// It trusts nothing in the stream: each member must be new, and lie in a directory that an earlier member made.
// So no name and no symbolic link leads outside. It makes no device, and copies none of overlayfs's marks.
func Unpack(r io.Reader, dir string, marks Marks, limit int64) error {
	u := unpacker{dir: dir, marks: marks, kinds: map[string]byte{".": tar.TypeDir}, buffer: make([]byte, 1<<20)}
	members := tar.NewReader(r)
	var dirs []*tar.Header
	for count := 0; ; count++ {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		limit -= header.Size
		if limit < 0 || count > limits.Entries {
			return errors.New("the layer does not fit on the disk")
		}
		header.Name = path.Clean(header.Name)
		if err := u.unpack(header, members); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
		if header.Typeflag == tar.TypeDir {
			dirs = append(dirs, header)
		}
	}
	for _, header := range slices.Backward(dirs) {
		if err := setTime(filepath.Join(dir, header.Name), header); err != nil {
			return err
		}
	}
	return nil
}

type unpacker struct {
	dir    string
	marks  Marks
	kinds  map[string]byte // of the members so far
	buffer []byte
}

func (u unpacker) unpack(header *tar.Header, content io.Reader) error {
	parent, base := path.Dir(header.Name), path.Base(header.Name)
	deleted, isWhiteout := strings.CutPrefix(base, whiteoutPrefix)
	if !filepath.IsLocal(header.Name) || u.kinds[parent] != tar.TypeDir || !filepath.IsLocal(deleted) {
		return errors.New("the name is in no directory of the layer")
	}
	file := filepath.Join(u.dir, parent, deleted)
	switch {
	case isWhiteout && header.Typeflag != tar.TypeReg:
		return errors.New("a deletion is not an empty file")
	case base == opaqueName:
		return unix.Lsetxattr(filepath.Dir(file), string(u.marks)+"opaque", []byte("y"), 0)
	case isWhiteout:
		return unix.Mknod(file, unix.S_IFCHR, 0) // anyone may make this one device
	}
	if err := u.create(file, header, content); err != nil {
		return err
	}
	u.kinds[header.Name] = header.Typeflag
	return describe(file, header)
}

func (u unpacker) create(file string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return os.Mkdir(file, 0o700)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, file)
	case tar.TypeLink:
		if u.kinds[header.Linkname] != tar.TypeReg {
			return errors.New("the link is to no file of the layer")
		}
		return os.Link(filepath.Join(u.dir, header.Linkname), file)
	case tar.TypeReg:
		f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, u.buffer) // File.ReadFrom would allocate for each file
		return errors.Join(err, f.Close())
	}
	return errors.New("a layer holds only files, directories and links")
}

// describe sets a file's owner, then what a change of owner would clear, and its time.
func describe(file string, header *tar.Header) error {
	if header.Typeflag == tar.TypeLink {
		return nil
	}
	if err := os.Lchown(file, header.Uid, header.Gid); err != nil {
		return err
	}
	if header.Typeflag != tar.TypeSymlink {
		if err := unix.Chmod(file, uint32(header.Mode&0o7777)); err != nil {
			return err
		}
	}
	if granted, has := header.PAXRecords[capabilitiesRecord]; has {
		if err := unix.Lsetxattr(file, capabilities, []byte(granted), 0); err != nil {
			return err
		}
	}
	return setTime(file, header)
}

func setTime(file string, header *tar.Header) error {
	at := unix.NsecToTimespec(header.ModTime.UnixNano())
	return unix.UtimesNanoAt(unix.AT_FDCWD, file, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
}
