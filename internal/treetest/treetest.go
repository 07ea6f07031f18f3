// Package treetest makes and reads small directory trees for tests.
package treetest

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
	files := Files{}
	Must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		name, _ := filepath.Rel(dir, path)
		delete(files, filepath.Dir(name))
		for _, skipped := range skip {
			if name == skipped && d.IsDir() {
				return fs.SkipDir
			} else if name == skipped {
				return nil
			}
		}
		files[name], err = describe(path)
		return err
	}))
	return files
}

func describe(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil || info.IsDir():
		return EmptyDir, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return Link + target, err
	}
	data, err := os.ReadFile(path)
	if info.Mode()&0o100 != 0 {
		return Executable + string(data), err
	}
	return string(data), err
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
