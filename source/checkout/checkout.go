// Package checkout is the git checkout that a Debian source tree lives in: its files, its upstream tags, and the
// commits that gpudeb makes in it.
package checkout

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/source/gbp"
)

// Checkout is a source tree that git tracks. It may be a linked worktree, a submodule, or a directory of either.
type Checkout struct {
	// Root is the top of the source tree, as Open got it.
	Root string
	// Prefix leads from the top of the repository to Root. It is "" or ends in a slash.
	Prefix string
	// GitDir is the absolute path of the checkout's own git directory.
	GitDir string
	// GBP is its configuration of git-buildpackage.
	GBP gbp.Config

	repo git.Repo
}

// Within reports, without running git, whether dir lies in a git working tree.
func Within(dir string) bool {
	dir, _ = filepath.Abs(dir)
	for ; !files.Exists(dir + "/.git"); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}

// IgnoreAll is a .gitignore that keeps its directory, and itself, out of git's sight.
const IgnoreAll = "*\n"

// MakeIgnored makes a directory for what gpudeb generates. If it is new and lies in a working tree, git will ignore it.
func MakeIgnored(dir string) error {
	isNew := !files.Exists(dir)
	if err := os.MkdirAll(dir, 0o777); err != nil || !isNew || !Within(dir) {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte(IgnoreAll), 0o666)
}

// Open returns the checkout of the source tree at root, or nil if git does not track its debian/changelog.
func Open(ctx context.Context, root string) (*Checkout, error) {
	if !Within(root) {
		return nil, nil
	}
	c := &Checkout{Root: root, repo: git.Repo(root)}
	var tracked string
	var asking sync.WaitGroup
	asking.Go(func() { tracked, _ = c.repo.Line(ctx, "ls-files", "--", "debian/changelog") })
	places, err := c.repo.Line(ctx, "rev-parse", "--absolute-git-dir", "--show-prefix")
	asking.Wait()
	if tracked == "" {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	c.GitDir, c.Prefix, _ = strings.Cut(places, "\n")
	c.GBP, err = gbp.Load(root, c.GitDir)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Resolve returns the id of the commit that a revision names, or "" if there is none.
func (c *Checkout) Resolve(ctx context.Context, revision string) string {
	id, _ := c.repo.Line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return id
}

// Branch names the branch that is checked out, or returns "".
func (c *Checkout) Branch(ctx context.Context) string {
	ref, _ := c.repo.Line(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/")
}

// IsDgit reports whether the branch is one of dgit's, which keep their patches applied.
func (c *Checkout) IsDgit(ctx context.Context) bool { return strings.HasPrefix(c.Branch(ctx), "dgit/") }

// UsesGBP reports whether the repository is kept with git-buildpackage.
func (c *Checkout) UsesGBP(ctx context.Context) bool {
	return c.GBP.InRepository || c.HasUpstreamBranch(ctx)
}

// HasUpstreamBranch reports whether the branch into which gbp imports releases is here or on a remote.
func (c *Checkout) HasUpstreamBranch(ctx context.Context) bool {
	branch := c.GBP.UpstreamBranch
	refs, _ := c.repo.Line(ctx, "for-each-ref", "--format=%(refname)", "refs/heads/"+branch, "refs/remotes/*/"+branch)
	return slices.ContainsFunc(strings.Fields(refs), func(ref string) bool { return strings.HasSuffix(ref, "/"+branch) })
}

// HasPatchQueue reports whether gbp pq has a branch in the repository.
func (c *Checkout) HasPatchQueue(ctx context.Context) bool {
	ref, _ := c.repo.Line(ctx, "for-each-ref", "--count=1", "refs/heads/patch-queue/")
	return ref != ""
}

// Upstream returns the commit that gbp has tagged as an upstream version, or "".
func (c *Checkout) Upstream(ctx context.Context, version string) string {
	return c.Resolve(ctx, "refs/tags/"+c.GBP.UpstreamTag.Tag(version))
}

// LatestUpstream returns the upstream version whose tag was merged last, or "".
func (c *Checkout) LatestUpstream(ctx context.Context) string {
	tag, _ := c.repo.Line(ctx, "describe", "--tags", "--abbrev=0", "--match", c.GBP.UpstreamTag.Glob())
	return c.GBP.UpstreamTag.Version(tag)
}

// Before returns the branch as it was before a commit was merged into it, or "" if it has not been.
func (c *Checkout) Before(ctx context.Context, commit string) (before string) {
	since, _ := c.repo.Line(ctx, "rev-list", "--parents", "--topo-order", "--ancestry-path", commit+"..HEAD")
	for line := range strings.Lines(since) {
		if ids := strings.Fields(line); before == "" || ids[0] == before {
			before = ids[1]
		}
	}
	return before
}

// Changed lists the tracked files below Root that differ from HEAD, in the index or on the disk.
func (c *Checkout) Changed(ctx context.Context) ([]string, error) {
	records, err := c.repo.Records(ctx, "status", "-z", "--porcelain", "--no-renames", "--untracked-files=no",
		"--ignore-submodules=dirty", ".")
	for i, record := range records {
		records[i] = strings.TrimPrefix(record[len("XY "):], c.Prefix)
	}
	return records, err
}

// Untracked lists the files, at or below the given paths, that git neither tracks nor ignores.
func (c *Checkout) Untracked(ctx context.Context, paths ...string) ([]string, error) {
	return c.repo.Records(ctx, append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, paths...)...)
}

// Ignored lists the untracked files that git ignores, in submodules too. A name that ends in a slash stands for all
// that is below it.
func (c *Checkout) Ignored(ctx context.Context) ([]string, error) {
	records, err := c.repo.Records(ctx, "status", "-z", "--porcelain", "--no-renames", "--ignored=matching",
		"--untracked-files=normal", "--ignore-submodules=all", ".")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, record := range records {
		if name, ignored := strings.CutPrefix(record, "!! "+c.Prefix); ignored {
			names = append(names, name)
		}
	}
	modules, err := c.submodules(ctx, "ls-files", "-z", "--stage")
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		if module := c.submodule(name); module != nil && err == nil {
			var inside []string
			inside, err = module.Ignored(ctx)
			for _, file := range inside {
				names = append(names, name+"/"+file)
			}
		}
	}
	return names, err
}

// submodules returns the commit of each submodule, by its path, in a listing of ls-files or ls-tree.
func (c *Checkout) submodules(ctx context.Context, listing ...string) (map[string]string, error) {
	records, err := c.repo.Records(ctx, listing...)
	modules := map[string]string{}
	for _, record := range records {
		if facts, isModule := strings.CutPrefix(record, "160000 "); isModule {
			facts, name, _ := strings.Cut(strings.TrimPrefix(facts, "commit "), "\t")
			modules[name], _, _ = strings.Cut(facts, " ")
		}
	}
	return modules, err
}

// submodule returns nil for one that is not checked out.
func (c *Checkout) submodule(name string) *Checkout {
	root := filepath.Join(c.Root, name)
	if !files.Exists(root + "/.git") {
		return nil
	}
	return &Checkout{Root: root, repo: git.Repo(root)}
}

// Export writes the source tree as a commit has it into the new directory dir, as a checkout would: export-ignore and
// export-subst have no effect. A submodule that is not checked out is an empty directory.
func (c *Checkout) Export(ctx context.Context, commit, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	err = c.withScratchIndex(ctx, func(ix *index) error {
		_, err := ix.run(dir, nil, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit+":"+c.Prefix)
		return err
	})
	if err != nil {
		return err
	}
	modules, err := c.submodules(ctx, "ls-tree", "-rz", "--end-of-options", commit)
	for name, id := range modules {
		if module := c.submodule(name); module != nil && err == nil {
			err = module.Export(ctx, id, filepath.Join(dir, name))
		}
	}
	return err
}
