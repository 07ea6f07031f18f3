package repo

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Withdraw takes a source package, and the binary packages that were built from it, out of the given suites.
// With no version it takes every version, and with no codenames it looks in every suite. It returns what it took.
func (r Repository) Withdraw(ctx context.Context, source, version string, codenames ...string) ([]Package, error) {
	dists, err := os.ReadDir(filepath.Join(r.Dir, "dists"))
	if err != nil {
		return nil, fmt.Errorf("%s is not a repository of gpudeb build --repo: %w", r.Dir, err)
	}
	chosen := func(e entry) bool { return e.source == source && (version == "" || e.sourceVersion == version) }
	var holders []string
	for _, dist := range dists {
		s := suite{Repository: r, codename: dist.Name()}
		if !dist.IsDir() || len(codenames) > 0 && !slices.Contains(codenames, s.codename) {
			continue
		}
		if err := s.read(); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(s.entries, chosen) {
			continue
		}
		if err := r.Check(s.codename); err != nil {
			return nil, err
		}
		holders = append(holders, s.codename)
	}
	if len(holders) == 0 {
		return nil, finding.Errorf("not-published", "the repository has no such source package or version").At(r.Dir, 0).
			Remedyf("to see what it has: ls %s", filepath.Join(r.Dir, "pool/*/*/*.dsc"))
	}
	taken := []Package{}
	for _, codename := range holders {
		err := r.change(ctx, codename, func(s *suite) error {
			var names []string
			for _, e := range s.take(chosen) {
				taken, names = append(taken, e.Package), slices.AppendSeq(names, maps.Keys(e.files))
			}
			return s.journal(names)
		})
		if err != nil {
			return nil, err
		}
	}
	return taken, nil
}

func (s *suite) take(chosen func(entry) bool) []entry {
	taken := lists.Filter(s.entries, chosen)
	s.entries = slices.DeleteFunc(s.entries, chosen)
	for _, e := range taken {
		if e.isSource() {
			s.withdrawn = append(s.withdrawn, e)
		}
	}
	return taken
}

// Withdrawn lists the versions of a source package that a suite once had. People may still have them installed, so
// they are not to be given again.
func (r Repository) Withdrawn(codename, source string) ([]string, error) {
	entries, err := readIndex(codename, filepath.Join(r.Dir, "dists", codename, withdrawnIndex))
	var versions []string
	for _, e := range entries {
		if e.Name == source {
			versions = append(versions, e.Version)
		}
	}
	return versions, err
}
