package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/tool"
	"golang.org/x/sys/unix"
)

// The Suite of packages that are in no archive.
const (
	InRepo  = "--repo"
	Planned = "planned" // given to [Client.View] or [Index.Replacing]
)

// localListings lists the user's own packages, which are trusted as they are.
func (t *Target) localListings(ctx context.Context) ([]*listing, error) {
	listings, err := t.repoListing("binary-"+t.Arch+"/Packages", t.hidden)
	if err != nil {
		return nil, err
	}
	if len(t.planned) > 0 {
		listings = slices.Insert(listings, 0, plannedListing(t.planned))
	}
	debs, err := t.ExtraPackages()
	if err != nil || len(debs) == 0 {
		return listings, err
	}
	var builder tableBuilder
	for _, path := range debs {
		described, err := t.describeDeb(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("--extra-package %s: %w", path, err)
		}
		builder.add(described)
	}
	return append(listings, localListing(&builder, "/", "--extra-package")), nil
}

func plannedListing(packages []deb822.Stanza) *listing {
	var builder tableBuilder
	for _, p := range packages {
		builder.add(p)
	}
	return localListing(&builder, "/", Planned)
}

func localListing(builder *tableBuilder, dir, name string) *listing {
	return &listing{
		table:      builder.table(tableHead{Priority: priorityNormal}),
		repository: Repository{URI: strings.TrimSuffix(fileURI(dir), "/"), Suite: name},
	}
}

// repoListing reads an index of the local repository, if it has one for the suite.
func (t *Target) repoListing(index string, hidden []string) ([]*listing, error) {
	if t.options.Repo == "" {
		return nil, nil
	}
	dir, err := filepath.Abs(t.options.Repo)
	if err != nil {
		return nil, err
	}
	builder := tableBuilder{hidden: hidden}
	err = builder.readFile(filepath.Join(dir, "dists", t.Suite.Codename, "main", index))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("--repo: %w", err)
	}
	return []*listing{localListing(&builder, dir, InRepo)}, nil
}

// ExtraPackages returns the absolute path of each .deb that the options name, directly or by its directory.
func (t *Target) ExtraPackages() ([]string, error) {
	var debs []string
	for _, given := range t.options.ExtraPackages {
		path, err := filepath.Abs(given)
		if err != nil {
			return nil, err
		}
		entries, err := os.ReadDir(path)
		if errors.Is(err, unix.ENOTDIR) {
			debs = append(debs, path)
		} else if err != nil {
			return nil, fmt.Errorf("--extra-package: %w", err)
		}
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".deb") {
				debs = append(debs, filepath.Join(path, entry.Name()))
			}
		}
	}
	return debs, nil
}

// DescribeDeb returns the paragraph that an index would have for the .deb at an absolute path. The package's own fields
// come last, so that it cannot name another file. pault's reader is not used: it brings an abandoned xz decoder.
func DescribeDeb(ctx context.Context, path string) (deb822.Stanza, error) {
	control, err := tool.Output(tool.DpkgDeb.Command(ctx, "--field", "--", path))
	if err != nil {
		return "", err
	}
	sum, size, err := files.SHA256(path)
	if err != nil {
		return "", err
	}
	return deb822.Stanza(fmt.Sprintf("Filename: %s\nSize: %d\nSHA256: %s\n%s", path[1:], size, sum, control)), nil
}

// describeDeb is DescribeDeb through the cache, as GPU packages are large.
func (c *Client) describeDeb(ctx context.Context, path string) (deb822.Stanza, error) {
	name := "deb-" + plaintext.Digest(path, fileStamp(path))
	return cache.Remember(c.cache, cache.Solutions, name, func() (deb822.Stanza, bool, error) {
		stanza, err := DescribeDeb(ctx, path)
		return stanza, true, err
	})
}

// fileStamp changes whenever the file does.
func fileStamp(path string) string {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return ""
	}
	return fmt.Sprint(info.Ino, info.Size, info.Mtim, info.Ctim)
}
