// Package treetest makes and reads small directory trees for tests.
package treetest

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/files"
)

// Files describes a tree by name. A value is a file's contents, or starts with one of the prefixes below.
// Only empty directories are listed.
type Files map[string]string

// The prefixes of what is not a plain file.
const (
	Link       = "(link) "
	Executable = "(executable) "
	EmptyDir   = "(directory)"
)

// New writes files into a new temporary directory.
func New(t testing.TB, files Files) string {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, files)
	return dir
}

// Write adds files to dir.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, Link); ok {
			Must(t, os.Symlink(target, path))
		} else if script, ok := strings.CutPrefix(text, Executable); ok {
			Must(t, os.WriteFile(path, []byte(script), 0o755))
		} else if text == EmptyDir {
			Must(t, os.MkdirAll(path, 0o755))
		} else {
			Must(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
}

// Read describes dir, leaving out the names in skip and all below them.
func Read(t testing.TB, dir string, skip ...string) Files {
	t.Helper()
	found := Files{}
	_, err := files.List(dir, func(entry files.Entry) bool {
		delete(found, filepath.Dir(entry.Path))
		if slices.Contains(skip, entry.Path) {
			return true
		}
		blob, err := files.ReadBlob(files.Disk, filepath.Join(dir, entry.Path))
		Must(t, err)
		found[entry.Path] = describe(blob)
		return false
	})
	Must(t, err)
	return found
}

func describe(blob *files.Blob) string {
	switch {
	case blob.Mode.IsDir():
		return EmptyDir
	case blob.Mode&fs.ModeSymlink != 0:
		return Link + string(blob.Data)
	case blob.Mode&0o100 != 0:
		return Executable + string(blob.Data)
	}
	return string(blob.Data)
}

// Equal fails the test, naming each difference, unless got is want.
func Equal(t testing.TB, got, want Files) {
	t.Helper()
	for name, text := range got {
		if wanted, ok := want[name]; !ok {
			t.Errorf("%s should not exist, but is %q", name, text)
		} else if wanted != text {
			t.Errorf("%s is %q, want %q", name, text, wanted)
		}
	}
	for name := range want {
		if _, ok := got[name]; !ok {
			t.Errorf("%s is missing", name)
		}
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Main runs a package's tests with a state directory of their own, so that nothing is rescued into the real home.
func Main(m *testing.M) {
	state, err := os.MkdirTemp("", "state")
	if err == nil {
		err = os.Setenv("XDG_STATE_HOME", state)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(state)
	m.Run()
}

// Rescued gives the test a new state directory, and returns a function that describes what has been rescued into it.
// Each file has its name within its rescue's directory.
func Rescued(t *testing.T) func() Files {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	return func() Files {
		t.Helper()
		all := Files{}
		dirs, _ := filepath.Glob(state + "/gpudeb/rescued/*")
		for _, dir := range dirs {
			maps.Copy(all, Read(t, dir))
		}
		return all
	}
}
