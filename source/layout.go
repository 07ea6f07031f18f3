package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source/checkout"
)

// FormatQuilt is the only source format whose series dpkg-source applies. The other two can be built as well.
const (
	FormatQuilt  = "3.0 (quilt)"
	FormatNative = "3.0 (native)"
	FormatOld    = "1.0"
)

// Places in a source tree, from its root.
const (
	PatchesDir = "debian/patches"
	// RebaseDir exists while a rebase is under way.
	RebaseDir = ".gpudeb-rebase"

	changelogFile = "debian/changelog"
	controlFile   = "debian/control"
	settingsDir   = "debian/source"
	binariesFile  = settingsDir + "/include-binaries"
	formatFile    = settingsDir + "/format"
	seriesFile    = PatchesDir + "/series"
)

// FindRoot returns the absolute path of the top of the Debian source tree that dir is in.
func FindRoot(dir string) (string, error) {
	if !files.IsDir(dir) {
		return "", fmt.Errorf("%s is not a directory", dir)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	// A shell that was in one of the old release's directories has moved into RebaseDir with it.
	dir, _, _ = strings.Cut(dir, "/"+RebaseDir+"/")
	root, found := quilt.Nearest(dir, changelogFile, settingsDir+"/", PatchesDir+"/")
	if !found {
		return "", fmt.Errorf("%s is not in a Debian source tree: there is no %s in it or above it", dir, changelogFile)
	}
	return root, nil
}

// StackRoot returns the top of the Debian source tree whose series quilt's commands work on in dir, which is absolute.
// It finds none if another stack is nearer, though a directory that is merely called "patches" is no stack.
func StackRoot(dir string) (root string, found bool) {
	root, found = quilt.Nearest(dir, ".pc/", settingsDir+"/", PatchesDir+"/")
	return root, found && (files.IsDir(root+"/"+settingsDir) || files.IsDir(root+"/"+PatchesDir))
}

// StackOptions returns options that find the patches and the series of the tree at root as dpkg-source does on Debian.
// A series that options names, and what .pc remembers, still come first.
func StackOptions(root string, options quilt.Options) quilt.Options {
	series := seriesFor(archive.Debian, func(name string) bool { return files.Exists(filepath.Join(root, name)) })
	options.Patches, options.Series, options.SeriesInPatches = PatchesDir, cmp.Or(options.Series, path.Base(series)), true
	options.GitIgnore = checkout.Within(root)
	return options
}

// OpenStack opens the series that dpkg-source reads in the tree at root, whatever .pc remembers.
func OpenStack(ctx context.Context, root string, options quilt.Options) (*quilt.Stack, error) {
	options.Forget = true
	s, err := quilt.Open(ctx, root, StackOptions(root, options))
	if err != nil {
		return nil, err
	}
	s.Prefix = PatchesDir + "/"
	return s, nil
}

// seriesFor returns the series that dpkg-source reads on a vendor's system.
func seriesFor(vendor string, exists func(name string) bool) string {
	if name := vendorSeries(vendor); exists(name) {
		return name
	}
	return seriesFile
}

func vendorSeries(vendor string) string { return PatchesDir + "/" + vendor + ".series" }

// Format returns the source format of the tree at root.
func Format(root string) (string, error) {
	text, found, err := readSetting(root, formatFile)
	if !found {
		return FormatOld, err
	}
	return strings.TrimSpace(text), err
}

// readSetting reads a small file of the tree at root, as people save it.
func readSetting(root, name string) (text string, found bool, err error) {
	file, err := os.OpenInRoot(root, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	data, err := limits.ReadAll(name, file, limits.Text)
	return plaintext.Clean(string(data)), true, err
}

// NeedsQuiltFormat is the refusal of something, such as "pick", in a package of another format.
func NeedsQuiltFormat(what, format string) finding.Finding {
	return finding.Errorf("source-format", "%s needs the source format %s, and this package has %.40s",
		what, FormatQuilt, format).At(formatFile, 0)
}

// RequireNoRebase fails while a rebase is under way in the tree at root.
func RequireNoRebase(root string) error {
	if !files.Exists(filepath.Join(root, RebaseDir)) {
		return nil
	}
	return finding.Errorf("rebase-unfinished", "a rebase is under way in %s", root).
		Remedyf("finish it with gpudeb rebase --continue, or --abort")
}

// HasUpstream reports whether the tree at root holds more than debian/ and hidden files.
func HasUpstream(root string) bool {
	entries, _ := os.ReadDir(root)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != "debian" && e.Name()[0] != '.' })
}

// InDebian reports whether a path from the tree's root is debian/ or lies below it.
func InDebian(name string) bool { return name == "debian" || strings.HasPrefix(name, "debian/") }
