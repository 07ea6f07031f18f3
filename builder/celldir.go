package builder

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lock"
)

// The names in a cell's directory, besides the packages and the result.
const (
	logName   = "build.log"
	workDir   = ".work"  // the build in progress
	failedDir = "failed" // what the last build made, if it failed
)

func (b *cellBuild) path(name string) string { return filepath.Join(b.job.Dir, name) }

// lockDir makes the cell's directory, and waits until no other build is using it.
func (b *cellBuild) lockDir(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(b.job.Dir, 0o777); err != nil {
		return nil, err
	}
	waiting := func() { b.sink.Stepf("waiting for another build in %s", b.job.Dir) }
	return lock.Wait(ctx, b.job.Dir, lock.Exclusive, waiting)
}

// reusable returns the earlier result if it may stand for this build, and all its files are as it left them.
func (b *cellBuild) reusable() (result.Result, bool) {
	if !b.SkipExisting {
		return result.Result{}, false
	}
	earlier, err := result.Read(b.job.Dir)
	if err != nil || earlier.Status != result.Built || earlier.BuildHash != b.result.BuildHash {
		return earlier, false
	}
	for _, file := range earlier.Files {
		if now, err := describeFile(b.job.Dir, file.Name); err != nil || now != file {
			return earlier, false
		}
	}
	earlier.Reused = true
	return earlier, true
}

// deliver moves a good build into the cell's directory. The earlier result goes first, as it may name the same files.
func (b *cellBuild) deliver(ctx context.Context) (err error) {
	work := b.path(workDir)
	if b.result.Files, err = describeFiles(work); err != nil {
		return err
	}
	if err := b.publish(ctx, work); err != nil {
		return err
	}
	if err := os.RemoveAll(b.path(result.FileName)); err != nil {
		return err
	}
	for _, file := range b.result.Files {
		if err := os.Rename(filepath.Join(work, file.Name), b.path(file.Name)); err != nil {
			return err
		}
	}
	return nil
}

// keepFailed sets aside whatever a failed build made, for the user to examine.
func (b *cellBuild) keepFailed() {
	b.result.Files = []result.File{}
	if b.written.Dsc == "" {
		return
	}
	err := os.Rename(b.path(workDir), b.path(failedDir))
	if err == nil && len(b.built.Files) > 0 {
		b.result.Findings = append(b.result.Findings,
			finding.Infof("packages-set-aside", "the packages that were built are in %s", b.path(failedDir)))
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
