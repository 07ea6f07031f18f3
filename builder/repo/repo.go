// Package repo keeps an apt repository of finished builds, with one component, main, for each suite.
//
// A suite's indexes say what is published. A change first puts its files into the pool, where nothing lists them yet,
// and then replaces dists/CODENAME in one step. So apt can use the repository at every moment.
package repo

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lock"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// Repository is a directory that apt can read with "deb file:DIR CODENAME main".
type Repository struct {
	Dir string
	// Key, if set, is the OpenPGP key that signs the Release files.
	Key string
}

// Upload is one build.
type Upload struct {
	Codename, Architecture, Source string
	// Files are paths. The source package's and the binary packages are published, and the others are passed over.
	Files []string
}

// Check refuses a suite that is signed if there is no key to sign it again. Add and Withdraw check this too.
func (r Repository) Check(codename string) error {
	signed := filepath.Join(r.Dir, "dists", codename, "InRelease")
	if r.Key == "" && files.Exists(signed) {
		return finding.Errorf("repository-is-signed", "this repository is signed, and a change would break the signature").
			At(signed, 0).Remedyf("give --sign-key KEY, or delete this file to leave the repository unsigned")
	}
	return nil
}

// Reserve waits until no other build is making this source for this suite. Whoever holds the reservation can choose
// a free version, and find it still free when the build ends.
func (r Repository) Reserve(ctx context.Context, codename, source string, waiting func()) (release func(), err error) {
	dir := filepath.Join(r.Dir, ".locks")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return lock.Wait(ctx, filepath.Join(dir, codename+"_"+source), lock.Exclusive, waiting)
}

// Add publishes an upload, whole or not at all. A published version never changes: other content under it is refused,
// and a binary package that came out differently from the same source is kept as it was, with a warning.
func (r Repository) Add(ctx context.Context, upload Upload) (warnings finding.List, err error) {
	paths, err := poolFiles(upload.Files)
	if err != nil {
		return nil, err
	}
	err = r.change(ctx, upload.Codename, func(s *suite) error {
		s.addArchitecture(upload.Architecture)
		pool := path.Join("pool", upload.Codename, upload.Source)
		var fresh map[string]string
		fresh, warnings, err = s.unpublished(pool, paths)
		if err != nil {
			return err
		}
		return s.add(ctx, fresh)
	})
	return warnings, err
}

// unpublished maps the pool's name of each file that the suite lacks to the file's path.
func (s *suite) unpublished(pool string, paths []string) (map[string]string, finding.List, error) {
	published, fresh := s.files(), map[string]string{}
	var warnings finding.List
	var newSource, oldSource bool
	for _, file := range paths {
		name := path.Join(pool, filepath.Base(file))
		listed, isListed := published[name]
		if !isListed {
			fresh[name] = file
			newSource = newSource || !isBinary(name)
			continue
		}
		sum, _, err := files.SHA256(file)
		switch {
		case err != nil:
			return nil, nil, err
		case path.Ext(name) == ".dsc": // a signature changes a .dsc, so the files that it lists decide
			oldSource = true
		case sum == listed:
		case isBinary(name):
			warnings = append(warnings, finding.Warnf("already-published",
				"this build came out differently; the published file stays").At(filepath.Join(s.Dir, name), 0).
				Remedyf("to publish this build, raise the version with --counter N or a changelog entry"))
		default:
			return nil, nil, alreadyPublished(filepath.Join(s.Dir, name))
		}
	}
	switch {
	case newSource && oldSource:
		return nil, nil, alreadyPublished(filepath.Join(s.Dir, pool))
	case newSource && len(warnings) > 0: // a binary package has kept its version, although its source has changed
		return nil, nil, alreadyPublished(warnings[0].File)
	}
	return fresh, warnings, nil
}

func alreadyPublished(path string) finding.Finding {
	return finding.Errorf("version-already-published", "this version is published already, from other source").
		At(path, 0).Remedyf("raise the version with a changelog entry")
}

func isBinary(name string) bool {
	return slices.Contains([]string{".deb", ".udeb", ".ddeb"}, path.Ext(name))
}

// poolFiles returns the binary packages among paths, and the source package with what it lists.
func poolFiles(paths []string) ([]string, error) {
	var chosen []string
	for _, file := range paths {
		if isBinary(file) {
			chosen = append(chosen, file)
		}
		if path.Ext(file) != ".dsc" {
			continue
		}
		source, err := dsc.Read(file)
		if err != nil {
			return nil, err
		}
		for _, name := range source.Names() {
			chosen = append(chosen, source.Beside(name))
		}
	}
	return chosen, nil
}
