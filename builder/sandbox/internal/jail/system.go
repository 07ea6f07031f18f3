package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// System is a root directory made of layers. Its paths are absolute.
type System struct {
	Layers       []string // from the bottom up; they are not changed
	Scratch      string   // a directory that gets the changes, under Changes
	Shared       []Share
	Unprivileged bool // commands run as UserID, and not as a root without power over the jail
}

// Changes is the directory in System.Scratch that holds what was changed. It can serve as a layer.
const Changes = "root"

// Share shows a file or directory of the host in a system.
type Share struct {
	From, To string
	Writable bool // From is given to UserID, with all that is in it if it was not that user's before
}

// detached is a mount that waits for its place in the new root.
type detached struct {
	fd    int
	to    string
	isDir bool
}

// enter prepares every mount while the host is in view, and attaches them only once it is not.
// So a symbolic link that a package left in a layer cannot lead a mount onto the host's files.
func (s System) enter() error {
	if err := s.mountLayers(); err != nil {
		return err
	}
	if err := errors.Join(mountDev(), s.mountProc()); err != nil {
		return err
	}
	mounts, err := s.detachShares()
	if err != nil {
		return err
	}
	if err := pivot("merged"); err != nil {
		return err
	}
	for _, m := range mounts {
		if err := m.attach(); err != nil {
			return fmt.Errorf("mounting %s: %w", m.to, err)
		}
	}
	return s.limitCommands()
}

func overlayMode(privileged bool) string {
	if privileged {
		return "redirect_dir=on"
	}
	return "userxattr"
}

func mountWorkdir(dir string) error {
	empty := filepath.Join(dir, "empty")
	if err := os.Mkdir(empty, 0o755); err != nil {
		return err
	}
	if err := (System{Layers: []string{empty}, Scratch: dir}).mountLayers(); err != nil {
		return err
	}
	return os.NewSyscallError("mount", unix.Mount(dir, Workdir, "", unix.MS_BIND|unix.MS_REC, ""))
}

// mountLayers changes to the scratch directory, and mounts the layers on "merged" in it.
func (s System) mountLayers() error {
	if err := os.Chdir(s.Scratch); err != nil {
		return err
	}
	for _, dir := range []string{Changes, "work", "merged", "dev", "proc"} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	// Short links keep colons and commas out of the mount's options, and the user's paths out of /proc/mounts.
	var links []string
	for i, layer := range slices.Backward(s.Layers) {
		links = append(links, fmt.Sprint("layer", i))
		if err := os.Symlink(layer, links[len(links)-1]); err != nil {
			return err
		}
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=work,index=off,metacopy=off,volatile,%s",
		strings.Join(links, ":"), Changes, overlayMode(inInitialUserNamespace()))
	if err := mount("overlay", "merged", unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("%w, in %s\n  the sandbox needs Linux 5.12, and a cache on a file system such as ext4, xfs or btrfs, not overlayfs or NFS"+
			"\n  set XDG_CACHE_HOME to a directory on one (in a container: a volume), or use --backend host", err, s.Scratch)
	}
	return nil
}

func mount(kind, dir string, flags uintptr, options string) error {
	if err := unix.Mount(kind, dir, kind, flags, options); err != nil {
		return fmt.Errorf("cannot mount %s: %w", kind, err)
	}
	return nil
}

func mountDev() error {
	if err := mount("tmpfs", "dev", unix.MS_NOSUID, "mode=755"); err != nil {
		return err
	}
	var errs []error
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		errs = append(errs, os.WriteFile("dev/"+name, nil, 0o644), bindReadOnly("/dev/"+name, "dev/"+name))
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx",
	} {
		errs = append(errs, os.Symlink(target, "dev/"+name))
	}
	return errors.Join(append(errs,
		os.Mkdir("dev/pts", 0o755), mount("devpts", "dev/pts", unix.MS_NOSUID|unix.MS_NOEXEC, "ptmxmode=666,mode=620,gid=5"),
		os.Mkdir("dev/shm", 0o755), mount("tmpfs", "dev/shm", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"),
	)...)
}

func (s System) mountProc() error {
	if err := mount("proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("%w\n  in a container, leave /proc unmasked (docker run --privileged), or use --backend host", err)
	}
	if s.Unprivileged {
		return nil // the user cannot write the kernel's settings, and covering them would forbid nested sandboxes
	}
	entries, err := os.ReadDir("proc")
	for _, entry := range entries {
		if path := "proc/" + entry.Name(); entry.Name() != "1" && entry.Type() != fs.ModeSymlink {
			err = errors.Join(err, bindReadOnly(path, path))
		}
	}
	return err
}

func bindReadOnly(from, to string) error {
	if err := unix.Mount(from, to, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("cannot mount %s: %w", from, err)
	}
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(unix.AT_FDCWD, to, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
}

func (s System) detachShares() ([]detached, error) {
	var mounts []detached
	add := func(from, to string, attributes uint64) error {
		info, err := os.Stat(from)
		if err != nil {
			return err
		}
		fd, err := unix.OpenTree(unix.AT_FDCWD, from, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return fmt.Errorf("cannot mount %s: %w", from, err)
		}
		mounts = append(mounts, detached{fd: fd, to: to, isDir: info.IsDir()})
		return os.NewSyscallError("mount_setattr", unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes}))
	}
	err := errors.Join(add("dev", "/dev", 0), add("proc", "/proc", 0), add("/sys", "/sys", unix.MOUNT_ATTR_RDONLY))
	for _, share := range s.Shared {
		attributes := uint64(unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV)
		if share.Writable {
			err = errors.Join(err, giveToUser(share.From))
		} else {
			attributes |= unix.MOUNT_ATTR_RDONLY
		}
		err = errors.Join(err, add(share.From, share.To, attributes))
	}
	return mounts, err
}

func giveToUser(dir string) error {
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err == nil && stat.Uid == UserID {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, UserID, UserID))
	})
}

// pivot makes dir the root and drops the old one. Unlike chroot, it leaves nested user namespaces possible.
func pivot(dir string) error {
	if err := os.Chdir(dir); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	return errors.Join(os.NewSyscallError("umount", unix.Unmount(".", unix.MNT_DETACH)), os.Chdir("/"))
}

func (m detached) attach() error {
	defer unix.Close(m.fd)
	if m.isDir {
		if err := os.MkdirAll(m.to, 0o755); err != nil {
			return err
		}
	}
	return unix.MoveMount(m.fd, "", unix.AT_FDCWD, m.to, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// limitCommands leaves this thread's future children only the capabilities that installing packages takes,
// or, if they are unprivileged, no way to gain any.
func (s System) limitCommands() error {
	if s.Unprivileged {
		return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	}
	kept := []uintptr{unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL,
		unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_SETFCAP, unix.CAP_SYS_CHROOT, unix.CAP_AUDIT_WRITE}
	for capability := uintptr(0); ; capability++ {
		if slices.Contains(kept, capability) {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			return nil // past the kernel's last one
		} else if err != nil {
			return os.NewSyscallError("prctl", err)
		}
	}
}
