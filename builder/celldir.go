package builder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
)

// The names in a cell's directory, besides the packages and the result.
const (
	logName   = "build.log"
	workDir   = ".work"  // the build in progress
	failedDir = "failed" // what the last build made, if it failed
)

// lockDir makes the cell's directory, and waits until no other build is using it.
func (b *cellBuild) lockDir(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(b.dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(b.dir, flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		b.sink.Stepf("waiting for another build in %s", b.dir)
		_, err = lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	return func() { _ = lock.Close() }, err
}

// reusable returns the earlier result if it may stand for this build, and all its files are as it left them.
func (b *cellBuild) reusable() (result.Result, bool) {
	if !b.SkipExisting {
		return result.Result{}, false
	}
	earlier, err := result.Read(b.dir)
	if err != nil || earlier.Status != result.Built || earlier.BuildHash != b.result.BuildHash {
		return earlier, false
	}
	for _, file := range earlier.Files {
		if now, err := describeFile(b.dir, file.Name); err != nil || now != file {
			return earlier, false
		}
	}
	earlier.Reused = true
	return earlier, true
}

// deliver moves a good build into the cell's directory. The earlier result goes first, as it may name the same files.
func (b *cellBuild) deliver(work string) error {
	if err := os.Remove(filepath.Join(b.dir, result.FileName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range b.result.Files {
		if err := os.Rename(filepath.Join(work, file.Name), filepath.Join(b.dir, file.Name)); err != nil {
			return err
		}
	}
	return nil
}

// keepFailed sets aside whatever a failed build made, for the user to examine.
func (b *cellBuild) keepFailed(work string) {
	b.result.Files = []result.File{}
	debs, _ := fs.Glob(os.DirFS(work), "*.deb")
	made, _ := os.ReadDir(work)
	kept := filepath.Join(b.dir, failedDir)
	if len(made) > 0 && os.Rename(work, kept) == nil && len(debs) > 0 {
		b.result.Findings = append(b.result.Findings, finding.Infof("packages-set-aside", "the packages that were built are in %s", kept))
	}
}

func describeFiles(dir string) ([]result.File, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	described := make([]result.File, len(entries))
	for i, entry := range entries {
		if described[i], err = describeFile(dir, entry.Name()); err != nil {
			return nil, err
		}
	}
	return described, nil
}

func describeFile(dir, name string) (result.File, error) {
	sum, size, err := files.SHA256(filepath.Join(dir, name))
	return result.File{Name: name, Size: size, SHA256: sum}, err
}
