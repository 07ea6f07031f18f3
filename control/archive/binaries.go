package archive

import (
	"context"
	"path/filepath"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/progress"
)

// FetchBinaries downloads into the cache the packages that a suite has of the source package with the given name,
// or else the binary package of that name. It returns their paths.
func (c *Client) FetchBinaries(ctx context.Context, name string, suite Suite, sink progress.Sink) ([]string, error) {
	target, err := c.Target(suite)
	if err != nil {
		return nil, err
	}
	index, err := target.Index(ctx)
	if err != nil {
		return nil, err
	}
	var ofSource, named []File
	for _, binary := range index.Names("") {
		for _, p := range index.Lookup(binary) {
			if suite.Pocket != "" && p.Suite != suite.String() {
				continue
			}
			if p.Source == name {
				ofSource = append(ofSource, p.File)
			} else if p.Name == name {
				named = []File{p.File}
			}
			break
		}
	}
	files := ofSource
	if len(files) == 0 {
		files = named
	}
	if len(files) == 0 {
		missing := finding.Errorf("unknown-package", "%s has no package %q for %s", suite, name, c.Arch())
		if nearest := suggest.Nearest(name, index.Names("")); nearest != "" {
			missing = missing.Remedyf("did you mean %s/%s?", nearest, suite)
		}
		return nil, missing
	}
	dir, err := c.cache.Use(ctx, cache.Sources, "binaries-"+plaintext.Digest(files))
	if err != nil {
		return nil, err
	}
	paths := lists.Map(files, func(file File) string { return filepath.Join(dir, file.Name) })
	return paths, c.Download(ctx, files, dir, sink)
}
