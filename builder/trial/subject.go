package trial

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// subject is what a cell built.
type subject struct {
	dir   string // absolute
	built result.Result
	debs  debs // without the packages of debugging symbols
}

// deb is a package in a file of this machine.
type deb struct {
	*archive.Package
	path   string
	stanza deb822.Stanza // as an index would have it
}

type debs []*deb

// readSubject makes sure that the files are those that the build left.
func readSubject(ctx context.Context, dir string, r result.Result) (s *subject, err error) {
	if r.Status != result.Built {
		return nil, finding.Errorf("not-built", "there is nothing to test: the cell's result is %q", r.Status).
			Remedyf("gpudeb report %s says why", dir)
	}
	s = &subject{built: r}
	s.dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	err = parallel.Each(r.Files, func(file result.File) error {
		if sum, _, err := files.SHA256(s.path(file)); err != nil || sum != file.SHA256 {
			return finding.Errorf("file-changed", "this file is missing, or is not the one that the build made").
				At(filepath.Join(dir, file.Name), 0).Remedyf("build the cell again, or copy its whole directory")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, file := range s.filesEnding(".deb") {
		if strings.Contains(filepath.Base(file), "-dbgsym_") {
			continue
		}
		d, err := readDeb(ctx, file, r.Architecture)
		if err != nil {
			return nil, err
		}
		s.debs = append(s.debs, d)
	}
	return s, nil
}

func readDeb(ctx context.Context, path, arch string) (*deb, error) {
	stanza, err := archive.DescribeDeb(ctx, path)
	if err != nil {
		return nil, err
	}
	empty, err := archive.NewIndex(arch, "")
	if err != nil {
		return nil, err
	}
	_, parsed := empty.Replacing([]deb822.Stanza{stanza})
	if p := parsed[0]; !plaintext.IsPackageName(p.Name) || p.File.SHA256 != stanza.Get("SHA256") {
		return nil, finding.Errorf("bad-package", "its control file is not that of a valid package").At(path, 0)
	}
	return &deb{parsed[0], path, stanza}, nil
}

func (s *subject) path(file result.File) string { return filepath.Join(s.dir, file.Name) }

func (s *subject) filesEnding(ending string) (paths []string) {
	for _, file := range s.built.Files {
		if strings.HasSuffix(file.Name, ending) {
			paths = append(paths, s.path(file))
		}
	}
	return paths
}

func (s *subject) suite() string {
	suite, _, _ := strings.Cut(s.built.ID, "/")
	return suite
}

// signature stands for all about the packages that decides their beds. A rebuild with the same relations keeps it.
func (s *subject) signature() string {
	parts := []any{s.suite(), s.built.Architecture, s.built.Source}
	for _, d := range s.debs {
		relations := fmt.Sprint(d.Name, d.PreDepends, d.Depends, d.Provides)
		parts = append(parts, strings.ReplaceAll(relations, " "+d.Version+")", ")"), fmt.Sprint(d.Conflicts, d.Breaks))
	}
	return plaintext.Digest(parts...)
}

func (all debs) named(name string) *deb {
	if at := slices.IndexFunc(all, func(d *deb) bool { return d.Name == name }); at >= 0 {
		return all[at]
	}
	return nil
}

func (all debs) packages() []*archive.Package {
	return lists.Map(all, func(d *deb) *archive.Package { return d.Package })
}

func (all debs) stanzas() []deb822.Stanza {
	return lists.Map(all, func(d *deb) deb822.Stanza { return d.stanza })
}

// exactly asks for the very packages, and for none that only provides their names.
func exactly(packages ...*archive.Package) (list relation.List) {
	for _, p := range packages {
		list = append(list, relation.Alternatives{{Name: p.Name, Op: "=", Version: p.Version}})
	}
	return list
}

func namesOf(packages []*archive.Package) []string {
	return lists.Map(packages, func(p *archive.Package) string { return p.Name })
}
