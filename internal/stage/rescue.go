package stage

// A rescue takes two steps. The commit moves the files to RescueTransit, together with all its other changes.
// From there they go to the user's state directory, which may be on another disk. If that step fails or is
// killed, they stay where they are, and the next command takes it again.

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
)

// RescueTransit is the directory, at the root, through which rescued files leave the tree.
const RescueTransit = ".gpudeb-rescued"

// Rescue is one new directory for files that would otherwise be lost. It is made by the next commit, if it is used.
type Rescue struct {
	// Dir is where the files will be, for messages.
	Dir string

	tree    *Tree
	transit string
}

// rescueHome is $XDG_STATE_HOME/gpudeb/rescued. For a user who has no home, it is the tree's RescueTransit.
func (t *Tree) rescueHome() string {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "gpudeb/rescued")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local/state/gpudeb/rescued")
	}
	return filepath.Join(t.dir, RescueTransit)
}

// NewRescue names a directory after the tree and the time.
func (t *Tree) NewRescue() *Rescue {
	root, _ := filepath.Abs(t.dir)
	name := rescueName(filepath.Base(root))
	return &Rescue{Dir: filepath.Join(t.rescueHome(), name), tree: t, transit: RescueTransit + "/" + name}
}

// RescueFiles keeps files that are in no tree in a new rescue directory, whose name begins with label.
func RescueFiles(label string, blobs map[string]files.Blob) (dir string, err error) {
	dir, err = filepath.Abs((&Tree{dir: "."}).rescueHome())
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, rescueName(label))
	for _, name := range slices.Sorted(maps.Keys(blobs)) {
		path := filepath.Join(dir, filepath.Clean("/"+name))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return "", err
		}
		// A link is kept as a file that holds its target.
		err := renameio.WriteFile(path, blobs[name].Data, blobs[name].Mode.Perm()|0o600, renameio.WithTempDir(dir))
		if err != nil {
			return "", err
		}
	}
	return dir, nil
}

func rescueName(label string) string {
	when, unique := time.Now().Format("20060102-150405"), strings.ToLower(rand.Text()[:8])
	return fmt.Sprintf("%.40s-%s-%s", strings.TrimLeft(label, "./"), when, unique)
}

// Move takes a file, link or directory of any size out of the tree, and keeps it under the name as.
// Until the commit, nothing below a directory's old name can be reached.
func (r *Rescue) Move(name, as string) error {
	source, err := r.tree.resolve(name, false)
	if err != nil {
		return err
	}
	if source.dirty && !source.now.isWhole() {
		return r.tree.Move(name, r.unused(as))
	}
	return r.tree.MoveWhole(name, r.unused(as))
}

// Write keeps text that is in no file under the name as.
func (r *Rescue) Write(as string, data []byte) error {
	return r.tree.Write(r.unused(as), File{Data: data, Sync: true})
}

// unused adds tildes to a name that this rescue already has.
func (r *Rescue) unused(as string) string {
	for name := filepath.Join(r.transit, filepath.Clean("/"+as)); ; name += "~" {
		if file, _ := r.tree.Stat(name); file == nil {
			return name
		}
	}
}

// deliverRescues empties RescueTransit, and returns where its contents went.
func (t *Tree) deliverRescues() (delivered []string) {
	transit, home := filepath.Join(t.dir, RescueTransit), t.rescueHome()
	if info, err := os.Lstat(transit); err != nil || !info.IsDir() || transit == home {
		return nil
	}
	waiting, _ := os.ReadDir(transit)
	for _, entry := range waiting {
		from, to := filepath.Join(transit, entry.Name()), filepath.Join(home, entry.Name())
		for files.Exists(to) {
			to += "~"
		}
		err := t.do(func() error { return os.MkdirAll(home, 0o700) })
		if err == nil {
			err = moveVia(to+".partial", from, to)
		}
		if err != nil {
			note := finding.Warnf("rescue-delayed", "The kept files are still in %s: %v", from, err)
			t.notes = append(t.notes, note.Remedyf("make room in %s, or set XDG_STATE_HOME", home))
			continue
		}
		delivered = append(delivered, to)
	}
	_ = os.Remove(transit) // only if it is empty
	return delivered
}
