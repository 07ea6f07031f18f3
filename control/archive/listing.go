package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/gpudeb/gpudeb/finding"
	"golang.org/x/sync/errgroup"
)

const (
	// maxIndexAge is how long an index is used before it is renewed. Debian's archive changes every six hours.
	maxIndexAge = 6 * time.Hour
	// retryAfter keeps a machine that is offline from waiting for the mirror on every run.
	retryAfter = 10 * time.Minute
)

// apt's default pins, and one of ours above them.
const (
	priorityInstalled    = 1000
	priorityNormal       = 500
	priorityBackports    = 100
	priorityExperimental = 1
)

// kind is the first word of a sources.list line.
type kind string

const (
	binaries kind = "deb"
	sources  kind = "deb-src"
)

// listing is one repository's binary or source packages.
type listing struct {
	*table
	repository Repository
	local      bool // the user's own results or extra packages
}

// list returns the repositories' listings, fetching side by side those that are missing or stale.
func (c *Client) list(ctx context.Context, k kind, repositories []Repository) ([]*listing, error) {
	listings := make([]*listing, len(repositories))
	var group errgroup.Group
	for i, repository := range repositories {
		group.Go(func() (err error) {
			listings[i], err = c.listings.Get(fmt.Sprint(repository.line(string(k)), repository.Optional), func() (*listing, error) {
				index := c.cachedIndex(k, repository)
				c.mu.Lock()
				c.used = append(c.used, index)
				c.mu.Unlock()
				t, err := index.load(ctx)
				return &listing{table: t, repository: repository}, err
			})
			return err
		})
	}
	return listings, group.Wait()
}

// indexesOf returns the indexes that may have listed any of the files.
func (c *Client) indexesOf(files []File) []cachedIndex {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.used), func(x cachedIndex) bool {
		return !slices.ContainsFunc(files, func(f File) bool {
			return strings.HasPrefix(f.URI, x.repository.URI+"/") && strings.HasSuffix(f.URI, ".deb") == (x.kind == binaries)
		})
	})
}

// cachedIndex is the directory that holds apt's state for one listing, and the table made from it.
type cachedIndex struct {
	client     *Client
	kind       kind
	repository Repository
	dir        string
}

func (c *Client) cachedIndex(k kind, repository Repository) cachedIndex {
	what := "source"
	if k == binaries {
		what = c.options.Arch
	}
	name := what + "-" + digest(repository.line(string(k)))
	if plainName(repository.Suite) {
		name = repository.Suite + "-" + name
	}
	return cachedIndex{c, k, repository, filepath.Join(c.options.CacheDir, "indexes", name)}
}

func (x cachedIndex) path(name string) string { return filepath.Join(x.dir, name) }

func (x cachedIndex) load(ctx context.Context) (*table, error) {
	if cached, usable := x.cached(); usable {
		return cached, nil
	}
	if x.client.options.Offline && x.repository.localDir() == "" {
		return x.without(nil, fmt.Errorf("the index of %s is not cached\n  run once without --offline", x.repository))
	}
	unlock, err := lockDir(ctx, x.dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	cached, usable := x.cached() // another run may have done the work meanwhile
	if usable {
		return cached, nil
	}
	if err := x.recentFailure(); err != nil && (cached != nil || x.repository.Optional) {
		return x.without(cached, err)
	}
	fresh, err := x.fetch(ctx, cached != nil)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		_ = os.WriteFile(x.path("failed"), []byte(err.Error()), 0o644)
		return x.without(cached, err)
	}
	_ = os.Remove(x.path("failed"))
	if err := fresh.save(x.path("table")); err != nil {
		return nil, err
	}
	return openTable(x.path("table")) // mapped, it takes no memory
}

// cached returns the stored table, if there is one, and whether it can be used as it is.
func (x cachedIndex) cached() (*table, bool) {
	t, err := openTable(x.path("table"))
	if err != nil || t.Absent && !x.repository.Optional {
		return nil, false
	}
	switch options, fetched := x.client.options, modified(x.path("table")); {
	case x.repository.localDir() != "":
		return t, t.Stamp == x.stamp()
	case options.Offline:
		return t, true
	case options.Refresh:
		return t, fetched.After(x.client.began)
	case time.Since(fetched).Abs() < maxIndexAge:
		return t, true
	}
	return t, false
}

// recentFailure is why the index could not be fetched a moment ago, or nil.
func (x cachedIndex) recentFailure() error {
	reason, _ := os.ReadFile(x.path("failed"))
	if len(reason) == 0 || x.client.options.Refresh || x.repository.localDir() != "" || time.Since(modified(x.path("failed"))).Abs() >= retryAfter {
		return nil
	}
	return errors.New(string(reason))
}

// expire has the index renewed at its next use.
func (x cachedIndex) expire() {
	_ = os.Chtimes(x.path("table"), time.Time{}, time.Now().Add(-maxIndexAge))
}

// without decides how to go on when the index cannot be fetched.
func (x cachedIndex) without(cached *table, cause error) (*table, error) {
	switch {
	case cached != nil && x.repository.localDir() == "" && !x.client.options.Refresh:
		x.client.warn(finding.Warnf("index-stale", "using the index of %s from %s: %v",
			x.repository.Suite, modified(x.path("table")).Format(time.DateOnly), cause))
		return cached, nil
	case x.repository.Optional:
		x.client.warn(finding.Warnf("index-unavailable", "going on without %s: %v", x.repository.Suite, cause))
		return new(tableBuilder).table(tableHead{Absent: true}), nil
	}
	return nil, cause
}

// stamp changes when a repository on this machine does.
func (x cachedIndex) stamp() string {
	dir := x.repository.localDir()
	if dir == "" {
		return ""
	}
	var stamps []any
	for _, name := range []string{"InRelease", "Release", "Release.gpg", "Packages", "Packages.gz", "Packages.xz"} {
		stamps = append(stamps, fileStamp(filepath.Join(dir, name)))
	}
	return digest(stamps...)
}

const lockName = ".lock"

// lockDir makes dir and waits until this run is its only writer.
func lockDir(ctx context.Context, dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockName))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
