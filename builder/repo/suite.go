package repo

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
)

// suite is one suite's indexes, in memory.
type suite struct {
	Repository
	codename           string
	architectures      []string
	entries, withdrawn []entry
}

func (s *suite) dist() string { return filepath.Join(s.Dir, "dists", s.codename) }

// read takes the indexes as they are.
func (s *suite) read() (err error) {
	s.entries = nil
	indexes := []string{sourcesIndex}
	dirs, _ := os.ReadDir(filepath.Join(s.dist(), "main")) // a new suite has none
	for _, dir := range dirs {
		if arch, ok := strings.CutPrefix(dir.Name(), "binary-"); ok {
			s.addArchitecture(arch)
			indexes = append(indexes, packagesIndex(arch))
		}
	}
	seen := map[string]bool{} // each architecture lists the packages that are for all
	for _, index := range indexes {
		entries, err := readIndex(s.codename, filepath.Join(s.dist(), index))
		if err != nil {
			return err
		}
		for _, e := range entries {
			if !seen[e.text] {
				s.entries, seen[e.text] = append(s.entries, e), true
			}
		}
	}
	s.withdrawn, err = readIndex(s.codename, filepath.Join(s.dist(), withdrawnIndex))
	return err
}

// oldDatabases are apt-ftparchive's, which gpudeb used to keep. They can have put stale checksums into the indexes.
func (s *suite) oldDatabases() []string {
	return []string{
		filepath.Join(s.Dir, ".packages-"+s.codename+".db"),
		filepath.Join(s.Dir, ".sources-"+s.codename+".db"),
	}
}

// mend makes the entries agree with the pool, from which people delete by hand.
func (s *suite) mend(ctx context.Context) error {
	pool := path.Join("pool", s.codename)
	if slices.ContainsFunc(s.oldDatabases(), files.Exists) && files.IsDir(filepath.Join(s.Dir, pool)) {
		s.entries = nil
		for _, kind := range []string{"sources", "packages"} {
			entries, err := s.scan(ctx, kind, pool)
			if err != nil {
				return err
			}
			s.entries = append(s.entries, entries...)
		}
	}
	s.entries = slices.DeleteFunc(s.entries, func(e entry) bool {
		for name := range e.files {
			if !files.Exists(filepath.Join(s.Dir, name)) {
				return true
			}
		}
		return false
	})
	return nil
}

func (s *suite) addArchitecture(arch string) {
	s.architectures = slices.Compact(slices.Sorted(slices.Values(append(s.architectures, arch))))
}

// files returns the checksum of each published file.
func (s *suite) files() map[string]string {
	all := map[string]string{}
	for _, e := range s.entries {
		maps.Copy(all, e.files)
	}
	return all
}

// add copies files into the pool, and gives the packages among them their entries.
func (s *suite) add(ctx context.Context, fresh map[string]string) error {
	names := slices.Sorted(maps.Keys(fresh))
	if err := s.journal(names); err != nil {
		return err
	}
	for _, name := range names {
		if err := s.copyIn(ctx, fresh[name], name); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := s.describe(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// copyIn makes a copy, not a link, so that signing or rebuilding the original leaves the repository alone.
func (s *suite) copyIn(ctx context.Context, from, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	to := filepath.Join(s.Dir, name)
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	copied, err := renameio.NewPendingFile(to, renameio.WithTempDir(s.pending()), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer copied.Cleanup() //nolint:errcheck // it only removes a leftover
	if _, err := files.CopyTo(copied.File, from); err != nil {
		return err
	}
	return copied.CloseAtomicallyReplace()
}

func (s *suite) describe(ctx context.Context, name string) error {
	kind := "packages"
	if path.Ext(name) == ".dsc" {
		kind = "sources"
	} else if !isBinary(name) {
		return nil
	}
	found, err := s.scan(ctx, kind, name)
	if err != nil {
		return err
	}
	if len(found) != 1 {
		return fmt.Errorf("%s cannot read %s as a package", ftparchive.Name, path.Base(name))
	}
	if at := slices.IndexFunc(s.entries, found[0].clashes); at >= 0 {
		other := s.entries[at]
		return finding.Errorf("version-already-published", "%s %s is published already, from the source package %s",
			other.Name, other.Version, other.source).At(s.Dir, 0).
			Remedyf("rename the binary package, or raise its version with a changelog entry")
	}
	s.entries = append(s.entries, found[0])
	return nil
}
