package archive

import (
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/internal/memo"
)

// Target is what builds for one suite and architecture can draw on.
type Target struct {
	*Client
	Suite Suite
	Arch  string
	// Repositories supply the build dependencies: the suite itself first, then its pockets, then the extra ones.
	Repositories []Repository

	mirror, security Repository
	index            memo.Map[*Index]
	solutions        memo.Map[Solution]
}

// Target returns the target for a suite. It fetches nothing.
//
// As on the vendors' build machines, a Debian suite supplies its own packages alone, and an Ubuntu suite also its
// updates and security fixes. A pocket in the suite's name is added to them.
func (c *Client) Target(suite Suite) (*Target, error) {
	return c.targets.Get(suite.String(), func() (*Target, error) {
		t := &Target{Client: c, Suite: suite, Arch: c.options.Arch}
		if err := t.findMirrors(); err != nil {
			return nil, err
		}
		t.Repositories = []Repository{t.pocket("")}
		if suite.Codename == "experimental" {
			t.Repositories = append(t.Repositories, t.pocket(""))
			t.Repositories[0].Suite = "sid"
		}
		var pockets []string
		if suite.Vendor == Ubuntu {
			pockets = []string{"updates", "security"}
		}
		if suite.Pocket != "" && !slices.Contains(pockets, suite.Pocket) {
			pockets = append(pockets, suite.Pocket)
		}
		for _, name := range pockets {
			t.Repositories = append(t.Repositories, t.pocket(name))
		}
		for _, extra := range c.extra {
			if len(extra.Keyrings) == 0 {
				extra.Keyrings = t.withVendorKeys(c.keys)
			}
			t.Repositories = append(t.Repositories, extra)
		}
		return t, nil
	})
}

func (t *Target) findMirrors() (err error) {
	vendor := t.Suite.Vendor
	if t.options.Mirror == "" {
		t.mirror, t.security = t.host.mirrors(vendor)
	} else {
		t.mirror, err = parseMirror(t.options.Mirror)
		if err != nil {
			return err
		}
		t.mirror.Keyrings = append(t.mirror.Keyrings, t.keys...)
	}
	if t.mirror.URI == "" {
		return fmt.Errorf("this machine's apt has no %s mirror, which %s needs\n  name one with --mirror URI",
			strings.ToUpper(vendor[:1])+vendor[1:], t.Suite.Codename)
	}
	if t.security.URI == "" {
		t.security = t.mirror
		if vendor == Debian && strings.HasSuffix(t.mirror.URI, "/debian") {
			t.security.URI += "-security"
		}
	}
	return nil
}

// withVendorKeys adds the vendor's keyring, which also knows the keys of other suites than this machine's.
func (t *Target) withVendorKeys(keyrings []string) []string {
	keyring := "/usr/share/keyrings/" + t.Suite.Vendor + "-archive-keyring.gpg"
	if _, err := os.Stat(keyring); err != nil || slices.Contains(keyrings, keyring) {
		return keyrings
	}
	return slices.Concat(keyrings, []string{keyring})
}

// pocket is the suite itself for "", and otherwise its "backports", "updates" or the like.
func (t *Target) pocket(name string) Repository {
	repository := t.mirror
	if name == "security" {
		repository = t.security
	}
	repository.Suite, repository.Optional = Suite{Codename: t.Suite.Codename, Pocket: name}.String(), name != ""
	repository.Keyrings = t.withVendorKeys(repository.Keyrings)
	repository.Components = []string{"main", "contrib", "non-free"}
	if t.Suite.Vendor == Ubuntu {
		repository.Components = []string{"main", "restricted", "universe", "multiverse"}
	} else if number, _ := strconv.Atoi(t.Suite.Number); number >= 12 {
		repository.Components = append(repository.Components, "non-free-firmware")
	}
	return repository
}

// AcquireConfig is this machine's settings for reaching a mirror, such as its proxy, as text for apt.conf.
func (t *Target) AcquireConfig() string { return t.host.acquire }

// Index returns the binary packages of the target's repositories, of the local repository and of the extra packages.
// It stays the same for the life of the Client, except after [Target.Reload].
func (t *Target) Index(ctx context.Context) (*Index, error) {
	return t.index.Get("", func() (*Index, error) { return t.indexOf(ctx, t.Repositories) })
}

func (t *Target) indexOf(ctx context.Context, repositories []Repository) (*Index, error) {
	listings, err := t.list(ctx, binaries, repositories)
	if err != nil {
		return nil, err
	}
	if len(listings[0].lines) == 0 {
		return nil, fmt.Errorf("%s has no packages for %s\n"+
			"  check the architecture; some are on another mirror, which --mirror names", t.Repositories[0], t.Arch)
	}
	local, err := t.localListings(ctx)
	if err != nil {
		return nil, err
	}
	return newIndex(t.Arch, append(local, listings...)), nil
}

// Reload makes the target read its repositories again: after results were added to the local repository,
// or after a download found that the archive has moved on.
func (t *Target) Reload() {
	t.listings.Clear()
	t.index.Clear()
}

// NextSources returns the source packages of the suite that users upgrade to. It is empty if the mirror lacks that.
func (t *Target) NextSources(ctx context.Context) (*SourceIndex, error) {
	next := t.Next()
	if next == nil {
		return &SourceIndex{}, nil
	}
	repository := next.pocket("")
	repository.Optional = true
	listings, err := t.list(ctx, sources, []Repository{repository})
	return &SourceIndex{listings: listings}, err
}

// Later yields the suites that follow the target, nearest first, with their indexes. It fetches each only when it gets
// there, and passes over one that cannot be fetched.
func (t *Target) Later(ctx context.Context) iter.Seq2[*Target, *Index] {
	return func(yield func(*Target, *Index) bool) {
		for later := t.Next(); later != nil; later = later.Next() {
			if index, err := later.Index(ctx); err == nil && !yield(later, index) {
				return
			}
		}
	}
}

// Next returns the target of the following suite, or nil if there is none.
func (t *Target) Next() *Target {
	suite, err := LookupSuite(t.Suite.Next)
	if err != nil {
		return nil
	}
	next, _ := t.Target(suite) // it has the same mirror
	return next
}

// Sources returns the source packages that the suite's users can see: those of the suite, its updates, security
// fixes and backports, and the local repository.
func (t *Target) Sources(ctx context.Context) (*SourceIndex, error) {
	repositories := []Repository{t.pocket("")}
	if t.Suite.Released {
		repositories = append(repositories, t.pocket("updates"), t.pocket("security"), t.pocket("backports"))
	}
	listings, err := t.list(ctx, sources, repositories)
	if err != nil {
		return nil, err
	}
	local, err := t.repoListing("source/Sources", nil)
	return &SourceIndex{listings: append(listings, local...)}, err
}
