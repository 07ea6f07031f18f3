package source

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// origsInPristineTar regenerates the origs that the tree's repository has a record of, once, into the cache.
func (p *Package) origsInPristineTar(ctx context.Context, stem string) ([]orig, error) {
	if _, err := os.Stat(filepath.Join(p.Tree, ".git")); err != nil || tool.Git.Check() != nil {
		return nil, nil //nolint:nilerr // without a repository there is nothing to find
	}
	branch, err := tool.Output(tool.Git.Command(ctx, "-C", p.Tree, "for-each-ref", "--count=1", "--format=%(refname)",
		"refs/heads/pristine-tar", "refs/remotes/*/pristine-tar"))
	if err != nil || len(branch) == 0 {
		return nil, ctx.Err()
	}
	listing, err := tool.Output(tool.Git.Command(ctx, "-C", p.Tree, "ls-tree", "-z", strings.TrimSpace(string(branch))))
	if err != nil {
		return nil, err
	}
	var records, names []string
	for record := range strings.SplitSeq(string(listing), "\x00") {
		if _, name, _ := strings.Cut(record, "\t"); suffixAfter(stem, strings.TrimSuffix(strings.TrimSuffix(name, ".id"), ".delta")) != "" {
			records, names = append(records, record), append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	dir, err := p.cached("pristine-"+digest(strings.Join(records, "\n")), func(dir string) error { return p.checkOutPristine(ctx, names, dir) })
	if err != nil {
		return nil, err
	}
	return origsIn(dir, stem)
}

func (p *Package) checkOutPristine(ctx context.Context, names []string, dir string) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	for _, name := range names {
		tarball, isDelta := strings.CutSuffix(name, ".delta")
		if !isDelta {
			continue
		}
		p.options.Progress.Stepf("regenerating %s with pristine-tar", tarball)
		args := []string{"checkout", filepath.Join(dir, tarball)}
		if slices.Contains(names, tarball+".asc") {
			args = append(args, "--signature-file", filepath.Join(dir, tarball+".asc"))
		}
		cmd := pristineTar.Command(ctx, args...)
		cmd.Dir = p.Tree
		if _, err := tool.Output(cmd); err != nil {
			return err
		}
	}
	return nil
}

// origsInArchive looks for any revision of this upstream version. The error tells of suites that could not be read.
func (p *Package) origsInArchive(ctx context.Context, stem string) ([]orig, error) {
	if p.options.Archive == nil {
		return nil, nil
	}
	var failure error
	for _, suite := range p.likelySuites() {
		index, err := p.options.Archive.SourcesIn(ctx, suite)
		if err != nil {
			failure = err
			continue
		}
		for _, source := range index.Lookup(p.Name) {
			var origs []orig
			for _, file := range source.Files {
				if suffix := suffixAfter(stem, file.Name); suffix != "" {
					origs = append(origs, orig{File: file, suffix: suffix})
				}
			}
			if len(origs) == 0 {
				continue
			}
			dir := p.cachePath("orig-" + origsKey(origs))
			for i := range origs {
				origs[i].path = filepath.Join(dir, origs[i].Name)
			}
			return origs, nil
		}
	}
	return nil, failure
}

// likelySuites returns the changelog's suite, this machine's, and those that a Debian upload moves on to.
func (p *Package) likelySuites() []archive.Suite {
	var suites []archive.Suite
	add := func(suite archive.Suite, err error) {
		if err == nil && !slices.Contains(suites, suite) {
			suites = append(suites, suite)
		}
	}
	add(archive.LookupSuite(p.Changelog.Suite()))
	add(archive.HostSuite())
	if len(suites) == 0 || suites[0].Vendor == archive.Debian {
		for _, name := range []string{"unstable", "testing", "stable", "oldstable"} {
			add(archive.LookupSuite(name))
		}
	}
	return suites
}

// origsKey identifies origs by their content, whatever the package is called.
func origsKey(origs []orig) string {
	var text strings.Builder
	for _, o := range origs {
		text.WriteString(o.suffix + " " + o.SHA256 + "\n")
	}
	return digest(text.String())
}
