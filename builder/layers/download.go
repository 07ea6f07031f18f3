package layers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/progress"
	"golang.org/x/sys/unix"
)

// Debs is a directory in scratch space that holds verified packages. They are hard links to the cache's files, which
// can thus be trimmed at any time. It also holds the file AnswersName.
type Debs struct {
	Dir      string
	licensed []string // the packages that ask for a licence, which the user has accepted
}

// AnswersName is a debconf database that accepts the packages' licences.
const AnswersName = "answers"

// Path is the file of one of the packages.
func (d Debs) Path(p *archive.Package) string { return filepath.Join(d.Dir, debName(p)) }

func debName(p *archive.Package) string {
	return filepath.Base(fmt.Sprintf("%s_%.16s.deb", p.Name, p.File.SHA256))
}

// Fetch gets packages for another program to install. It fails if they do not fit the disk, or need a licence.
func (w *Workspace) Fetch(ctx context.Context, packages []*archive.Package) (Debs, error) {
	debs, err := w.prepare(ctx, packages, nil)
	if err != nil {
		return debs, err
	}
	return debs, w.download(ctx, debs, packages, w.Progress)
}

// prepare finds what would stop an installation, before the large downloads. A base's packages have no licences.
func (w *Workspace) prepare(ctx context.Context, packages, base []*archive.Package) (debs Debs, err error) {
	if err := w.checkDisk(packages); err != nil {
		return debs, err
	}
	debs.Dir, err = w.NewDir("debs")
	if err != nil {
		return debs, err
	}
	inBase := func(p *archive.Package) bool { return slices.Contains(base, p) }
	questions, err := w.findLicences(ctx, debs, lists.Without(packages, inBase))
	if err != nil {
		return debs, err
	}
	debs.licensed = questions.packages()
	if err := w.requireAccepted(debs.licensed); err != nil {
		return debs, err
	}
	return debs, files.WriteTexts(debs.Dir, map[string]string{AnswersName: questions.answers()})
}

// spareDisk is the free space that new layers must leave.
const spareDisk = 500e6

// room is how many bytes new layers may take.
func (w *Workspace) room() (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(w.scratch, &disk)
	return int64(disk.Bavail*uint64(disk.Bsize)) - spareDisk, err
}

// checkDisk says what the packages will take, and fails if they do not fit.
func (w *Workspace) checkDisk(packages []*archive.Package) error {
	room, err := w.room()
	if err != nil {
		return err
	}
	var installed, download uint64
	for _, p := range packages {
		installed += uint64(p.InstalledSize)
		if !files.Exists(w.cache.Path(cache.Debs, debName(p))) {
			download += uint64(p.File.Size)
		}
	}
	count, size := countPackages(len(packages)), humanize.Bytes
	w.Progress.Stepf("%s to install: %s to download, %s on disk", count, size(download), size(installed))
	if free, needed := uint64(room+spareDisk), spareDisk+installed+download; free < needed {
		return fmt.Errorf("installing %s needs %s in %s, which has %s free\n"+
			"  make room (gpudeb cache prune --all), or set XDG_CACHE_HOME to a directory on a larger disk",
			count, size(needed), w.cache.Dir(), size(free))
	}
	return nil
}

// download puts packages into debs: from the cache where it has them intact, and else from the mirror into both.
func (w *Workspace) download(ctx context.Context, debs Debs, packages []*archive.Package, sink progress.Sink) error {
	kept, err := w.cache.Prepare(cache.Debs)
	if err != nil {
		return err
	}
	var wanted []archive.File
	for _, p := range packages {
		file := p.File
		file.Name = debName(p)
		wanted = append(wanted, file)
		_ = os.Link(filepath.Join(kept, file.Name), debs.Path(p))
	}
	err = w.Target.Download(ctx, wanted, debs.Dir, sink)
	for _, p := range packages { // after a failure too, since what did arrive need not be fetched again
		_ = os.Remove(filepath.Join(kept, debName(p)))
		_ = os.Link(debs.Path(p), filepath.Join(kept, debName(p)))
		w.cache.Touch(cache.Debs, debName(p))
	}
	return err
}

// downloadAhead downloads the layers' packages in order, until stop is called. await waits for one layer's,
// and shows the progress meanwhile.
func (w *Workspace) downloadAhead(ctx context.Context, debs Debs, all []*link) (await func(*link) error, stop func()) {
	var awaited atomic.Bool
	var sink progress.Sink = func(e progress.Event) {
		if awaited.Load() {
			w.Progress.Advance(e.Step, e.Done, e.Total)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	downloads := map[*link]func() error{}
	for _, l := range all {
		downloads[l] = sync.OnceValue(func() error {
			release, err := w.cache.Lock(ctx, cache.Debs, l.ID, nil) // runs that need the same layer download it once
			if err != nil {
				return err
			}
			defer release()
			return w.download(ctx, debs, l.install, sink)
		})
	}
	var ahead sync.WaitGroup
	ahead.Go(func() {
		for _, l := range all {
			_ = downloads[l]()
		}
	})
	await = func(l *link) error {
		awaited.Store(true)
		defer awaited.Store(false)
		return downloads[l]()
	}
	return await, func() {
		cancel()
		ahead.Wait()
	}
}
