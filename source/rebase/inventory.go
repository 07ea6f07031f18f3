package rebase

import (
	"bytes"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/carry"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/checkout"
)

const (
	inventoryFile = stateDir + "/inventory"
	studyFile     = stateDir + "/study"
	publishedFile = stateDir + "/published" // the sums of the old release
	beforeDir     = stateDir + "/before"
)

// inventory tells a person's files and edits from upstream's files and from the rebase's own work, by content alone.
// Whatever it cannot vouch for is taken to be a person's, so a rebase that has lost it only rescues more.
type inventory struct {
	// Own lists the person's files and directories that the old tree has handed over to the new one.
	Own    []string
	Sorted bool // that has been done
	// Found has each file that the rebase has changed as it was before that, and Made as the rebase last left it.
	// The sum of an absent file is "".
	Found, Made sums
	// Edited says that the rebase has since built on a person's changes, so that Made is not its work alone.
	Edited bool
	// Before names, in git, each upstream file that a patch has touched, and says if it existed. beforeDir has copies.
	Before map[string]bool
}

// study is what a rebase has found out about the series and the releases. One that has lost it searches again.
type study struct {
	Replayed  *replayed
	Sightings carry.Sightings
	Leads     *leads
}

// extent differs once a study has learnt more.
func (s study) extent() [4]any {
	return [4]any{s.Replayed, s.Leads, s.Sightings.SearchedNew, s.Sightings.SearchedOldNames}
}

// remember keeps an upstream file as it is before the first patch touches it.
func (v *inventory) remember(t *stage.Tree, name string, tree patches.Tree) error {
	if _, known := v.Before[name]; known || source.InDebian(name) {
		return nil
	}
	blob, err := tree.Read(name)
	if err != nil {
		return err
	}
	if v.Before == nil {
		v.Before = map[string]bool{}
	}
	v.Before[name] = blob != nil && !blob.Mode.IsDir()
	if !v.Before[name] {
		return nil
	}
	return put(t, beforeDir+"/"+plaintext.Digest(name), blob)
}

// before returns the files that were remembered.
func (v *inventory) before(t *stage.Tree) (patches.MapTree, error) {
	tree := patches.MapTree{}
	for name, existed := range v.Before {
		file, err := t.Read(beforeDir + "/" + plaintext.Digest(name))
		switch {
		case err != nil:
			return nil, err
		case file != nil:
			tree[name] = &patches.Blob{Data: file.Data, Mode: file.Mode}
		case !existed:
			tree[name] = nil
		}
	}
	return tree, nil
}

// touchedFiles lists the files of the applied patches.
func touchedFiles(s *quilt.Stack) (all []string, err error) {
	for _, patch := range s.Applied() {
		names, err := s.Files(patch)
		if err != nil {
			return all, err
		}
		all = append(all, names...)
	}
	return all, nil
}

func (n *session) rememberTouched() error {
	if !checkout.Within(n.home) {
		return nil
	}
	names, err := touchedFiles(n.stack)
	for _, name := range names {
		err = errors.Join(err, n.inventory.remember(stage.Of(n.stack), name, n.stack.At(0)))
	}
	return err
}

// noteWork records the changes that are about to be committed as the rebase's own.
func (v *inventory) noteWork(t *stage.Tree) {
	for _, name := range t.Pending() {
		if first, _, _ := strings.Cut(name, "/"); first != "debian" && slices.Contains(notUpstream, first) {
			continue
		}
		found, _ := sumOfFile(filepath.Join(t.Dir(), name))
		v.noteFound(name, found)
		switch file, err := t.Read(name); {
		case err != nil:
			v.Edited = true
		case file == nil:
			v.Made[name] = ""
		default:
			v.Made[name] = sumOfBlob(&patches.Blob{Data: file.Data, Mode: file.Mode})
		}
	}
}

// noteFound records the sum of a file that the rebase builds on, and reports whether the rebase had left it so.
func (v *inventory) noteFound(name, sum string) bool {
	if v.Found == nil {
		v.Found, v.Made = sums{}, sums{}
	}
	made, known := v.Made[name]
	if !known {
		v.Found[name] = sum
	}
	v.Made[name], v.Edited = sum, v.Edited || known && made != sum
	return known && made == sum
}

// load reads what store wrote. A file that is missing or damaged gives the zero value.
func load[T any](root, name string) (value T) {
	data, err := os.ReadFile(filepath.Join(root, name))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&value) != nil {
		return *new(T)
	}
	return value
}

func store(t *stage.Tree, name string, value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return t.Write(name, stage.File{Data: data.Bytes()})
}

// commit stores the inventory, together with the tree's other pending changes.
func (v *inventory) commit(t *stage.Tree) error {
	if err := store(t, inventoryFile, v); err != nil {
		return err
	}
	return t.Commit()
}

func isPackaging(name string) bool {
	return source.InDebian(name) || strings.HasPrefix(name+"/", ".pc/")
}
