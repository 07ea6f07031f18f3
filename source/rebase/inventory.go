package rebase

import (
	"bytes"
	"context"
	"encoding/gob"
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
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/source"
)

const inventoryFile = stateDir + "/inventory"

// inventory tells a person's files and edits from upstream's files and from the rebase's own work, by content alone.
// Whatever it cannot vouch for is taken to be a person's, so a rebase that has lost it only rescues more.
type inventory struct {
	// Old is the old release as upstream published it, or nil if that is not at hand.
	Old sums
	// Own lists the person's files and directories that the old tree has handed over to the new one.
	Own    []string
	Sorted bool // that has been done
	// Made is the tree at the last stop before a person changed anything.
	Made sums
	// Seen is the tree at the last stop.
	Seen sums
}

func readInventory(root string) inventory {
	var v inventory
	data, err := os.ReadFile(filepath.Join(root, inventoryFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&v) != nil {
		return inventory{}
	}
	return v
}

// commit stores the inventory, together with the tree's other pending changes.
func (v *inventory) commit(t *stage.Tree) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(v); err != nil {
		return err
	}
	if err := t.Write(inventoryFile, stage.File{Data: data.Bytes()}); err != nil {
		return err
	}
	return t.Commit()
}

// bystanders returns a filter for what lies in the tree but belongs to neither the release nor the packaging.
func (n *session) bystanders() func(files.Entry) bool {
	names := map[string]bool{}
	for _, name := range slices.Concat(notUpstream, n.state.Stay, n.inventory.Own) {
		names[name] = name != "debian"
	}
	return func(e files.Entry) bool { return names[e.Path] }
}

// lookAround describes the tree as a person has left it, and makes sure that there is something to compare that with.
func (n *session) lookAround(ctx context.Context) (err error) {
	n.found, err = sumTree(n.root, n.bystanders())
	if err != nil || n.inventory.Made != nil {
		return err
	}
	// No stop was recorded. What equals the new release or the old packaging is still nobody's work.
	made, err := sumTree(n.oldTree, func(e files.Entry) bool { return !source.InDebian(e.Path) })
	if err != nil {
		return err
	}
	var release sums
	if files.IsDir(n.state.Upstream) {
		release, _ = sumTree(n.state.Upstream, isNotUpstream)
	} else {
		release, _ = sumTarballs(ctx, n.newTarballs())
	}
	maps.DeleteFunc(release, func(name, _ string) bool { return source.InDebian(name) })
	maps.Copy(made, release)
	n.inventory.Made = made
	return ctx.Err()
}

// takeStock records the tree as the rebase leaves it to a person.
func (n *session) takeStock() (err error) {
	v := &n.inventory
	if v.Seen, err = sumTree(n.root, n.bystanders()); err != nil {
		return err
	}
	if len(n.found.beyond(v.Made)) == 0 {
		v.Made = v.Seen
	}
	return v.commit(stage.Of(n.stack))
}

// readOldRelease describes the old release from its orig tarballs, if they are at hand and sound.
func (n *session) readOldRelease(ctx context.Context) {
	if origs := n.oldOrigs(); n.inventory.Old == nil && origs[""] != "" {
		n.inventory.Old, _ = sumTarballs(ctx, origs)
	}
}

// sortOut moves what is in neither release from the old tree to its place in the new one.
func (n *session) sortOut(ctx context.Context) error {
	v, t := &n.inventory, stage.Of(n.stack)
	if v.Sorted {
		return nil
	}
	n.readOldRelease(ctx)
	if v.Old != nil {
		known := maps.Clone(v.Old)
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
	if n.inventory.Old == nil {
		gone, err := n.onlyInOldTree(nil)
		if len(gone) > 0 {
			note := finding.Warnf("files-not-carried", "the new release lacks %s", someOf(gone))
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
			someOf(edited), rescue.Dir))
	}
	if len(n.inventory.Own) > 0 {
		n.notes = append(n.notes, finding.Infof("files-left", "not upstream's, and so left in the tree: %s",
			someOf(n.inventory.Own)))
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
	known := maps.Clone(n.inventory.Old)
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

// someOf lists the first few names for a message.
func someOf(names []string) string {
	const shown = 8
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
