// Package overlaytar turns a layer of overlayfs into the tar stream of an OCI layer, and back.
//
// The stream is the same whoever made the layer. Owners are those that the calling process sees, so a user's layers
// are packed and unpacked inside that user's namespace, and deletions are spelled in the OCI way.
package overlaytar

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The names that stand for deletions in an OCI layer: of one file, and of all that lower layers have in a directory.
const (
	whiteoutPrefix = ".wh."
	opaqueName     = ".wh..wh..opq"
)

// capabilities is the one extended attribute that packages set.
const (
	capabilities       = "security.capability"
	capabilitiesRecord = "SCHILY.xattr." + capabilities
)

// Marks is the start of the names of the extended attributes in which overlayfs keeps its marks.
type Marks string

// Overlayfs uses other attributes in a user namespace.
const (
	Trusted Marks = "trusted.overlay."
	User    Marks = "user.overlay."
)

// Pack writes the layer in the directory upper. The directory merged shows it on top of its lower layers; from there
// come the contents of a renamed directory, which the layer itself only points to.
func Pack(w io.Writer, upper, merged string, marks Marks) error {
	p := packer{members: tar.NewWriter(w), merged: merged, marks: marks, links: map[[2]uint64]string{}}
	if err := p.packChildren(upper, "."); err != nil {
		return err
	}
	return p.members.Close()
}

type packer struct {
	members *tar.Writer
	merged  string
	marks   Marks
	links   map[[2]uint64]string // by device and inode, the first name of each file that has several
}

func (p packer) packChildren(root, dir string) error {
	entries, err := os.ReadDir(filepath.Join(root, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := p.pack(root, path.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (p packer) pack(root, name string) error {
	file := filepath.Join(root, name)
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	header := &tar.Header{
		Name: name, Mode: int64(stat.Mode & 0o7777), Uid: int(stat.Uid), Gid: int(stat.Gid), ModTime: info.ModTime(),
		Format: tar.FormatPAX,
	}
	switch kind := info.Mode().Type(); {
	case strings.HasPrefix(info.Name(), whiteoutPrefix):
		return &fs.PathError{Op: "pack", Path: name, Err: errors.New("in an image, this name stands for a deletion")}
	case kind == fs.ModeDir:
		return p.packDir(root, header)
	case kind == 0:
		header.Size = info.Size()
		return p.packFile(file, header, stat)
	case kind == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(file)
		return errors.Join(err, p.members.WriteHeader(header))
	case kind&fs.ModeCharDevice != 0 && stat.Rdev == 0:
		return p.members.WriteHeader(&tar.Header{Name: path.Join(path.Dir(name), whiteoutPrefix+info.Name())})
	}
	return nil // devices, pipes and sockets belong to a running system
}

func (p packer) packDir(root string, header *tar.Header) error {
	name := header.Name
	header.Typeflag, header.Name = tar.TypeDir, name+"/"
	if err := p.members.WriteHeader(header); err != nil {
		return err
	}
	dir := filepath.Join(root, name)
	renamed := attribute(dir, string(p.marks)+"redirect") != ""
	if renamed || attribute(dir, string(p.marks)+"opaque") == "y" {
		if err := p.members.WriteHeader(&tar.Header{Name: path.Join(name, opaqueName)}); err != nil {
			return err
		}
	}
	if renamed {
		root = p.merged
	}
	return p.packChildren(root, name)
}

func (p packer) packFile(file string, header *tar.Header, stat *syscall.Stat_t) error {
	inode := [2]uint64{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev has 32 bits on some machines
	if first, seen := p.links[inode]; seen {
		header.Typeflag, header.Linkname, header.Size = tar.TypeLink, first, 0
		return p.members.WriteHeader(header)
	}
	if stat.Nlink > 1 {
		p.links[inode] = header.Name
	}
	if granted := attribute(file, capabilities); granted != "" {
		header.PAXRecords = map[string]string{capabilitiesRecord: granted}
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := p.members.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(p.members, content)
	return err
}

// attribute returns a file's extended attribute, or nothing if it has none.
func attribute(file, name string) string {
	value := make([]byte, unix.PathMax)
	size, err := unix.Lgetxattr(file, name, value)
	if err != nil {
		return ""
	}
	return string(value[:size])
}
