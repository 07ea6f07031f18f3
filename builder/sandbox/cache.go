package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpudeb/gpudeb/builder/sandbox/internal/jail"
)

// DefaultLimit is room for about four GPU toolkits with their downloads.
const DefaultLimit = 30e9

// The directories of a cache that this package keeps.
const (
	layersDir  = "layers"
	debsDir    = "debs"
	ccacheDir  = "ccache"
	scratchDir = "scratch"
	locksDir   = "locks"
)

// planningDirs are those that the archive and source packages keep. What is in them may be removed between runs.
func planningDirs() []string { return []string{"sources", "upstream", "indexes", "solutions"} }

// Cache is a directory of layers, compiler caches and downloads.
type Cache struct {
	Dir string
	// Limit is the size in bytes to which a build that has made a layer trims the cache; 0 means DefaultLimit.
	Limit int64
}

// The kinds of entry besides those of layers. What planning keeps has the kinds sources, upstream, indexes and solutions.
const (
	KindDownload      = "download"
	KindCompilerCache = "compiler-cache"
	KindBroken        = "broken" // a layer that no build will use
)

// Entry is something in a cache that can be removed by itself.
type Entry struct {
	Kind     string    `json:"kind"`
	Name     string    `json:"name"` // a layer's key, or a file's name
	Suite    string    `json:"suite"`
	Parent   string    `json:"parent"`
	Packages []string  `json:"packages"`
	Size     int64     `json:"size"`
	Used     time.Time `json:"used"`
	Path     string    `json:"path"`
}

// List returns the cache's entries, the last used first.
func (c Cache) List() ([]Entry, error) {
	entries := []Entry{}
	for _, dir := range append([]string{layersDir, ccacheDir, debsDir}, planningDirs()...) {
		files, err := os.ReadDir(filepath.Join(c.Dir, dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range files {
			if info, err := file.Info(); err == nil {
				entries = append(entries, c.entry(dir, info))
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Used.Compare(a.Used) })
	return entries, nil
}

func (c Cache) entry(dir string, info fs.FileInfo) Entry {
	e := Entry{Name: info.Name(), Used: info.ModTime(), Path: filepath.Join(c.Dir, dir, info.Name()), Packages: []string{}}
	switch dir {
	case debsDir:
		e.Kind, e.Size = KindDownload, info.Size()
	case ccacheDir:
		e.Kind, e.Size = KindCompilerCache, diskUsage(e.Path)
	case layersDir:
		if m, whole := c.readLayer(e.Name); whole {
			e.Kind, e.Suite, e.Parent, e.Packages, e.Size = m.Kind, m.Suite, m.Parent, m.Packages, m.Size
		} else {
			e.Kind, e.Size = KindBroken, diskUsage(e.Path)
		}
	default:
		e.Kind, e.Size = dir, diskUsage(e.Path)
	}
	return e
}

// PruneOptions says what to remove besides what exceeds the cache's limit.
type PruneOptions struct {
	All       bool
	UnusedFor time.Duration // if not 0, what has not been used for this long
	DryRun    bool
}

// Prune removes what killed runs left, and then entries until the cache is within its limit: downloads before
// the rest, and the longest unused first. It spares what running builds use. It returns the entries that it removed.
func (c Cache) Prune(ctx context.Context, options PruneOptions) ([]Entry, error) {
	entries, err := c.List()
	if err != nil {
		return nil, err
	}
	trash, emptyTrash, err := c.newScratch()
	if err != nil {
		return nil, err
	}
	defer emptyTrash()
	excess := TotalSize(entries) - cmp.Or(c.Limit, DefaultLimit)
	removed := []Entry{}
	for _, e := range inPruningOrder(entries) {
		if err := ctx.Err(); err != nil {
			return removed, err
		}
		stale := options.UnusedFor > 0 && time.Since(e.Used) > options.UnusedFor
		if excess <= 0 && !stale && !options.All && e.Kind != KindBroken {
			continue
		}
		if gone, err := c.discard(e, trash, options.DryRun); err != nil {
			return removed, err
		} else if gone {
			removed, excess = append(removed, e), excess-e.Size
		}
	}
	return removed, jail.RemoveAll(trash)
}

// TotalSize is the space that entries take.
func TotalSize(entries []Entry) (size int64) {
	for _, e := range entries {
		size += e.Size
	}
	return size
}

// inPruningOrder relies on a build's touching its layers from the top down: a layer comes before those below it.
func inPruningOrder(entries []Entry) []Entry {
	rank := func(e Entry) int {
		switch e.Kind {
		case KindBroken:
			return 0
		case KindDownload:
			return 1
		case "indexes", "solutions": // without them no layer can be found offline
			return 3
		}
		return 2
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Or(rank(a)-rank(b), a.Used.Compare(b.Used)) })
	return entries
}

// discard moves an entry to the trash, unless it is in use. A move is whole, which a killed removal would not be.
func (c Cache) discard(e Entry, trash string, dryRun bool) (gone bool, err error) {
	lock := c.newLock(useLock(e.Name))
	if e.Kind == KindDownload {
		lock = c.newLock(debsDir)
	} else if slices.Contains(planningDirs(), e.Kind) {
		lock = c.newLock(buildsLock)
	}
	defer lock.Close()
	if free, err := lock.TryLock(); !free || dryRun {
		return free, err
	}
	err = os.Rename(e.Path, filepath.Join(trash, e.Kind+"-"+e.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
