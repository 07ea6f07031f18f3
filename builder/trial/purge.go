package trial

import (
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// removeAndPurge takes away what the bed's moves have installed, and looks for files that were not there before.
//
// It follows piuparts: the dependencies go before the packages are purged, since a postrm may rely only on essential
// packages, and their triggers' files go with them. They stay where neither matters, which is much faster.
func (s *session) removeAndPurge(before []string, when string) (finding.List, error) {
	wasThere := func(name string) bool {
		return slices.Contains(before, "/var/lib/dpkg/info/"+name+".list") ||
			slices.Contains(before, "/var/lib/dpkg/info/"+name+":"+s.built.Architecture+".list")
	}
	installed := lists.Gather(s.bed.Moves, func(m move) []string { return m.Installs })
	added := lists.Without(lists.Distinct(installed), wasThere)
	names := strings.Join(added, ", ") + when
	if slices.ContainsFunc(installed, func(name string) bool { return wasThere(name) && s.debs.named(name) != nil }) {
		return finding.List{finding.Infof("not-removed", "a package of the base system cannot be removed")}, nil
	}
	if err := s.apply(dpkgMove("removing "+names, "--remove", added)); err != nil {
		return nil, err
	}
	// dpkg has forgotten a package without a postrm or conffiles already.
	scripts, err := s.ask(append([]string{"sh", "-c",
		`for name; do dpkg-query --control-list "$name" 2>/dev/null; done; true`, "sh"}, added...)...)
	if err != nil {
		return nil, err
	}
	hasPostrm := slices.Contains(strings.Fields(scripts), "postrm")
	if hasPostrm {
		s.purgeDependencies()
	}
	if err := s.apply(dpkgMove("purging "+names, "--purge", added)); err != nil {
		return nil, err
	}
	left, err := s.leftOver(before)
	if err == nil && len(left) > 0 && !hasPostrm {
		s.purgeDependencies()
		left, err = s.leftOver(before)
	}
	if len(left) > 0 {
		return finding.List{finding.Errorf("files-left", "purging %s leaves %s", names, plaintext.Few(left)).
			Remedyf("remove in postrm what postinst makes")}, err
	}
	return nil, err
}

func dpkgMove(what, action string, names []string) move {
	return move{What: what, Runs: [][]string{slices.Concat([]string{"dpkg", action}, names)}}
}

// purgeDependencies only logs a failure, which would be another package's.
func (s *session) purgeDependencies() {
	if len(s.bed.Dependencies) == 0 {
		return
	}
	for _, action := range []string{"--remove", "--purge"} {
		if err := s.apply(dpkgMove("taking the dependencies away", action, s.bed.Dependencies)); err != nil {
			s.Logf("%v", err)
		}
	}
}

// listFiles returns every path in the bed, sorted.
func (s *session) listFiles() ([]string, error) {
	output, err := s.ask("find", "/", "-xdev", "-print0")
	paths := strings.Split(strings.TrimSuffix(output, "\x00"), "\x00")
	slices.Sort(paths)
	return paths, err
}

// leftOver returns the topmost of the paths that were not there before, and that are not the system's own records.
func (s *session) leftOver(before []string) (left []string, err error) {
	after, err := s.listFiles()
	added := map[string]bool{}
	for _, name := range after {
		if _, wasThere := slices.BinarySearch(before, name); wasThere || isRecord(name) {
			continue
		}
		added[name] = true
		if !added[path.Dir(name)] {
			left = append(left, name)
		}
	}
	return left, err
}

// isRecord reports whether a path belongs to the system's bookkeeping, which outlasts any one package.
func isRecord(name string) bool {
	return plaintext.HasAnyPrefix(name+"/",
		"/run/", "/tmp/", "/var/tmp/", "/var/backups/", "/var/mail/", "/var/lib/dpkg/", "/var/lib/apt/", "/var/lib/ucf/",
		"/var/lib/pam/", "/var/lib/systemd/", "/var/lib/insserv/", "/var/lib/update-rc.d/", "/var/lib/sgml-base/",
		"/var/lib/xml-core/", "/var/lib/shells.state", "/var/cache/apt/", "/var/cache/debconf/", "/var/cache/ldconfig/",
		"/var/cache/man/", "/var/log/apt/", "/var/log/dpkg.log", "/var/log/alternatives.log", "/var/log/faillog",
		"/var/log/lastlog", "/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow", "/etc/subuid", "/etc/subgid",
		"/etc/.pwd.lock", "/etc/ld.so.cache", "/etc/mailname", "/etc/machine-id", "/etc/inetd.conf", "/etc/sgml/",
		"/etc/xml/", "/etc/ssl/", "/usr/share/info/dir",
	) || name == "/etc/systemd" || strings.HasPrefix(name, "/etc/systemd/") && !strings.Contains(path.Base(name), ".")
}
