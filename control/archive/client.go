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

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/memo"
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
	options Options
	host    *hostApt
	suites  *suites
	extra   []Repository
	keys    []string
	began   time.Time

	listings memo.Map[*listing]
	targets  memo.Map[*Target]

	tabling sync.Mutex // one index at a time is held in memory

	mu       sync.Mutex
	warnings finding.List
	used     []cachedIndex
}

// New checks the options and reads this machine's apt settings. It fetches nothing.
func New(ctx context.Context, options Options) (*Client, error) {
	c := &Client{began: time.Now()}
	var err error
	if options.CacheDir, err = filepath.Abs(options.CacheDir); err != nil {
		return nil, err
	}
	if c.suites, err = readSuites(c.began); err != nil {
		return nil, err
	}
	if c.host, err = readHostApt(ctx); err != nil {
		return nil, err
	}
	options.Arch = cmp.Or(options.Arch, c.host.settings["apt::architecture"])
	if !plainName(options.Arch) || slices.Contains([]string{"all", "any", "source"}, options.Arch) {
		return nil, fmt.Errorf("%q is not an architecture to build on; name one such as amd64 or arm64", options.Arch)
	}
	c.options = options
	for _, line := range options.ExtraRepositories {
		repository, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("--extra-repository %q: %w\n  the form is: deb [OPTIONS] URI SUITE COMPONENT", line, err)
		}
		c.extra = append(c.extra, repository)
	}
	for _, path := range options.ExtraKeys {
		stored, err := c.storeKey(path)
		if err != nil {
			return nil, fmt.Errorf("--extra-repository-key: %w", err)
		}
		c.keys = append(c.keys, stored)
	}
	return c, nil
}

// Arch is the architecture that packages are looked up for.
func (c *Client) Arch() string { return c.options.Arch }

// Warnings lists the indexes that could not be fetched or renewed so far, where work could go on without.
func (c *Client) Warnings() finding.List {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(slices.Values(c.warnings), func(a, b finding.Finding) int { return cmp.Compare(a.Message, b.Message) })
}

func (c *Client) warn(warning finding.Finding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}

// storeKey copies a key to a name that follows its content, with the ending by which apt tells its form.
func (c *Client) storeKey(path string) (string, error) {
	key, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	ending := ".gpg"
	if start := bytes.Index(key, []byte("-----BEGIN PGP PUBLIC KEY")); start >= 0 {
		key, ending = bytes.ReplaceAll(key[start:], []byte("\r\n"), []byte("\n")), ".asc"
	} else if len(key) == 0 || key[0]&0x80 == 0 {
		return "", fmt.Errorf("%s is not an OpenPGP public key\n  to make one: gpg --armor --export KEY", path)
	}
	stored := filepath.Join(c.options.CacheDir, "keys", digest(string(key))+ending)
	if _, err := os.Stat(stored); err == nil {
		return stored, nil
	}
	return stored, writeCached(stored, key)
}

func writeCached(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

// plainName reports whether name is made like a package's, and so is safe in a path or a command line.
func plainName(name string) bool {
	for i, r := range name {
		if (r < 'a' || r > 'z') && (r < '0' || r > '9') && (i == 0 || r != '+' && r != '-' && r != '.') {
			return false
		}
	}
	return name != ""
}
