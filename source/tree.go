package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
)

// MaxHeld bounds what is held in memory: debian/, and again the upstream files that the series touches.
const MaxHeld = 256 << 20

// maxSetting bounds each of dpkg-source's settings files in debian/source.
const maxSetting = 1 << 20

// loadTree reads the packaging of the tree that holds dir.
func (p *Package) loadTree(dir string) (err error) {
	if p.Tree, err = findRoot(dir); err != nil {
		return err
	}
	p.root, p.Format, p.find = p.Tree, FormatOld, p.origsOfTree
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := RequireNoRebase(p.Tree); err != nil {
		return err
	}
	if p.Format, err = Format(p.Tree); err != nil {
		return err
	}
	if err := checkFormat(p.Format, formatFile); err != nil {
		return err
	}
	if p.ignore, err = readIgnore(root, p.Format, append(slices.Clip(p.options.Exclude), p.options.Orig)); err != nil {
		return err
	}
	return p.readDebian(root)
}

// findRoot returns the nearest directory, from dir upwards if dir is the current one, that has a debian/changelog.
func findRoot(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for at := absolute; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, changelogFile)); err == nil {
			return filepath.EvalSymlinks(at)
		}
		if dir != "." || at == filepath.Dir(at) {
			return "", fmt.Errorf("%s has no %s\n  give a source tree, a .dsc, or NAME/SUITE such as gpu-burn/trixie", absolute, changelogFile)
		}
	}
}

// readDebian reads debian/, and the files outside it that debian/source/include-binaries adds to the packaging.
func (p *Package) readDebian(root *os.Root) error {
	names, err := listFiles(root, "debian", p.ignore.inPackaging)
	if err != nil {
		return err
	}
	listed, _, err := readSetting(root.Name(), binariesFile)
	if err != nil {
		return err
	}
	for name := range listedBinaries([]byte(listed)) {
		if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() && !InDebian(name) && p.Format == FormatQuilt {
			names = append(names, name)
		}
	}
	p.files = control.Files{}
	room := allowance(MaxHeld)
	for _, name := range slices.DeleteFunc(names, isEmptyDir) {
		if p.files[name], err = readBlob(root, name, &room); err != nil {
			return err
		}
	}
	if p.files[formatFile] != nil {
		p.files.Put(formatFile, []byte(p.Format+"\n"))
	}
	return nil
}

func listedBinaries(list []byte) map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(plaintext.Clean(string(list))) {
		names[path.Clean(strings.TrimSpace(line))] = true
	}
	return names
}

func isEmptyDir(listed string) bool { return strings.HasSuffix(listed, "/") }

// listFiles returns the regular files, symbolic links and, with a final slash, empty directories below dir.
// It passes over what skip names, and over the results of earlier runs.
func listFiles(root *os.Root, dir string, skip func(name string, isDir bool) bool) ([]string, error) {
	f, err := root.Open(dir)
	if err != nil {
		return nil, err
	}
	entries, err := f.ReadDir(0)
	if err := errors.Join(err, f.Close()); err != nil || dir != "." && holdsResults(root, dir, entries) {
		return nil, err
	}
	if len(entries) == 0 {
		return []string{dir + "/"}, nil
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	var names []string
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case skip(name, entry.IsDir()):
		case entry.IsDir():
			below, err := listFiles(root, name, skip)
			if err != nil {
				return nil, err
			}
			names = append(names, below...)
		case entry.Type()&^fs.ModeSymlink == 0:
			names = append(names, name)
		}
	}
	return names, nil
}

// holdsResults reports whether an earlier run wrote a source package into dir.
func holdsResults(root *os.Root, dir string, entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if !strings.HasSuffix(entry.Name(), ".dsc") || !entry.Type().IsRegular() {
			return false
		}
		stanza, _, err := readDsc(filepath.Join(root.Name(), dir, entry.Name()))
		return err == nil && stanza.Get(InputField) != ""
	})
}

// allowance is the memory that is left for files.
type allowance int64

// read returns the size bytes of a file, or a finding if there is no room for them.
func (a *allowance) read(name string, size int64, content io.Reader) ([]byte, error) {
	const overhead = 256
	if *a -= allowance(size) + allowance(len(name)) + overhead; *a < 0 {
		return nil, finding.Errorf("too-large", "with this file, the packaging or the files that it patches pass the limit of %d MiB", MaxHeld>>20).At(name, 0)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(content, data)
	return data, err
}

func readBlob(root *os.Root, name string, room *allowance) (*patches.Blob, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return nil, err
	}
	blob := &patches.Blob{Mode: plainMode(info.Mode())}
	if blob.Mode&fs.ModeSymlink != 0 {
		target, err := root.Readlink(name)
		blob.Data = []byte(target)
		return blob, err
	}
	if !info.Mode().IsRegular() {
		return &patches.Blob{Mode: fs.ModeDir}, nil
	}
	f, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	blob.Data, err = room.read(name, info.Size(), f)
	return blob, err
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
