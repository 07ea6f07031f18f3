package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gpudeb/gpudeb/internal/tool"
)

// The kinds of layer, in the order in which they are stacked.
const (
	KindBase    = "base"
	KindToolkit = "toolkit"
	KindRest    = "dependencies"
	KindCcache  = "ccache"
)

// Layer is a set of installed packages, on top of its parent's.
type Layer struct {
	Key      string   `json:"key"`
	Kind     string   `json:"kind"`
	Suite    string   `json:"suite"`
	Parent   string   `json:"parent"`   // a key; the base has none
	Packages []string `json:"packages"` // as NAME=VERSION
	Size     int64    `json:"size"`     // on disk, in bytes
	Reused   bool     `json:"reused"`   // in a Result: the build found it in the cache
}

// A layer's directory holds its files, its manifest and, once the files are safe on disk, a mark.
const (
	rootName        = "root"
	manifestName    = "layer.json"
	syncedName      = "synced"
	manifestVersion = 1
)

type manifest struct {
	Version int `json:"version"`
	Layer
	Licences []string `json:"licences"` // the packages whose licences were accepted to make it
	Boot     string   `json:"boot"`     // the kernel's boot id when it was made
}

func (c Cache) layerDir(key string) string  { return filepath.Join(c.Dir, layersDir, key) }
func (c Cache) layerRoot(key string) string { return filepath.Join(c.layerDir(key), rootName) }

// readLayer returns the manifest of a layer that is whole. One that was not yet on disk when the machine stopped is not.
func (c Cache) readLayer(key string) (m manifest, whole bool) {
	data, err := os.ReadFile(filepath.Join(c.layerDir(key), manifestName))
	if err != nil || json.Unmarshal(data, &m) != nil || m.Version != manifestVersion {
		return m, false
	}
	return m, c.isSynced(key) || m.Boot == bootID()
}

func (c Cache) isSynced(key string) bool { return isRegular(c.layerDir(key), syncedName) }

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// commitLayer makes the finished tree at root a layer, by one rename: a killed run leaves no part of one.
func (j *job) commitLayer(l *link, root string, licences []string) error {
	dir, err := j.newDir("layer")
	if err != nil {
		return err
	}
	l.Size = diskUsage(root)
	data, err := json.MarshalIndent(manifest{Version: manifestVersion, Layer: l.Layer, Licences: licences, Boot: bootID()}, "", "  ")
	if err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(filepath.Join(dir, manifestName), data, 0o644), os.Rename(root, filepath.Join(dir, rootName)))
	if err != nil {
		return err
	}
	// What is in the way is not whole.
	if err := os.Rename(j.cache.layerDir(l.Key), dir+".broken"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(dir, j.cache.layerDir(l.Key))
}

// syncLayers puts the layers on disk and marks them so. Nothing can interrupt that, so it is left to
// another process: when ctx ends, this one is free to go.
func (c Cache) syncLayers(ctx context.Context, keys []string) error {
	cmd := tool.Tool{Name: "sync", Package: "coreutils"}.Command(context.WithoutCancel(ctx), "--file-system", c.Dir)
	synced := make(chan error, 1)
	go func() {
		_, err := tool.Output(cmd)
		synced <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-synced:
		if err != nil {
			return err
		}
	}
	var err error
	for _, key := range keys {
		err = errors.Join(err, os.WriteFile(filepath.Join(c.layerDir(key), syncedName), nil, 0o644))
	}
	return err
}

// touch records a use. A cache's entries are trimmed in the order of their last use.
func touch(path string) {
	now := time.Now()
	_ = os.Chtimes(path, now, now)
}

// diskUsage is the space that a file or tree takes, as far as it can be read.
func diskUsage(path string) (size int64) {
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
