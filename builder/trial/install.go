package trial

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// aloneBed has one package with only its Depends.
func (r *run) aloneBed(ctx context.Context, d *deb) (*bed, error) {
	return r.bed(ctx, "only "+d.Name, func() (*bed, error) {
		return r.solveBed(ctx, nil, want{"installing " + d.Name, exactly(d.Package), r.debs})
	})
}

// switchBed goes from a sibling's packages to the cell's own, and back.
func (r *run) switchBed(ctx context.Context, sibling *subject) (*bed, error) {
	return r.bed(ctx, "switch "+sibling.built.Source, func() (*bed, error) {
		theirs, err := r.together(ctx, sibling.debs.packages(), sibling.debs)
		if err != nil {
			return nil, err
		}
		ours, err := r.together(ctx, r.debs.packages(), r.debs)
		if err != nil {
			return nil, err
		}
		isOurs := func(d *deb) bool { return r.debs.named(d.Name) != nil }
		isTheirs := func(d *deb) bool { return sibling.debs.named(d.Name) != nil }
		forth := slices.Concat(r.debs, slices.DeleteFunc(slices.Clone(sibling.debs), isOurs))
		back := slices.Concat(sibling.debs, slices.DeleteFunc(slices.Clone(r.debs), isTheirs))
		from, to := sibling.built.Source, r.built.Source
		return r.solveChange(ctx, nil,
			want{"installing " + from, exactly(theirs...), back},
			want{"switching from " + from + " to " + to, exactly(ours...), forth},
			want{"switching back from " + to + " to " + from, exactly(theirs...), back})
	})
}

// siblings are the other variants of the same package that were built beside the cell.
func (r *run) siblings(ctx context.Context) (found []*subject) {
	suiteDir := filepath.Dir(r.dir)
	entries, _ := os.ReadDir(suiteDir)
	for _, entry := range entries {
		dir := filepath.Join(suiteDir, entry.Name())
		other, err := result.Read(dir)
		if err != nil || other.Source == r.built.Source || !strings.HasPrefix(other.ID, r.suite()+"/") ||
			other.Architecture != r.built.Architecture || !sameUpstream(other, r.built) {
			continue
		}
		// One that has changed is being built again, and will be tested against this cell then.
		if sibling, err := readSubject(ctx, dir, other); err == nil && len(sibling.debs) > 0 {
			found = append(found, sibling)
		}
	}
	return found
}

// sameUpstream reports whether two cells are of one package. A variant's profile is pkg.SOURCE.VARIANT.
func sameUpstream(a, b result.Result) bool {
	origin := func(r result.Result) string {
		if parts := strings.Split(r.Toolchain.Profile, "."); len(parts) >= 3 {
			return strings.Join(parts[1:len(parts)-1], ".")
		}
		return r.Source
	}
	return origin(a) == origin(b)
}

func (r *run) prepareInstall(ctx context.Context) error {
	for _, sibling := range r.siblings(ctx) {
		if _, err := r.switchBed(ctx, sibling); err != nil {
			return err
		}
	}
	return r.prepareLoad(ctx)
}

// testInstall installs, removes and purges each package, and switches between the cell and each sibling.
func (r *run) testInstall(ctx context.Context) ([]result.Test, error) {
	if len(r.debs) == 0 {
		return []result.Test{skipped(result.Install, "the cell has no .deb")}, nil
	}
	var all finding.List
	for _, d := range r.debs {
		b, err := r.aloneBed(ctx, d)
		if err != nil {
			return nil, err
		}
		findings, err := r.within(ctx, result.Install, b, (*session).installAndPurge)
		if err != nil {
			return nil, err
		}
		all = append(all, findings...)
	}
	note := english.Plural(len(r.debs), "package", "") + " installed, removed and purged"
	if all.HasErrors() {
		return []result.Test{judged(result.Install, note, withoutRepeats(all))}, nil
	}
	var switched []string
	for _, sibling := range r.siblings(ctx) {
		if r.image.Beds != nil && r.image.find("switch "+sibling.built.Source) == nil {
			continue // it was built after the image was written
		}
		b, err := r.switchBed(ctx, sibling)
		if err != nil {
			return nil, err
		}
		findings, tried, err := r.change(ctx, result.Install, b)
		if err != nil {
			return nil, err
		}
		all = append(all, findings...)
		if tried {
			switched = append(switched, sibling.built.Source)
		}
	}
	if switched != nil {
		note += "; switched with " + result.Few(switched)
	}
	return []result.Test{judged(result.Install, note, all)}, nil
}

// change makes the moves of a bed whose first move installs other packages. Their failure is not the cell's.
func (r *run) change(ctx context.Context, test string, b *bed) (findings finding.List, tried bool, err error) {
	if b.Needless != "" {
		return finding.List{finding.Warnf("change-not-tried", "%s", b.Needless)}, false, nil
	}
	tried = true
	findings, err = r.within(ctx, test, b, func(s *session) (finding.List, error) {
		if theirs, err := finding.Split(s.apply(b.Moves[0])); theirs != nil || err != nil {
			tried = false
			return theirs.AsWarnings(), err
		}
		for _, m := range b.Moves[1:] {
			if err := s.apply(m); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	return findings, tried, err
}

func withoutRepeats(findings finding.List) (kept finding.List) {
	for _, f := range findings {
		if !slices.Contains(kept, f) {
			kept = append(kept, f)
		}
	}
	return kept
}

// installAndPurge follows piuparts: the dependencies go before the package is purged, since its postrm may rely only on
// essential packages, and their triggers' files go with them. They stay where neither matters, which is much faster.
func (s *session) installAndPurge() (finding.List, error) {
	install := s.bed.Moves[0]
	names := strings.Join(install.Installs, ", ")
	before, err := s.listFiles()
	if err != nil {
		return nil, err
	}
	if err := s.apply(install); err != nil {
		return nil, err
	}
	isInBase := func(name string) bool {
		return slices.Contains(before, "/var/lib/dpkg/info/"+name+".list") ||
			slices.Contains(before, "/var/lib/dpkg/info/"+name+":"+s.built.Architecture+".list")
	}
	if slices.ContainsFunc(install.Installs, isInBase) {
		return finding.List{finding.Infof("not-removed", "%s is part of the base system, and was not removed", names)}, nil
	}
	if err := s.apply(dpkgMove("removing "+names, "--remove", install.Installs)); err != nil {
		return nil, err
	}
	// dpkg has forgotten a package without a postrm or conffiles already.
	scripts, err := s.ask(append([]string{"sh", "-c",
		`for name; do dpkg-query --control-list "$name" 2>/dev/null; done; true`, "sh"}, install.Installs...)...)
	if err != nil {
		return nil, err
	}
	hasPostrm := slices.Contains(strings.Fields(scripts), "postrm")
	if hasPostrm {
		s.purgeDependencies()
	}
	if err := s.apply(dpkgMove("purging "+names, "--purge", install.Installs)); err != nil {
		return nil, err
	}
	left, err := s.leftOver(before)
	if err == nil && len(left) > 0 && !hasPostrm {
		s.purgeDependencies()
		left, err = s.leftOver(before)
	}
	if len(left) > 0 {
		return finding.List{finding.Errorf("files-left", "purging %s leaves %s", names, result.Few(left)).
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
