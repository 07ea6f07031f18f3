package source

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/source/checkout"
	"github.com/gpudeb/gpudeb/source/gbp"
)

// useCheckout takes in what git knows of the user's tree: the commit that Options.Ref names, which then stands in for
// the tree, or else the files that git ignores.
func (p *Package) useCheckout(ctx context.Context) error {
	c, err := checkout.Open(ctx, p.Tree)
	switch {
	case err != nil:
		return err
	case c == nil && p.options.Ref != "":
		return fmt.Errorf("--ref: git does not track %s", filepath.Join(p.Tree, changelogFile))
	case c == nil:
		config, err := gbp.Load(p.Tree, "")
		p.tarballDir = config.TarballDir
		return err
	}
	p.checkout, p.tarballDir = c, c.GBP.TarballDir
	if p.options.Ref != "" {
		return p.exportRef(ctx)
	}
	p.gitIgnores = map[string]bool{}
	ignored, err := c.Ignored(ctx)
	for _, name := range ignored {
		p.gitIgnores[strings.TrimSuffix(name, "/")] = true
	}
	return err
}

// exportRef makes a copy of the commit, in the cache, the directory that the package is read from.
func (p *Package) exportRef(ctx context.Context) error {
	commit := p.checkout.Resolve(ctx, p.options.Ref)
	if commit == "" {
		return fmt.Errorf("--ref: the repository has no commit %q", p.options.Ref)
	}
	key := "commit-" + plaintext.Digest(commit, p.checkout.Prefix, p.absentSubmodules(ctx))
	entry, err := p.cache.Make(ctx, cache.Upstream, key, nil, func(dir string) error {
		return p.checkout.Export(ctx, commit, filepath.Join(dir, "tree"))
	})
	if err != nil {
		return err
	}
	p.root = filepath.Join(entry, "tree")
	if !files.Exists(filepath.Join(p.root, changelogFile)) {
		return fmt.Errorf("--ref: %s has no %s", p.options.Ref, changelogFile)
	}
	return nil
}

// absentSubmodules lists the submodules that are not checked out.
func (p *Package) absentSubmodules(ctx context.Context) (absent []string) {
	if !files.Exists(filepath.Join(p.Tree, ".gitmodules")) {
		return nil
	}
	status, _ := git.Repo(p.Tree).Output(ctx, "submodule", "status", "--recursive")
	for line := range strings.Lines(string(status)) {
		if _, name, _ := strings.Cut(strings.TrimSpace(line), " "); line[0] == '-' {
			absent = append(absent, name)
		}
	}
	return absent
}

// compareWithGit names the files on which git and the source package disagree, once debian/ has been read.
func (p *Package) compareWithGit(ctx context.Context) error {
	if p.checkout == nil {
		return nil
	}
	if p.Format == FormatNative { // the other formats take upstream's files from the orig
		if absent := p.absentSubmodules(ctx); absent != nil {
			return finding.Errorf("submodule-missing", "the source package would lack the submodule %s", listed(absent)).
				Remedyf("check it out: git submodule update --init --recursive")
		}
	}
	if p.options.Ref != "" {
		return nil
	}
	untracked, err := p.checkout.Untracked(ctx, "debian")
	untracked = slices.DeleteFunc(untracked, func(name string) bool { return p.files[name] == nil })
	if len(untracked) > 0 {
		const message = "git does not track, but the source package holds, %s"
		p.notes = append(p.notes, finding.Warnf("untracked-packaging", message, listed(untracked)).
			Remedyf("git add or remove what is named, or build a commit with --ref HEAD"))
	}
	ignored := slices.DeleteFunc(slices.Sorted(maps.Keys(p.gitIgnores)), func(name string) bool {
		return !InDebian(name) || p.rules.leavesOut(name, files.IsDir(filepath.Join(p.root, name)))
	})
	if len(ignored) > 0 {
		const message = "git ignores, and so the source package lacks, %s"
		p.notes = append(p.notes, finding.Infof("ignored-packaging", message, listed(ignored)).
			Remedyf("if the build needs it: git add --force"))
	}
	return err
}
