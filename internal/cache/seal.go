package cache

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lock"
)

// sealName is the file in an unchanging directory that says what the rest of it should be.
const sealName = ".seal"

// seal lets damage be noticed without reading gigabytes at each use: the content is read only when the inodes have
// changed, and once after a restart, which may have lost what was not yet on disk.
type seal struct {
	Content uint32
	Inodes  uint32
	Boot    string // the kernel's boot id, until the entry has outlived that boot
}

// Make returns an unchanging directory. If that is missing or damaged, create first fills an empty one elsewhere.
// Of several runs that want the entry one creates it, and the others call waiting as lock.Wait does.
// The directory also holds the file .seal.
func (c *Cache) Make(
	ctx context.Context, kind Kind, name string, waiting func(), create func(dir string) error,
) (string, error) {
	if dir, whole := c.Find(ctx, kind, name); whole {
		return dir, nil
	}
	release, err := c.Lock(ctx, kind, name, waiting)
	if err != nil {
		return "", err
	}
	defer release()
	if dir, whole := c.Find(ctx, kind, name); whole {
		return dir, nil
	}
	scratch, remove, err := c.Scratch(ctx)
	if err != nil {
		return "", err
	}
	defer remove()
	dir := filepath.Join(scratch, "entry")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := create(dir); err != nil {
		return "", err
	}
	return c.Path(kind, name), c.Store(ctx, kind, name, dir)
}

// Find returns an unchanging directory, if the cache has it and it is as it was stored.
func (c *Cache) Find(ctx context.Context, kind Kind, name string) (dir string, whole bool) {
	dir = c.Path(kind, name)
	release, err := lock.WaitExisting(ctx, dir, lock.Shared, nil)
	if err != nil {
		return "", false
	}
	if !isIntact(ctx, dir) {
		release()
		return "", false
	}
	c.keep(kind, name, release)
	return dir, true
}

// Store seals a finished directory inside scratch space, and makes it an entry by one rename.
// The caller holds the entry's Lock.
func (c *Cache) Store(ctx context.Context, kind Kind, name, dir string) error {
	if _, err := c.Prepare(kind); err != nil {
		return err
	}
	s := seal{Inodes: checksum(ctx, dir, describeInode), Content: checksum(ctx, dir, describeContent), Boot: bootID()}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := s.write(dir); err != nil {
		return err
	}
	release, err := lock.WaitExisting(ctx, dir, lock.Shared, nil)
	if err != nil {
		return err
	}
	defer c.keep(kind, name, release)
	// What is in the way becomes scratch space, and so is removed once nobody uses it.
	err = os.Rename(c.Path(kind, name), c.Path(scratchDir, rand.Text()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(dir, c.Path(kind, name))
}

func isIntact(ctx context.Context, dir string) bool {
	s, sealed := readSeal(dir)
	if !sealed {
		return false
	}
	inodes := checksum(ctx, dir, describeInode)
	if s.Boot != bootID() && s.Boot != "" {
		s.Boot = ""
	} else if inodes == s.Inodes {
		return true
	}
	if checksum(ctx, dir, describeContent) != s.Content {
		return false
	}
	s.Inodes = inodes
	_ = s.write(dir) // if this fails, the next use reads the content again
	return true
}

func readSeal(dir string) (s seal, sealed bool) {
	data, err := os.ReadFile(filepath.Join(dir, sealName))
	sealed = err == nil && json.Unmarshal(data, &s) == nil
	return s, sealed
}

func (s seal) write(dir string) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, sealName), data, 0o644, renameio.WithTempDir(filepath.Dir(dir)))
}

// checksum sums up a tree's names, modes and owners, and what describe says of each file and link.
// It passes over what this user cannot read.
func checksum(ctx context.Context, dir string, describe func(io.Writer, string, fs.FileInfo)) uint32 {
	sum := crc32.NewIEEE()
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, dir)
		if err != nil || name == "" || name == "/"+sealName {
			return ctx.Err()
		}
		if info, err := entry.Info(); err == nil {
			stat := info.Sys().(*syscall.Stat_t)
			fmt.Fprintln(sum, name, stat.Mode, stat.Uid, stat.Gid)
			if !info.IsDir() {
				describe(sum, path, info)
			}
		}
		return ctx.Err()
	})
	return sum.Sum32()
}

func describeInode(w io.Writer, _ string, info fs.FileInfo) {
	changed := info.Sys().(*syscall.Stat_t).Ctim
	fmt.Fprintln(w, info.Size(), changed.Nano())
}

func describeContent(w io.Writer, path string, info fs.FileInfo) {
	if info.Mode().IsRegular() {
		_, _ = files.CopyTo(w, path)
		return
	}
	target, _ := os.Readlink(path)
	fmt.Fprintln(w, target)
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
