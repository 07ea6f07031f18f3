// Package repo keeps an apt repository of finished builds, with one component, main, for each suite.
package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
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
	// Files are the source package's and the binary packages' paths. Logs, .changes and .buildinfo are passed over.
	Files []string
}

// Check refuses a suite that is signed if there is no key to sign it again. Add checks this too.
func (r Repository) Check(codename string) error {
	signed := filepath.Join(r.Dir, "dists", codename, "InRelease")
	if _, err := os.Stat(signed); err == nil && r.Key == "" {
		return finding.Errorf("repository-is-signed", "this repository is signed, and adding to it would break the signature").
			At(signed, 0).Remedyf("give --sign-key KEY, or delete this file to leave the repository unsigned")
	}
	return nil
}

// Add publishes an upload. A published file never changes: other source under a published version is refused,
// and a binary package that came out differently from the same source is kept as it was, with a warning.
func (r Repository) Add(ctx context.Context, upload Upload) (finding.List, error) {
	pool := filepath.Join(r.Dir, "pool", upload.Codename, upload.Source)
	if err := errors.Join(r.Check(upload.Codename), os.MkdirAll(pool, 0o755)); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(r.Dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	fresh, findings, err := unpublished(pool, upload.Files)
	if err != nil || findings.HasErrors() {
		return findings, err
	}
	for _, path := range fresh {
		if err := copyInto(pool, path); err != nil {
			return findings, err
		}
	}
	return findings, r.index(ctx, upload.Codename, upload.Architecture)
}

// unpublished returns the files that the pool lacks, and a finding for each that it holds with other content.
func unpublished(pool string, paths []string) (fresh []string, findings finding.List, err error) {
	for _, path := range paths {
		ending := filepath.Ext(path)
		if slices.Contains([]string{".changes", ".buildinfo", ".log", ".json"}, ending) {
			continue
		}
		published := filepath.Join(pool, filepath.Base(path))
		same, err := sameContent(published, path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			fresh = append(fresh, path)
		case err != nil:
			return nil, nil, err
		case same || ending == ".dsc": // a signature changes a .dsc; the files that it lists decide
		case ending == ".deb" || ending == ".udeb" || ending == ".ddeb":
			findings = append(findings, finding.Warnf("already-published", "this build came out differently; the published file stays").
				At(published, 0).Remedyf("to publish this build, raise the version with --counter N or a changelog entry"))
		default:
			findings = append(findings, finding.Errorf("version-already-published", "this version is published already, from other source").
				At(published, 0).Remedyf("raise the version with a changelog entry"))
		}
	}
	return fresh, findings, nil
}

func sameContent(a, b string) (bool, error) {
	sumA, _, err := files.SHA256(a)
	if err != nil {
		return false, err
	}
	sumB, _, err := files.SHA256(b)
	return sumA == sumB, err
}

// copyInto makes a copy, not a link, so that signing or rebuilding the original leaves the repository alone.
func copyInto(dir, path string) error {
	pending, err := renameio.NewPendingFile(filepath.Join(dir, filepath.Base(path)), renameio.WithTempDir(dir), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes a leftover
	if _, err := files.CopyTo(pending.File, path); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
