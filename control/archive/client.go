// Package archive reads a suite's package indexes and says what can be installed from them.
//
// apt fetches and verifies everything, with state of its own under the cache directory, so that it works for any
// suite, needs no privileges and leaves the machine's apt alone. Each repository's index is then turned into a table
// that opens in no time. A [Client] gives a [Target] per suite; a Target gives an [Index], and apt's [Solution] for
// a list of dependencies.
package archive

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/redact"
	"github.com/gpudeb/gpudeb/progress"
)

// Options says where packages come from. Only CacheDir is needed.
type Options struct {
	// CacheDir gets the directories indexes, solutions, sources and keys, whose content may be deleted between runs.
	CacheDir string
	// Arch defaults to this machine's architecture.
	Arch string
	// Mirror is "[OPTIONS] URI". It defaults to the mirror that this machine's apt uses.
	Mirror string
	// ExtraRepositories are lines of sources.list, and ExtraKeys files with the keys that sign them or Mirror.
	ExtraRepositories, ExtraKeys []string
	// ExtraPackages are .deb files, or directories of them.
	ExtraPackages []string
	// Repo is a directory of earlier results, with dists/CODENAME/main. It need not exist yet.
	Repo string
	// Refresh fetches indexes even if they are recent. Offline never fetches what is cached.
	Refresh, Offline bool
	Progress         progress.Sink
}

// Client reaches the archives. It is safe for concurrent use, and it reads each index once.
type Client struct {
	*session
	hidden  []string
	planned []deb822.Stanza
	targets memo.Map[*Target]
}

// session is what a Client shares with its views.
type session struct {
	options Options
	cache   *cache.Cache
	host    *hostApt
	extra   []Repository
	keys    []string
	began   time.Time

	listings memo.Map[*listing]

	tabling sync.Mutex // one index at a time is held in memory

	mu       sync.Mutex
	warnings finding.List
	used     []cachedIndex
}

// New checks the options and reads this machine's apt settings. It fetches nothing.
func New(ctx context.Context, options Options) (*Client, error) {
	host, err := readHostApt(ctx)
	if err != nil {
		return nil, err
	}
	options.Arch = cmp.Or(options.Arch, host.settings["apt::architecture"])
	if !plaintext.IsName(options.Arch) || slices.Contains([]string{"all", "any", "source"}, options.Arch) {
		return nil, fmt.Errorf("%q is not an architecture to build on; name one such as amd64 or arm64", options.Arch)
	}
	c := &Client{session: &session{options: options, cache: cache.Open(options.CacheDir), host: host, began: time.Now()}}
	for _, line := range options.ExtraRepositories {
		repository, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("--extra-repository %q: %w\n  the form is: deb [OPTIONS] URI SUITE COMPONENT",
				redact.Text(line), err)
		}
		c.extra = append(c.extra, repository)
	}
	for _, path := range options.ExtraKeys {
		stored, err := c.storeKey(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("--extra-repository-key: %w", err)
		}
		c.keys = append(c.keys, stored)
	}
	return c, nil
}

// View returns a Client that reads the local repository afresh, and shares all else with c. It does not see that
// repository's binary packages of the hidden sources. It does see the planned packages, which cannot be downloaded.
func (c *Client) View(hidden []string, planned ...deb822.Stanza) *Client {
	return &Client{session: c.session, hidden: hidden, planned: planned}
}

// Arch is the architecture that packages are looked up for.
func (c *Client) Arch() string { return c.options.Arch }

// Warnings lists the indexes that could not be fetched or renewed so far, where work could go on without.
func (c *Client) Warnings() finding.List {
	c.mu.Lock()
	defer c.mu.Unlock()
	slices.SortFunc(c.warnings, func(a, b finding.Finding) int { return cmp.Compare(a.Message, b.Message) })
	return slices.Clone(c.warnings)
}

func (c *Client) warn(warning finding.Finding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warnings = lists.AppendNew(c.warnings, warning)
}

// storeKey copies a key into the cache, with the ending by which apt tells its form.
func (c *Client) storeKey(ctx context.Context, path string) (string, error) {
	key, err := files.Read(files.Disk, path, limits.Text)
	if err != nil {
		return "", err
	}
	ending := ".gpg"
	if start := bytes.Index(key, []byte("-----BEGIN PGP PUBLIC KEY")); start >= 0 {
		key, ending = bytes.ReplaceAll(key[start:], []byte("\r\n"), []byte("\n")), ".asc"
	} else if len(key) == 0 || key[0]&0x80 == 0 {
		return "", fmt.Errorf("%s is not an OpenPGP public key\n  to make one: gpg --armor --export KEY", path)
	}
	name := plaintext.Digest(string(key))
	dir, err := c.cache.Make(ctx, cache.Keys, name, nil, func(dir string) error {
		return os.WriteFile(filepath.Join(dir, name+ending), key, 0o644)
	})
	return filepath.Join(dir, name+ending), err
}
