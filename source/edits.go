package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/patches"
)

// content is the files of a directory outside debian/.
type content struct {
	names     []string
	emptyDirs []string
	sums      map[string]fingerprint
	digest    string
}

// readContent takes the fingerprints of upstream's files in the package's directory.
func (p *Package) readContent(ctx context.Context) (*content, error) {
	return once(p, "content", func() (*content, error) {
		names, emptyDirs, err := p.listFiles(".", p.isNotUpstream)
		if err != nil {
			return nil, err
		}
		sums, lines := make([]fingerprint, len(names)), make([]string, len(names))
		err = parallel.Times(len(names), func(i int) error {
			sum, mode, err := fingerprintFile(filepath.Join(p.root, names[i]))
			sums[i], lines[i] = sum, fmt.Sprintf("%q %o %x\n", names[i], mode, sum)
			return errors.Join(err, ctx.Err())
		})
		c := &content{names: names, emptyDirs: emptyDirs, sums: map[string]fingerprint{}}
		for i, name := range names {
			c.sums[name] = sums[i]
		}
		c.digest = digest(strings.Join(lines, "") + strings.Join(emptyDirs, "\x00"))
		return c, err
	})
}

func (p *Package) isNotUpstream(name string, isDir bool) bool {
	if p.Format == FormatQuilt {
		return InDebian(name) || p.files[name] != nil || p.rules.ignoresEdits(name, isDir)
	}
	return InDebian(name) || p.rules.leavesOut(name, isDir)
}

func fingerprintFile(name string) (fingerprint, fs.FileMode, error) {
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
	sum, err := fingerprintOf(f)
	return sum, mode, err
}

// difference is how a tree departs from upstream and the patches. dpkg-source passes over deleted files and new empty
// ones: clean targets delete generated files, and builds leave stamps.
type difference struct{ edited, deleted, empty []string }

// compareTree compares the tree with the state that it is nearest to, as it may have any number of patches applied.
func (p *Package) compareTree(ctx context.Context, u *upstream, series *patched) (d difference, err error) {
	tree, err := p.readContent(ctx)
	if err != nil || len(tree.names) == 0 {
		return d, err
	}
	expected := nearestState(tree.sums, u.Sums, series.steps)
	for _, name := range tree.names {
		if sum, known := expected[name]; sum != tree.sums[name] {
			d.edited = append(d.edited, name)
		} else if !known {
			d.empty = append(d.empty, name)
		}
	}
	for name, sum := range expected {
		if _, present := tree.sums[name]; !present && sum != (fingerprint{}) && !p.isIgnoredPath(name, false) {
			d.deleted = append(d.deleted, name)
		}
	}
	slices.Sort(d.deleted)
	if p.rules.switches["include-removal"] {
		d.edited, d.deleted = append(d.edited, d.deleted...), nil
	}
	return d, nil
}

func (p *Package) isIgnoredPath(name string, isDir bool) bool {
	return name != "." && (p.gitIgnores[name] || p.isNotUpstream(name, isDir) || p.isIgnoredPath(path.Dir(name), true))
}

func (d difference) warnings() (warnings finding.List) {
	if len(d.deleted) > 0 {
		const message = "the source package keeps what the tree lacks: %s"
		warnings = append(warnings, finding.Warnf("deletion-ignored", message, listed(d.deleted)).
			Remedyf("to delete a file, record that in a patch"))
	}
	if len(d.empty) > 0 {
		const message = "a patch cannot add an empty file, so the source package lacks %s"
		warnings = append(warnings, finding.Warnf("empty-file-ignored", message, listed(d.empty)).
			Remedyf("if it is needed, make it in debian/rules"))
	}
	return warnings
}

// nearestState returns orig after as many steps as make it differ from tree in the fewest files.
// quilt.CountApplied cannot serve here: it undoes the patches, which an edit within a hunk prevents.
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
