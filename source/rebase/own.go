package rebase

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/stage"
)

// This file tells a person's own files from those of a release, when one release replaces another in the tree.

// bystanders returns a filter for what lies in the tree but belongs to neither the release nor the packaging.
func (n *session) bystanders() func(files.Entry) bool {
	names := map[string]bool{}
	for _, name := range slices.Concat(notUpstream, n.state.Stay, n.inventory.Own) {
		names[name] = name != "debian"
	}
	return func(e files.Entry) bool { return names[e.Path] }
}

// readOldRelease describes the old release from its orig tarballs or, failing those, from what git tracks.
// If neither is at hand, it leaves n.published nil.
func (n *session) readOldRelease(ctx context.Context) {
	if origs := n.oldOrigs(); n.published == nil && origs[""] != "" {
		n.published, _ = sumTarballs(ctx, origs)
	}
	if n.published == nil && n.checkout != nil {
		if head, _ := n.listing(ctx, "HEAD")(); tracksUpstream(head) {
			n.published = head
		}
	}
}

// sortOut moves what is in neither release from the old tree to its place in the new one.
func (n *session) sortOut(ctx context.Context) error {
	v, t := &n.inventory, stage.Of(n.stack)
	if v.Sorted {
		return nil
	}
	n.readOldRelease(ctx)
	if n.published != nil {
		if err := store(t, publishedFile, n.published); err != nil {
			return err
		}
		known := maps.Clone(n.published)
		for name := range n.old.pristine {
			known.add(name, "patched")
		}
		own, err := n.onlyInOldTree(known)
		if err != nil {
			return err
		}
		for _, name := range own {
			if err := t.MoveWhole(oldDir+"/"+name, name); err != nil {
				return err
			}
		}
		v.Own = own
	}
	v.Sorted = true
	return v.commit(t)
}

// onlyInOldTree lists what the old tree has in places where the new one has room, apart from the known names.
// A directory in the list stands for all that it holds.
func (n *session) onlyInOldTree(known sums) (names []string, err error) {
	_, err = files.List(n.oldTree, func(e files.Entry) bool {
		info, err := os.Lstat(filepath.Join(n.root, e.Path))
		free := errors.Is(err, fs.ErrNotExist)
		switch {
		case isNotUpstream(e):
			return true
		case free && known[e.Path] == "":
			names = append(names, e.Path)
			return true
		}
		return !free && (err != nil || !info.IsDir())
	})
	return names, err
}

// retireOldTree rescues the old packaging and whatever else of the old tree is not as upstream published it.
func (n *session) retireOldTree() (dir string, err error) {
	rescue := stage.Of(n.stack).NewRescue()
	if n.published == nil {
		gone, err := n.onlyInOldTree(nil)
		if len(gone) > 0 {
			note := finding.Warnf("files-not-carried", "the new release lacks %s", plaintext.Few(gone))
			n.notes = append(n.notes, note.Remedyf("without the old orig tarball beside the tree, nothing tells your "+
				"files from upstream's; take any of yours from %s", rescue.Dir))
		}
		return rescue.Dir, errors.Join(err, rescue.Move(oldDir, "."))
	}
	left, err := sumTree(n.oldTree, isNotUpstream)
	if err != nil {
		return "", err
	}
	edited := n.editsIn(left)
	if len(edited) > 0 {
		n.notes = append(n.notes, finding.Warnf(finding.TagEditsKept,
			"the new release replaces what you had changed, in no patch, in %s; yours is kept in %s",
			plaintext.Few(edited), rescue.Dir))
	}
	if len(n.inventory.Own) > 0 {
		n.notes = append(n.notes, finding.Infof("files-left", "not upstream's, and so left in the tree: %s",
			plaintext.Few(n.inventory.Own)))
	}
	entries, err := os.ReadDir(n.oldTree)
	for _, entry := range entries {
		if isNotUpstream(files.Entry{Path: entry.Name()}) {
			edited = append(edited, entry.Name())
		}
	}
	return rescue.Dir, errors.Join(err, moveAll(rescue, oldDir, edited))
}

// editsIn lists what the old tree has that is neither the old release's nor the work of its series.
func (n *session) editsIn(oldTree sums) []string {
	known := maps.Clone(n.published)
	for name, blob := range n.old.pristine {
		if blob == nil || sumOfBlob(blob) == known[name] {
			known.add(name, oldTree[name])
		}
	}
	return oldTree.beyond(known)
}

// moveAll rescues files and directories from the directory dir of the tree.
func moveAll(rescue *stage.Rescue, dir string, names []string) error {
	for _, name := range names {
		if err := rescue.Move(path.Join(dir, name), name); err != nil {
			return err
		}
	}
	return nil
}
