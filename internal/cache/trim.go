package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lock"
)

// DefaultLimit is room for about four GPU toolkits with their downloads.
const DefaultLimit = 30e9

// AboutName is the file in which a layer gives its Entry's kind, suite, parent, packages and size.
const AboutName = "layer.json"

// Two files mark an entry of Builds. Without KeptName it is what a killed run has left. With PinName it may hold edits
// that have not been saved yet, and is never removed.
const (
	KeptName = "failed"
	PinName  = "unsaved-edits"
)

// What List calls entries, where that is not their Kind. A whole layer names its own kind.
const (
	Download      = "download"
	CompilerCache = "compiler-cache"
	FailedBuild   = "failed-build"
	Broken        = "broken" // a layer or tree that nothing will use
)

// kinds says in which round of trimming each kind goes. Downloads are needed only to make a layer again,
// and without the last round no layer can be found offline.
var kinds = []struct {
	kind  Kind
	label string
	round int
}{
	{Debs, Download, 1},
	{Builds, FailedBuild, 2},
	{Layers, Broken, 3},
	{CompilerCaches, CompilerCache, 3},
	{Sources, string(Sources), 3},
	{Upstream, string(Upstream), 3},
	{Indexes, string(Indexes), 4},
	{Solutions, string(Solutions), 4},
	{Keys, string(Keys), 4},
}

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

	round int // 0 for what is removed whatever the limit
}

// List returns the cache's entries, the last used first.
func (c *Cache) List() ([]Entry, error) {
	entries := []Entry{}
	for _, k := range kinds {
		found, err := os.ReadDir(c.Path(k.kind, ""))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range found {
			info, err := file.Info()
			if err != nil {
				continue // it was removed just now
			}
			e := Entry{Kind: k.label, Name: file.Name(), Packages: []string{}, Used: info.ModTime(), round: k.round}
			e.Path = c.Path(k.kind, e.Name)
			if _, sealed := readSeal(e.Path); sealed && k.kind == Layers {
				about, _ := os.ReadFile(filepath.Join(e.Path, AboutName))
				_ = json.Unmarshal(about, &e)
			}
			if k.kind == Builds && !files.Exists(filepath.Join(e.Path, KeptName)) {
				e.Kind = Broken
			}
			if e.Kind == Broken {
				e.round = 0
			}
			if e.Size == 0 {
				e.Size = DiskUsage(e.Path)
			}
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Used.Compare(a.Used) })
	return entries, nil
}

// PruneOptions says what to remove.
type PruneOptions struct {
	Limit     int64 // the size in bytes to trim to; 0 means DefaultLimit
	All       bool
	UnusedFor time.Duration // if not 0, also what has not been used for this long
	DryRun    bool
}

// Prune removes what killed runs left, and then entries until the cache is within its limit: round by round, and the
// longest unused first. It spares what is in use, needs no free space, and returns the entries that it removed.
func (c *Cache) Prune(ctx context.Context, options PruneOptions) ([]Entry, error) {
	if !options.DryRun {
		c.sweep()
	}
	entries, err := c.List()
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Or(a.round-b.round, a.Used.Compare(b.Used)) })
	excess := TotalSize(entries) - cmp.Or(options.Limit, DefaultLimit)
	removed := []Entry{}
	for _, e := range entries {
		if ctx.Err() != nil {
			return removed, ctx.Err()
		}
		stale := options.UnusedFor > 0 && time.Since(e.Used) > options.UnusedFor
		if excess <= 0 && !stale && !options.All && e.round > 0 {
			continue
		}
		gone, err := c.removeUnused(e.Path, options.DryRun)
		if err != nil {
			return removed, err
		}
		if gone {
			removed, excess = append(removed, e), excess-e.Size
		}
	}
	return removed, nil
}

// removeUnused removes what is at path unless somebody holds its lock. A removal that is cut short is damage like
// any other, which the next user notices.
func (c *Cache) removeUnused(path string, dryRun bool) (gone bool, err error) {
	release, free, err := lock.Try(path, lock.Exclusive)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if !free {
		return false, err
	}
	defer release()
	if files.Exists(filepath.Join(path, PinName)) {
		return false, nil
	}
	if dryRun {
		return true, nil
	}
	_ = os.Remove(filepath.Join(path, sealName))
	_ = os.Remove(filepath.Join(path, KeptName))
	return true, c.RemoveAll(path)
}

// TotalSize is the space that entries take.
func TotalSize(entries []Entry) (size int64) {
	for _, e := range entries {
		size += e.Size
	}
	return size
}

// DiskUsage is the space that a file or tree takes, as far as it can be read.
func DiskUsage(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, _ error) error {
		if entry == nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			size += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return size
}
