package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/gpudeb/gpudeb/builder/sandbox/internal/jail"
)

const lockRetry = 50 * time.Millisecond

// buildsLock is shared by all running builds.
const buildsLock = "builds"

type lockMode bool

const shared, exclusive lockMode = false, true

// useLock names the lock that builds share while they use an entry of the cache, and that pruning needs alone.
func useLock(name string) string { return "use-" + name }

// newLock returns a lock that is not yet held. The kernel frees it when its holder dies.
func (c Cache) newLock(name string) *flock.Flock {
	return flock.New(filepath.Join(c.Dir, locksDir, name))
}

// hold takes a lock until it is closed or the job ends.
func (j *job) hold(ctx context.Context, name string, mode lockMode) (*flock.Flock, error) {
	lock := j.cache.newLock(name)
	j.atClose(func() { lock.Close() })
	try, wait := lock.TryRLock, lock.TryRLockContext
	if mode == exclusive {
		try, wait = lock.TryLock, lock.TryLockContext
	}
	if held, err := try(); held || err != nil {
		return lock, err
	}
	j.Progress.Stepf("waiting for another build's installation")
	_, err := wait(ctx, lockRetry)
	return lock, err
}

// prepare makes the cache's directories. They are private: layers hold set-user-id programs.
func (c Cache) prepare() error {
	if err := os.MkdirAll(c.Dir, 0o777); err != nil {
		return err
	}
	for _, dir := range []string{layersDir, debsDir, ccacheDir, scratchDir, locksDir} {
		if err := os.MkdirAll(filepath.Join(c.Dir, dir), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// newScratch makes a directory that is locked until it is removed. It first removes those that killed runs left.
func (c Cache) newScratch() (dir string, remove func(), err error) {
	if err := c.prepare(); err != nil {
		return "", nil, err
	}
	abandoned, own, err := c.claimScratch()
	for _, lock := range abandoned {
		removeScratch(lock)
	}
	if err != nil {
		return "", nil, err
	}
	return own.Path(), func() { removeScratch(own) }, nil
}

// claimScratch locks the scratch directories that nobody holds, and a new one.
func (c Cache) claimScratch() (abandoned []*flock.Flock, own *flock.Flock, err error) {
	// Without this lock, a directory could be taken for abandoned between being made and being locked.
	all := c.newLock(scratchDir)
	if err := all.Lock(); err != nil {
		return nil, nil, err
	}
	defer all.Close()
	parent := filepath.Join(c.Dir, scratchDir)
	entries, err := os.ReadDir(parent)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		lock := flock.New(filepath.Join(parent, entry.Name()), flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			abandoned = append(abandoned, lock)
		}
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return abandoned, nil, err
	}
	own = flock.New(dir, flock.SetFlag(os.O_RDONLY))
	// In a directory that passes its group on, as CI caches often do, a build's directories would get the wrong modes.
	return abandoned, own, errors.Join(own.Lock(), os.Chmod(dir, 0o700))
}

// removeScratch leaves what it cannot remove to the next run.
func removeScratch(lock *flock.Flock) {
	_ = jail.RemoveAll(lock.Path())
	lock.Close()
}
