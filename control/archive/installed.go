package archive

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
)

// installedSuite is the Suite of a package that is known from a dpkg status.
const installedSuite = "installed"

// indexFor returns the index that a request is solved against. A running system has mostly taken updates, security
// fixes or backports, and the -dev packages that match its libraries are only there.
func (t *Target) indexFor(ctx context.Context, request Request) (*Index, error) {
	if len(request.Status) == 0 || !t.Suite.Released {
		return t.Index(ctx)
	}
	return t.index.Get("running system", func() (*Index, error) {
		repositories := slices.Clone(t.Repositories)
		for _, name := range []string{"updates", "security", "backports"} {
			pocket := t.pocket(name)
			if !slices.ContainsFunc(repositories, func(r Repository) bool { return r.Line() == pocket.Line() }) {
				repositories = append(repositories, pocket)
			}
		}
		return t.indexOf(ctx, repositories)
	})
}

// WithInstalled returns the index as a system with that dpkg status sees it: its own packages come first,
// and no older version can be had.
func (x *Index) WithInstalled(status []byte) (*Index, error) {
	var builder tableBuilder
	err := deb822.Scan(bytes.NewReader(status), func(s deb822.Stanza) error {
		if strings.HasSuffix(s.Get("Status"), " installed") {
			builder.add(s)
		}
		return nil
	})
	installed := localListing(&builder, "/", installedSuite)
	installed.Priority = priorityInstalled
	return newIndex(x.arch, append([]*listing{installed}, x.listings...)), err
}
