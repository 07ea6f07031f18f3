package jail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/internal/tool"
)

// subordinateIDs is how many ids a system needs besides root's: up to nobody's, 65534.
const subordinateIDs = 65535

// Identity is how a jail's users map to the host's. Root's jails keep the host's ids. In anyone else's,
// root is that user and the others are the user's subordinate ids.
type Identity struct {
	root           bool
	uid, gid       int
	subuid, subgid int
}

// CurrentIdentity returns the identity of this process's jails, or says why it can have none.
func CurrentIdentity() (ids Identity, err error) {
	ids = Identity{root: os.Geteuid() == 0, uid: os.Geteuid(), gid: os.Getegid()}
	if !ids.root {
		ids.subuid, ids.subgid, err = subordinates(ids.uid)
	}
	return ids, err
}

// CheckSubordinateIDs says what to do if this process's user has too few subordinate ids for a system.
func CheckSubordinateIDs() error {
	_, _, err := subordinates(os.Geteuid())
	return err
}

func subordinates(uid int) (firstUID, firstGID int, err error) {
	name := strconv.Itoa(uid)
	if account, err := user.LookupId(name); err == nil {
		name = account.Username
	}
	firstUID, hasUIDs := firstSubordinate(readText("/etc/subuid"), name, uid)
	firstGID, hasGIDs := firstSubordinate(readText("/etc/subgid"), name, uid)
	if !hasUIDs || !hasGIDs {
		return 0, 0, fmt.Errorf("building needs %d subordinate ids for user %s in /etc/subuid and /etc/subgid\n"+
			"  as root, add a range that no other user has: "+
			"usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 %[2]s", subordinateIDs, name)
	}
	return firstUID, firstGID, nil
}

// String differs between identities whose layers cannot be mixed: they give files other owners,
// and overlayfs marks their deletions in other attributes.
func (ids Identity) String() string {
	privileged := ids.root && inInitialUserNamespace() // root of the machine, not just of a container
	return fmt.Sprintf("%d:%d+%d:%d %s", ids.uid, ids.gid, ids.subuid, ids.subgid, overlayMode(privileged))
}

func inInitialUserNamespace() bool {
	mapping := strings.Join(strings.Fields(readText("/proc/self/uid_map")), " ")
	return mapping == "" || mapping == "0 0 4294967295"
}

// firstSubordinate finds a user's first range that is large enough in a table in the format of subuid(5).
func firstSubordinate(table, name string, uid int) (first int, found bool) {
	for line := range strings.Lines(table) {
		var count int
		owner, numbers, _ := strings.Cut(strings.TrimSpace(line), ":")
		_, err := fmt.Sscanf(numbers, "%d:%d\n", &first, &count)
		if err == nil && count >= subordinateIDs && (owner == name || owner == strconv.Itoa(uid)) {
			return first, true
		}
	}
	return 0, false
}

func (ids Identity) mapInto(ctx context.Context, pid int) error {
	run := func(program string, own, first int) error {
		args := strings.Fields(fmt.Sprint(pid, 0, own, 1, 1, first, subordinateIDs))
		_, err := tool.Output(tool.Tool{Name: program, Package: "uidmap"}.Command(ctx, args...))
		return err
	}
	if err := run("newuidmap", ids.uid, ids.subuid); err != nil {
		return err
	}
	return run("newgidmap", ids.gid, ids.subgid)
}

// notAllowed explains a failure to make or use namespaces.
func notAllowed(ids Identity, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("cannot make the sandbox's namespaces: %w%s\n"+
		"  in a container, allow them (docker run --privileged), or build in the container itself with --backend host",
		err, obstacle(ids.root, func(setting string) string {
			return strings.TrimSpace(readText("/proc/sys/" + strings.ReplaceAll(setting, ".", "/")))
		}))
}

// obstacle names the kernel setting that forbids namespaces, if there is one, on a line of its own.
func obstacle(root bool, sysctl func(string) string) string {
	for _, s := range []struct {
		name, forbids, allows string
		bindsRoot             bool
	}{
		{"kernel.unprivileged_userns_clone", "0", "1", false},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0", false},
		{"user.max_user_namespaces", "0", "10000", false},
		{"user.max_mnt_namespaces", "0", "10000", true},
		{"user.max_pid_namespaces", "0", "10000", true},
		{"user.max_net_namespaces", "0", "10000", true},
	} {
		if (s.bindsRoot || !root) && sysctl(s.name) == s.forbids {
			return fmt.Sprintf("\n  this system forbids them; to allow them, as root: sysctl -w %s=%s", s.name, s.allows)
		}
	}
	return ""
}

// readText returns a system file's text, or none if it cannot be read.
func readText(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
