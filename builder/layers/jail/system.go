package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/files"
	"golang.org/x/sys/unix"
)

// system is a root directory made of layers.
type system struct {
	Options
	Layers  []string
	Scratch string
}

// enter prepares every mount while the host is in view, and attaches them only once it is not.
// So a symbolic link that a package left in a layer cannot lead a mount onto the host's files.
func (s system) enter() error {
	if err := errors.Join(s.mountGuest(), s.mountLayers()); err != nil {
		return err
	}
	if err := errors.Join(s.mountDev(), s.mountProc(), s.mountSys()); err != nil {
		return err
	}
	mounts, err := s.detachMounts()
	if err != nil {
		return err
	}
	if err := pivot("merged"); err != nil {
		return err
	}
	for _, attach := range mounts {
		if err := attach(); err != nil {
			return err
		}
	}
	for _, wrapper := range s.Wrappers {
		if err := wrapper.Install(); err != nil {
			return err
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
	if err := (system{Layers: []string{empty}, Scratch: dir}).mountLayers(); err != nil {
		return err
	}
	return os.NewSyscallError("mount", unix.Mount(dir, Workdir, "", unix.MS_BIND|unix.MS_REC, ""))
}

// GuestDir is where a jail shows [Options.Guest].
const GuestDir = "/guest"

func (s system) mountGuest() error {
	if s.Guest == nil {
		return nil
	}
	guest := system{Layers: s.Guest, Scratch: filepath.Join(s.Scratch, "guest")}
	if err := os.Mkdir(guest.Scratch, 0o755); err != nil {
		return err
	}
	return guest.mountLayers()
}

// mountLayers changes to the scratch directory, and mounts the layers on "merged" in it.
func (s system) mountLayers() error {
	if err := os.Chdir(s.Scratch); err != nil {
		return err
	}
	for _, dir := range []string{Changes, "work"} {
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
		return fmt.Errorf("%w, in %s\n"+
			"  the sandbox needs Linux 5.12, and a cache on a file system such as ext4, xfs or btrfs, not overlayfs or NFS\n"+
			"  set XDG_CACHE_HOME to a directory on one (in a container: a volume), or use --backend host", err, s.Scratch)
	}
	return nil
}

// mount makes a directory, and mounts a new file system on it.
func mount(kind, dir string, flags uintptr, options string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return os.NewSyscallError("cannot mount "+kind, unix.Mount(kind, dir, kind, flags, options))
}

func (s system) mountDev() error {
	if err := mount("tmpfs", "dev", unix.MS_NOSUID, "mode=755"); err != nil {
		return err
	}
	errs := []error{
		mount("devpts", "dev/pts", unix.MS_NOSUID|unix.MS_NOEXEC, "ptmxmode=666,mode=620,gid=5"),
		mount("tmpfs", "dev/shm", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"),
	}
	harmless := []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
	for _, device := range slices.Concat(harmless, s.Devices) {
		errs = append(errs, bindReadOnly(device, "."+device))
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx",
	} {
		errs = append(errs, os.Symlink(target, "dev/"+name))
	}
	return errors.Join(errs...)
}

// wholeProc is a second /proc, with nothing covered. The kernel lets a nested sandbox mount a /proc of its own only
// while there is such a one, even if that is out of sight.
const wholeProc = "whole-proc"

func (s system) mountProc() error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	if err := mount("proc", "proc", flags, ""); err != nil {
		return fmt.Errorf("%w\n  in a container, leave /proc unmasked (docker run --privileged), or use --backend host", err)
	}
	if err := s.hideDevices(); err != nil {
		return err
	}
	if !s.Root { // the user cannot write the kernel's settings
		return mount("proc", wholeProc, flags, "")
	}
	entries, err := os.ReadDir("proc")
	for _, entry := range entries {
		if path := "proc/" + entry.Name(); entry.Name() != "1" && entry.Type() != fs.ModeSymlink {
			err = errors.Join(err, bindReadOnly(path, path))
		}
	}
	return err
}

// hideDevices makes /proc look like that of a machine with nothing on its buses, and no driver for a GPU.
func (s system) hideDevices() error {
	if len(s.Devices) > 0 {
		return nil
	}
	return errors.Join(
		mount("tmpfs", "blank", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"),
		files.WriteTexts("blank", map[string]string{"bus/pci/devices": ""}), os.Mkdir("blank/driver", 0o755),
		bindReadOnly("blank/bus", "proc/bus"), bindReadOnly("blank/driver", "proc/driver"),
	)
}

// mountSys shows the processors and the memory, by which builds and tests size themselves, and no device unasked.
// A build that saw the host's GPUs could choose its targets by them.
func (s system) mountSys() error {
	err := mount("tmpfs", "sys", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	always := []string{"/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm", "/sys/fs/cgroup"}
	for _, dir := range slices.Concat(always, s.Sys) {
		if files.IsDir(dir) {
			err = errors.Join(err, bindReadOnly(dir, "."+dir))
		}
	}
	return err
}

func bindReadOnly(from, to string) error {
	attach, err := detach(from, to, unix.MOUNT_ATTR_RDONLY)
	if err != nil {
		return err
	}
	return attach()
}

// detach makes a mount of from that waits until attach gives it its place.
func detach(from, to string, attributes uint64) (attach func() error, err error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, from, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err == nil {
		err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
	}
	isDir := files.IsDir(from)
	return func() error {
		defer unix.Close(fd)
		// A failure to make the mount point shows in the mount.
		if isDir {
			_ = os.MkdirAll(to, 0o755)
		} else if !files.Exists(to) {
			_ = os.MkdirAll(filepath.Dir(to), 0o755)
			_ = os.WriteFile(to, nil, 0o644)
		}
		return os.NewSyscallError("mounting "+to, unix.MoveMount(fd, "", unix.AT_FDCWD, to, unix.MOVE_MOUNT_F_EMPTY_PATH))
	}, os.NewSyscallError("cannot mount "+from, err)
}

func (s system) detachMounts() (mounts []func() error, err error) {
	add := func(from, to string, attributes uint64) {
		attach, detachErr := detach(from, to, attributes)
		mounts, err = append(mounts, attach), errors.Join(err, detachErr)
	}
	if !s.Root {
		add(wholeProc, "/proc/sys", 0) // /proc then covers it, and has a directory of that name for those who list mounts
	}
	roots := []string{""}
	if s.Guest != nil {
		roots = append(roots, GuestDir)
		add("guest/merged", GuestDir, 0)
	}
	for _, root := range roots {
		add("dev", root+"/dev", 0)
		add("proc", root+"/proc", 0)
		add("sys", root+"/sys", unix.MOUNT_ATTR_RDONLY)
	}
	for _, bind := range s.Binds {
		attributes := uint64(unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV)
		if bind.Writable {
			err = errors.Join(err, giveToUser(bind.From))
		} else {
			attributes |= unix.MOUNT_ATTR_RDONLY
		}
		add(bind.From, bind.To, attributes)
	}
	return mounts, err
}

func giveToUser(dir string) error {
	var stat unix.Stat_t
	err := unix.Stat(dir, &stat)
	if err != nil || stat.Uid == UserID {
		return os.NewSyscallError(dir, err)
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

// limitCommands leaves this thread's future children only the capabilities that installing packages takes,
// or, if none may be root, no way to gain any.
func (s system) limitCommands() error {
	if !s.Root {
		return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	}
	kept := []uintptr{unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL,
		unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_SETFCAP, unix.CAP_SYS_CHROOT, unix.CAP_AUDIT_WRITE}
	for capability := uintptr(0); ; capability++ {
		if slices.Contains(kept, capability) {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			return nil // past the kernel's last one
		} else if err != nil {
			return os.NewSyscallError("prctl", err)
		}
	}
}
