package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// loadTree reads the packaging of the tree at dir, or of the one that the current directory is in.
func (p *Package) loadTree(ctx context.Context, dir string) error {
	root, err := FindRoot(dir)
	if err != nil || dir != "." && !files.Exists(filepath.Join(dir, changelogFile)) {
		return fmt.Errorf("%s has no %s\n  %s", files.Real(dir), changelogFile, whatToGive)
	}
	p.Tree = files.Real(root)
	p.root = p.Tree
	if err := p.useCheckout(ctx); err != nil {
		return err
	}
	if err := RequireNoRebase(p.root); err != nil {
		return err
	}
	p.Format, err = Format(p.root)
	if err != nil {
		return err
	}
	if err := checkFormat(p.Format, formatFile); err != nil {
		return err
	}
	p.rules, err = readRules(p.root, p.Format, append(slices.Clip(p.options.Exclude), p.options.Orig))
	if err != nil {
		return err
	}
	if err := p.readDebian(); err != nil {
		return err
	}
	return p.compareWithGit(ctx)
}

// readDebian reads debian/, and the files outside it that debian/source/include-binaries adds to the packaging.
func (p *Package) readDebian() error {
	names, empty, err := p.listFiles("debian", p.rules.leavesOut)
	if err != nil {
		return err
	}
	p.keepEmpty(empty)
	list, _, err := readSetting(p.root, binariesFile)
	if err != nil {
		return err
	}
	for name := range listedBinaries(list) {
		info, err := os.Lstat(filepath.Join(p.root, name))
		if err == nil && info.Mode().IsRegular() && filepath.IsLocal(name) && !InDebian(name) && p.Format == FormatQuilt {
			names = append(names, name)
		}
	}
	p.files, err = p.readFiles(names)
	if p.files[formatFile] != nil {
		p.files.Put(formatFile, []byte(p.Format+"\n"))
	}
	return err
}

// keepEmpty records those of debian/'s directories, each with a final slash, that hold no file. debian/rules may need
// them. That of the patches is left out, since quilt leaves it behind where a fresh checkout has none.
func (p *Package) keepEmpty(dirs []string) {
	p.emptyDirs = slices.DeleteFunc(dirs, func(dir string) bool { return strings.HasPrefix(dir, PatchesDir+"/") })
	slices.Sort(p.emptyDirs)
}

// readFiles returns those of the names that are files or links in the package's directory.
func (p *Package) readFiles(names []string) (control.Files, error) {
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	found := control.Files{}
	var held allowance
	for _, name := range names {
		blob, err := files.ReadBlob(root, name)
		if err != nil {
			return nil, err
		}
		if blob == nil || blob.Mode.IsDir() {
			continue
		}
		if err := held.add(name, int64(len(blob.Data))); err != nil {
			return nil, err
		}
		found[name] = &patches.Blob{Data: blob.Data, Mode: plainMode(blob.Mode)}
	}
	return found, nil
}

func listedBinaries(list string) map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(plaintext.Clean(list)) {
		names[path.Clean(strings.TrimSpace(line))] = true
	}
	return names
}

// listFiles returns the regular files and symbolic links below dir and, with a final slash, the empty directories.
// It passes over what skip names, what git ignores, and the results of earlier runs.
func (p *Package) listFiles(dir string, skip func(name string, isDir bool) bool) (names, empty []string, err error) {
	_, err = files.List(filepath.Join(p.root, dir), func(entry files.Entry) bool {
		name := path.Join(dir, entry.Path)
		if skip(name, entry.IsDir()) || p.gitIgnores[name] || p.isBesideResults(name) {
			return true
		}
		if !entry.IsDir() {
			if entry.Type()&^fs.ModeSymlink == 0 {
				names = append(names, name)
			}
			return true
		}
		inside, _ := os.ReadDir(filepath.Join(p.root, name))
		if len(inside) == 0 && !p.rules.receivesResults(name) {
			empty = append(empty, name+"/")
		}
		return slices.ContainsFunc(inside, func(e fs.DirEntry) bool { return p.isResult(name, e) })
	})
	return names, empty, errors.Join(err, p.rules.tooSlow)
}

// isResult reports whether an entry shows that dir is a cell's, from an earlier run.
func (p *Package) isResult(dir string, entry fs.DirEntry) bool {
	name := entry.Name()
	if strings.HasSuffix(name, ".dsc") && entry.Type().IsRegular() {
		manifest, err := dsc.Read(filepath.Join(p.root, dir, name))
		return err == nil && manifest.Get(dsc.InputField) != ""
	}
	if !p.rules.receivesResults(dir) || !plaintext.HasAnyPrefix(name, "result.json", "build.log", ".work", scratchPrefix) {
		return false
	}
	_, notSuite := archive.LookupSuite(path.Base(path.Dir(dir)))
	return notSuite == nil
}

// isBesideResults names the tarball that --orig gives, and what gpudeb keeps at the top of OUT or of a repository.
// Anything else in those directories is the package's own, as in a build/ that upstream ships.
func (p *Package) isBesideResults(name string) bool {
	dir, base := path.Dir(name), path.Base(name)
	switch {
	case slices.Contains(p.rules.excluded, name):
		return !files.IsDir(filepath.Join(p.root, name))
	case !slices.Contains(p.rules.excluded, dir):
		return false
	case base == "dists" || base == "pool":
		return files.Exists(filepath.Join(p.root, dir, ".lock"))
	}
	return dsc.IsOrig(base) || plaintext.HasAnyPrefix(base, ".pending-", ".packages-", ".sources-") ||
		slices.Contains([]string{".lock", ".locks", "plan.json", "route.json", "report.html", "junit.xml"}, base)
}

// allowance counts the memory that files take: those of debian/, and again those that the series touches.
type allowance int64

func (a *allowance) add(name string, size int64) error {
	const overhead = 256
	*a += allowance(size) + allowance(len(name)) + overhead
	if *a > limits.File {
		return limits.TooLarge("with this file, the packaging or what it patches", limits.File).At(name, 0)
	}
	return nil
}

// plainMode keeps of a mode what a source package records, so that the user's umask does not show.
func plainMode(mode fs.FileMode) fs.FileMode {
	switch {
	case mode&fs.ModeSymlink != 0:
		return fs.ModeSymlink | 0o777
	case mode&0o111 != 0:
		return 0o755
	}
	return 0o644
}
