package backend

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// What the edits of a shell are saved as.
const (
	upstreamPatch  = "upstream.patch"
	debianPatch    = "debian.patch"
	generatedPatch = "generated.patch" // text files that are not the source's, and that a build seems to have made
	wholeFiles     = "files"           // a directory for what a patch cannot hold
)

// stamps tells, by name, whether a tree's files have been touched. Only their content says whether they differ.
type stamps map[string]string

const directoryStamp = "directory"

func readStamps(tree string) (stamps, error) {
	isClosed := func(e files.Entry) bool { return e.IsDir() && syscall.Access(filepath.Join(tree, e.Path), 0o5) != nil }
	entries, err := files.List(tree, func(e files.Entry) bool { return e.Path == ".pc" || isClosed(e) })
	found := stamps{}
	for _, entry := range entries {
		found[entry.Path] = directoryStamp
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			found[entry.Path] = fmt.Sprint(info.Size(), info.Sys().(*syscall.Stat_t).Ctim)
		}
	}
	return found, err
}

// watch records the tree's state before its first shell, and keeps it from being trimmed until saveEdits has run.
func (w *workplace) watch() error {
	if !files.Exists(w.path(stampsName)) {
		before, err := readStamps(filepath.Join(w.path(buildName), w.tree))
		if err != nil {
			return err
		}
		var stored bytes.Buffer
		if err := gob.NewEncoder(&stored).Encode(before); err != nil {
			return err
		}
		if err := renameio.WriteFile(w.path(stampsName), stored.Bytes(), 0o644, renameio.WithTempDir(w.dir)); err != nil {
			return err
		}
	}
	return renameio.WriteFile(w.path(cache.PinName), []byte(w.tree), 0o644, renameio.WithTempDir(w.dir))
}

// saveEdits puts what all shells so far have changed into a rescue directory, and says so.
func (j *Job) saveEdits(w *workplace) error {
	saved, err := w.edits()
	if err == nil && len(saved) > 0 {
		var dir string
		dir, err = stage.RescueFiles(j.Source.Source+"-shell", saved)
		if err == nil {
			j.note(describeEdits(dir, saved))
			j.Workspace.Logf("what was changed in the shell is saved in %s", dir) // an interrupted run has no result
		}
	}
	if err != nil {
		return fmt.Errorf("the changes made in a shell could not be saved: %w\n"+
			"  they are in %s; once you have them, remove %s", err, w.path(buildName), w.path(cache.PinName))
	}
	return os.Remove(w.path(cache.PinName))
}

func describeEdits(dir string, saved map[string]files.Blob) finding.Finding {
	var uses []string
	if saved[upstreamPatch].Data != nil {
		uses = append(uses, "to add upstream's changed files to the series: gpudeb import "+path.Join(dir, upstreamPatch))
	}
	if saved[debianPatch].Data != nil {
		uses = append(uses, "to apply the changes to debian/ to your tree: patch -p1 <"+path.Join(dir, debianPatch))
	}
	if saved[generatedPatch].Data != nil {
		uses = append(uses, generatedPatch+" has the changes to files that seem to be made by the build")
	}
	if len(saved) > len(uses) {
		uses = append(uses, wholeFiles+"/ has the changed files that a patch cannot hold")
	}
	return finding.Warnf("shell-edits-saved", "what was changed in the shell is saved in %s", dir).
		Remedyf("%s", strings.Join(uses, "\n"))
}

// edits returns the patches and files that hold the tree's changes since watch.
func (w *workplace) edits() (map[string]files.Blob, error) {
	tree, treeErr := os.ReadFile(w.path(cache.PinName))
	stored, stampsErr := os.ReadFile(w.path(stampsName))
	var before stamps
	if err := errors.Join(treeErr, stampsErr, gob.NewDecoder(bytes.NewReader(stored)).Decode(&before)); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(w.path(buildName))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	after, err := readStamps(filepath.Join(root.Name(), string(tree)))
	if err != nil {
		return nil, err
	}
	original, err := readStamps(filepath.Join(root.Name(), originalName))
	if err != nil {
		return nil, err
	}
	saved, everything := map[string]files.Blob{}, maps.Clone(before)
	maps.Copy(everything, after)
	for _, name := range slices.Sorted(maps.Keys(everything)) {
		if before[name] == after[name] {
			continue
		}
		generated := original[name] == "" && isGenerated(name, before, original)
		old, oldErr := readFile(root, originalName, name, original)
		now, nowErr := readFile(root, string(tree), name, after)
		if err := errors.Join(oldErr, nowErr); err != nil && !generated {
			return nil, err
		}
		addEdit(saved, name, old, now, generated)
	}
	return saved, nil
}

func readFile(root *os.Root, tree, name string, listed stamps) (*patches.Blob, error) {
	if listed[name] == "" || listed[name] == directoryStamp {
		return nil, nil
	}
	blob, err := files.ReadBlob(root, path.Join(tree, name))
	return (*patches.Blob)(blob), err
}

// products matches what the usual build systems and editors leave in a tree.
var products = memo.Regexp(`^(obj-[^/]*|_?build[^/]*|\.pybuild)/|\.egg-info/|` +
	`(^|/)(CMakeFiles|\.deps|\.libs|__pycache__|autom4te\.cache)/|` +
	`(\.(o|d|lo|la|log|substvars|debhelper|swp)|~|-stamp)$|^debian/files$`)

// isGenerated guesses whether a build made a file that the source lacks. A wrong guess only puts it in another patch.
func isGenerated(name string, before, original stamps) bool {
	for dir := name; dir != "."; dir = path.Dir(dir) {
		isStaging := dir != name && path.Dir(dir) == "debian" &&
			!slices.Contains([]string{"patches", "source", "tests", "upstream"}, path.Base(dir))
		if original[dir] == "" && (before[dir] != "" || isStaging) {
			return true
		}
	}
	return products().MatchString(name)
}

func addEdit(saved map[string]files.Blob, name string, old, now *patches.Blob, generated bool) {
	isText := func(blob *patches.Blob) bool {
		return blob == nil || blob.Mode.IsRegular() && len(blob.Data) > 0 && !patches.IsBinary(blob.Data)
	}
	isCompiled := bytes.HasPrefix(now.Content(), []byte("\x7fELF")) || bytes.HasPrefix(now.Content(), []byte("!<arch>"))
	patch := upstreamPatch
	switch {
	case old.Equal(now), !isText(now) && (generated || old == nil && isCompiled):
		return
	case now == nil && !isText(old):
		patch = path.Join(wholeFiles, "deleted")
		saved[patch] = files.Blob{Data: append(saved[patch].Data, name+"\n"...), Mode: 0o644}
		return
	case !isText(old) || !isText(now):
		saved[path.Join(wholeFiles, "changed", name)] = files.Blob(*now)
		return
	case generated:
		patch = generatedPatch
	case strings.HasPrefix(name, "debian/"):
		patch = debianPatch
	}
	from, to := "a/"+name, "b/"+name
	text := saved[patch].Data
	text = append(text, patches.GitHead(from, to, old, now)...)
	if old == nil {
		from = os.DevNull
	} else if now == nil {
		to = os.DevNull
	}
	if hunks := patches.Diff(old.Content(), now.Content(), patches.DiffOptions{Context: 3}); hunks != nil {
		text = fmt.Appendf(text, "--- %s\n+++ %s\n%s", patches.QuoteName(from), patches.QuoteName(to), hunks)
	}
	saved[patch] = files.Blob{Data: text, Mode: 0o644}
}
