package source

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/patches"
)

const tagDeleted = "deletion-ignored"

// content is the files of a directory outside debian/.
type content struct {
	names     []string
	emptyDirs []string
	sums      map[string]fingerprint
	modes     map[string]fs.FileMode
	digest    string
}

// readContent takes the fingerprints of upstream's files in the package's directory.
func (p *Package) readContent(ctx context.Context) (*content, error) {
	return p.content.Get("", func() (*content, error) {
		root, err := os.OpenRoot(p.root)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		c := &content{sums: map[string]fingerprint{}, modes: map[string]fs.FileMode{}}
		if c.names, err = listFiles(root, ".", p.isNotUpstream); err != nil {
			return nil, err
		}
		c.emptyDirs = slices.DeleteFunc(slices.Clone(c.names), func(name string) bool { return !isEmptyDir(name) })
		c.names = slices.DeleteFunc(c.names, isEmptyDir)
		var mu sync.Mutex
		buffers := sync.Pool{New: func() any { return new([1 << 16]byte) }}
		err = parallel.Each(c.names, func(name string) error {
			buffer := buffers.Get().(*[1 << 16]byte)
			defer buffers.Put(buffer)
			sum, mode, err := fingerprintFile(path.Join(p.root, name), buffer[:])
			mu.Lock()
			defer mu.Unlock()
			c.sums[name], c.modes[name] = sum, mode
			if err != nil {
				return err
			}
			return ctx.Err()
		})
		var listing strings.Builder
		for _, name := range c.names {
			if p.Format != FormatQuilt {
				fmt.Fprintf(&listing, "%q %o %x\n", name, c.modes[name], c.sums[name])
			}
		}
		c.digest = digest(listing.String() + strings.Join(c.emptyDirs, "\x00"))
		return c, err
	})
}

func (p *Package) isNotUpstream(name string, isDir bool) bool {
	if p.Format == FormatQuilt {
		return p.ignore.inUpstream(name) || p.files[name] != nil
	}
	return InDebian(name) || p.ignore.inPackaging(name, isDir)
}

func fingerprintFile(name string, buffer []byte) (fingerprint, fs.FileMode, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return fingerprint{}, 0, err
	}
	mode := plainMode(info.Mode())
	if mode&fs.ModeSymlink != 0 {
		target, err := os.Readlink(name)
		return blobFingerprint(&patches.Blob{Data: []byte(target), Mode: mode}), mode, err
	}
	f, err := os.Open(name)
	if err != nil {
		return fingerprint{}, 0, err
	}
	defer f.Close()
	sum, err := fingerprintOf(f, buffer)
	return sum, mode, err
}

// compareTree refuses upstream edits that no patch records. The tree may have any number of the series' patches applied,
// so it is compared with the state that it is nearest to.
func (p *Package) compareTree(ctx context.Context, orig map[string]fingerprint, steps [][]patches.Change) (finding.List, error) {
	tree, err := p.readContent(ctx)
	if err != nil || len(tree.names) == 0 {
		return nil, err
	}
	expected := nearestState(tree.sums, orig, steps)
	edited := slices.DeleteFunc(slices.Clone(tree.names), func(name string) bool { return tree.sums[name] == expected[name] })
	if len(edited) > 0 {
		return nil, finding.Errorf(finding.TagUnrecordedEdits, "no patch records the changes to %s", listed(edited)).
			Remedyf("record them (gpudeb refresh, or dpkg-source --commit), or remove them if a build left them")
	}
	return p.unrepresentable(tree, expected), nil
}

// unrepresentable warns of deleted files and of new empty ones, which dpkg-source passes over too:
// clean targets delete generated files, and builds leave stamps.
func (p *Package) unrepresentable(tree *content, expected map[string]fingerprint) finding.List {
	var warnings finding.List
	var deleted []string
	for name, sum := range expected {
		if _, present := tree.sums[name]; !present && sum != (fingerprint{}) && !p.isIgnoredPath(name) {
			deleted = append(deleted, name)
		}
	}
	if slices.Sort(deleted); len(deleted) > 0 {
		warnings = append(warnings, finding.Warnf(tagDeleted, "the source package keeps what the tree lacks: %s", listed(deleted)).
			Remedyf("to delete a file, record that in a patch"))
	}
	empty := slices.DeleteFunc(slices.Clone(tree.names), func(name string) bool {
		_, known := expected[name]
		return known
	})
	if len(empty) > 0 {
		warnings = append(warnings, finding.Warnf("empty-file-ignored", "a patch cannot add an empty file, so the source package lacks %s", listed(empty)).
			Remedyf("if it is needed, make it in debian/rules"))
	}
	return warnings
}

// checkBinaries refuses, as dpkg-source does, binary files in a tree's debian/ that are not listed as wanted.
// They are mostly what a build has left.
func (p *Package) checkBinaries() error {
	if p.Tree == "" || p.ignore.anyBinaries {
		return nil
	}
	const examined = 4096
	wanted := listedBinaries(p.files.Follow(binariesFile).Content())
	var unwanted []string
	for name, blob := range p.files {
		if !wanted[name] && slices.Contains(blob.Data[:min(len(blob.Data), examined)], 0) {
			unwanted = append(unwanted, name)
		}
	}
	if slices.Sort(unwanted); len(unwanted) == 0 {
		return nil
	}
	return finding.Errorf("unwanted-binaries", "the packaging holds binary data in %s", listed(unwanted)).
		Remedyf("remove what a build has left (debian/rules clean), and list the rest in %s", binariesFile)
}

func (p *Package) isIgnoredPath(name string) bool {
	return name != "." && (p.isNotUpstream(name, false) || p.isIgnoredPath(path.Dir(name)))
}

// nearestState returns orig after as many steps as make it differ from tree in the fewest files.
func nearestState(tree, orig map[string]fingerprint, steps [][]patches.Change) map[string]fingerprint {
	differs := func(name string, blob *patches.Blob) int {
		if sum, present := tree[name]; sum == blobFingerprint(blob) {
			return 0
		} else if !present {
			return 1 // a missing file is tolerated, so it weighs less than any edit
		}
		return len(tree) + 1
	}
	var distance, least, applied int // relative to the unpatched state
	for i, step := range steps {
		for _, change := range step {
			distance += differs(change.Name, change.New) - differs(change.Name, change.Old)
		}
		if distance < least {
			least, applied = distance, i+1
		}
	}
	state := map[string]fingerprint{}
	maps.Copy(state, orig)
	for _, change := range slices.Concat(steps[:applied]...) {
		state[change.Name] = blobFingerprint(change.New)
	}
	return state
}

// listed names the first few files, one a line if there are several.
func listed(names []string) string {
	const shown = 20
	if len(names) == 1 {
		return names[0]
	}
	text := fmt.Sprintf("%d files\n  %s", len(names), strings.Join(names[:min(len(names), shown)], "\n  "))
	if len(names) > shown {
		text += "\n  ..."
	}
	return text
}
