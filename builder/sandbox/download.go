package sandbox

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/progress"
)

// debName is a package's name in the cache and wherever it is staged.
func debName(p *archive.Package) string {
	return filepath.Base(p.Name + "_" + p.File.SHA256[:min(16, len(p.File.SHA256))] + ".deb")
}

func (c Cache) debPath(p *archive.Package) string { return filepath.Join(c.Dir, debsDir, debName(p)) }

// downloadSize is how much of the packages the cache lacks.
func (c Cache) downloadSize(packages []*archive.Package) (size int64) {
	for _, p := range packages {
		if _, err := os.Stat(c.debPath(p)); err != nil {
			size += p.File.Size
		}
	}
	return size
}

// download sees that the packages are in the cache, and intact. The job must hold the lock on the downloads.
func (j *job) download(ctx context.Context, packages []*archive.Package, sink progress.Sink) error {
	var missing []archive.File
	for _, p := range packages {
		path := j.cache.debPath(p)
		if sum, _, err := files.SHA256(path); err == nil && sum == p.File.SHA256 {
			touch(path)
			continue
		}
		file := p.File
		file.Name = debName(p)
		missing = append(missing, file)
	}
	if len(missing) == 0 {
		return nil
	}
	dir, err := j.newDir("download")
	if err != nil {
		return err
	}
	if err := j.Target.Download(ctx, missing, dir, sink); err != nil {
		return err
	}
	for _, file := range missing {
		path := filepath.Join(j.cache.Dir, debsDir, file.Name)
		if err := os.Rename(filepath.Join(dir, file.Name), path); err != nil {
			return err
		}
		touch(path) // apt gives it the server's time
	}
	return nil
}
