package rebase

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/carry"
	"github.com/gpudeb/gpudeb/quilt"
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
	// Before has, in a git checkout, each upstream file as it was before a patch touched it. Absent ones have no mode.
	Before map[string]patches.Blob
	// Sightings spares each step after the first a search of both whole releases.
	Sightings carry.Sightings
}

func (v *inventory) remember(name string, blob *patches.Blob) {
	if v.Before == nil {
		v.Before = map[string]patches.Blob{}
	}
	if _, known := v.Before[name]; !known && !source.InDebian(name) {
		v.Before[name] = *cmp.Or(blob, &patches.Blob{})
	}
}

func (v *inventory) before(name string) *patches.Blob {
	if blob := v.Before[name]; blob.Mode != 0 || len(blob.Data) > 0 {
		return &blob
	}
	return nil
}

// unapplied returns the files that the applied patches touch, as they are without those.
func unapplied(s *quilt.Stack) (patches.MapTree, error) {
	tree := patches.MapTree{}
	for _, patch := range s.Applied() {
		names, err := s.Files(patch)
		for i := 0; err == nil && i < len(names); i++ {
			tree[names[i]], err = s.At(0).Read(names[i])
		}
		if err != nil {
			return tree, err
		}
	}
	return tree, nil
}

func (n *session) rememberTouched(s *quilt.Stack) error {
	if n.checkout == nil {
		return nil
	}
	tree, err := unapplied(s)
	for name, blob := range tree {
		n.inventory.remember(name, blob)
	}
	return err
}

func readInventory(root string) inventory {
	var v inventory
	data, err := os.ReadFile(filepath.Join(root, inventoryFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&v) != nil {
		return inventory{}
	}
	return v
}

func (v *inventory) write(t *stage.Tree) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(v); err != nil {
		return err
	}
	return t.Write(inventoryFile, stage.File{Data: data.Bytes()})
}

// commit stores the inventory, together with the tree's other pending changes.
func (v *inventory) commit(t *stage.Tree) error {
	if err := v.write(t); err != nil {
		return err
	}
	return t.Commit()
}

func isPackaging(name string) bool {
	return source.InDebian(name) || strings.HasPrefix(name+"/", ".pc/")
}

// describeTree describes the tree as it is. Of a merged release it leaves out the files that are as git has them.
func (n *session) describeTree(ctx context.Context) (sums, error) {
	if n.state.Merged == nil {
		return sumTree(n.root, n.bystanders())
	}
	tree, err := sumTree(n.root, func(e files.Entry) bool { return !isPackaging(e.Path) })
	if err != nil {
		return nil, err
	}
	changed, err := n.checkout.Changed(ctx)
	for _, name := range slices.AppendSeq(changed, maps.Keys(n.inventory.Before)) {
		if file := filepath.Join(n.root, name); files.Exists(file) {
			tree[name], _ = sumOfFile(file)
		}
	}
	return tree, err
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
	n.found, err = n.describeTree(ctx)
	if err != nil || n.inventory.Made != nil {
		return err
	}
	// No stop was recorded. What equals the new release or the old packaging is still nobody's work.
	made, err := sumTree(n.oldTree, func(e files.Entry) bool { return !source.InDebian(e.Path) })
	if err != nil {
		return err
	}
	if n.state.Merged == nil {
		release, _ := n.sumNewRelease(ctx)
		maps.Copy(made, release)
	}
	n.inventory.Made = made
	return ctx.Err()
}

// takeStock records the tree as the rebase leaves it to a person.
func (n *session) takeStock(ctx context.Context) (err error) {
	v := &n.inventory
	v.Seen, err = n.describeTree(ctx)
	if err != nil {
		return err
	}
	if len(n.found.beyond(v.Made)) == 0 {
		v.Made = v.Seen
	}
	return v.commit(stage.Of(n.stack))
}

// readOldRelease describes the old release from its orig tarballs or, failing those, from what git tracks.
func (n *session) readOldRelease(ctx context.Context) {
	v := &n.inventory
	if origs := n.oldOrigs(); v.Old == nil && origs[""] != "" {
		v.Old, _ = sumTarballs(ctx, origs)
	}
	if v.Old == nil && n.checkout != nil {
		if head, _ := n.listing(ctx, "HEAD"); tracksUpstream(head) {
			v.Old = head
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
