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

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/redact"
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

// The kinds of index, by the first word of their line in sources.list.
const (
	binaries = "deb"
	sources  = "deb-src"
)

// listing is one repository's binary or source packages.
type listing struct {
	*table
	repository Repository
	parsed     memo.Map[[]*Package]
}

// packages returns the binary packages that have the name.
func (l *listing) packages(name string) []*Package {
	packages, _ := l.parsed.Get(name, func() (packages []*Package, _ error) {
		for _, text := range l.values(name) {
			packages = append(packages, parsePackage(deb822.Stanza(text), l))
		}
		return packages, nil
	})
	return packages
}

// list returns the repositories' listings, fetching side by side those that are missing or stale.
func (c *Client) list(ctx context.Context, kind string, repositories []Repository) ([]*listing, error) {
	listings := make([]*listing, len(repositories))
	var group errgroup.Group
	for i, repository := range repositories {
		group.Go(func() (err error) {
			key := fmt.Sprint(repository.line(kind), repository.Optional)
			listings[i], err = c.listings.Get(key, func() (*listing, error) {
				index := c.cachedIndex(kind, repository)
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
	return lists.Filter(c.used, func(x cachedIndex) bool { return slices.ContainsFunc(files, x.mayList) })
}

func (x cachedIndex) mayList(f File) bool {
	isBinary := strings.HasSuffix(f.URI, ".deb")
	return strings.HasPrefix(f.URI, x.repository.publicURI()+"/") && isBinary == (x.kind == binaries)
}

// cachedIndex is the entry of the cache that holds apt's lists for one listing, and the table made from them.
type cachedIndex struct {
	*Client
	kind, name string
	repository Repository
}

func (c *Client) cachedIndex(kind string, repository Repository) cachedIndex {
	what := "source"
	if kind == binaries {
		what = c.options.Arch
	}
	name := what + "-" + plaintext.Digest(tableFormat, redact.UserInfo(repository.line(kind)))
	if plaintext.IsName(repository.Suite) {
		name = repository.Suite + "-" + name
	}
	return cachedIndex{c, kind, name, repository}
}

func (x cachedIndex) path(name string) string {
	return filepath.Join(x.cache.Path(cache.Indexes, x.name), name)
}

func (x cachedIndex) load(ctx context.Context) (*table, error) {
	if cached, usable := x.cached(ctx); usable {
		return cached, nil
	}
	if x.options.Offline && x.repository.localDir() == "" {
		return x.without(nil, fmt.Errorf("the index of %s is not cached\n  run once without --offline", x.repository))
	}
	unlock, err := x.cache.Lock(ctx, cache.Indexes, x.name, nil)
	if err != nil {
		return nil, err
	}
	defer unlock()
	cached, usable := x.cached(ctx) // another run may have done the work meanwhile
	if usable {
		return cached, nil
	}
	if err := x.recentFailure(); err != nil && (cached != nil || x.repository.Optional) {
		return x.without(cached, err)
	}
	err = x.fetch(ctx, cached != nil)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		x.cache.Write(cache.Solutions, x.name, fmt.Appendf(nil, "%d %v", time.Now().Unix(), err))
		return x.without(cached, err)
	}
	return openTable(x.path("table")) // mapped, it takes no memory
}

// cached returns the stored table, if there is one that is not damaged, and whether it can be used as it is.
func (x cachedIndex) cached(ctx context.Context) (*table, bool) {
	if _, whole := x.cache.Find(ctx, cache.Indexes, x.name); !whole {
		return nil, false
	}
	t, err := openTable(x.path("table"))
	switch {
	case err != nil || t.Absent && !x.repository.Optional:
		return nil, false
	case x.repository.localDir() != "":
		return t, t.Stamp == x.stamp()
	case x.options.Offline:
		return t, true
	case x.options.Refresh:
		return t, t.fetched.After(x.began)
	}
	return t, time.Since(t.fetched).Abs() < maxIndexAge
}

// recentFailure is why the index could not be fetched a moment ago, or nil.
func (x cachedIndex) recentFailure() error {
	record, _ := x.cache.Read(cache.Solutions, x.name)
	when, reason, _ := strings.Cut(string(record), " ")
	if x.options.Refresh || x.repository.localDir() != "" || time.Since(time.Unix(number(when), 0)).Abs() >= retryAfter {
		return nil
	}
	return errors.New(reason)
}

// expire has the index renewed at its next use.
func (x cachedIndex) expire() {
	_ = os.Chtimes(x.path("table"), time.Time{}, time.Now().Add(-maxIndexAge))
}

// without decides how to go on when the index cannot be fetched.
func (x cachedIndex) without(cached *table, cause error) (*table, error) {
	switch {
	case cached != nil && x.repository.localDir() == "" && !x.options.Refresh:
		x.warn(finding.Warnf("index-stale", "using the index of %s from %s: %v",
			x.repository.Suite, cached.fetched.Format(time.DateOnly), cause))
		return cached, nil
	case x.repository.Optional:
		x.warn(finding.Warnf("index-unavailable", "going on without %s: %v", x.repository.Suite, cause))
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
	return plaintext.Digest(stamps...)
}
