package quilt

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/patches"
	"pgregory.net/rapid"
)

var must = treetest.Must

// session runs work on the stack in dir, and commits.
func session(dir string, options Options, work func(*Stack) error) error {
	s, err := Open(context.Background(), dir, options)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := work(s); err != nil {
		return err
	}
	return s.Commit()
}

func pushAll(s *Stack) error { return s.PushMany(Run{Count: len(s.Unapplied())}, PushOptions{}, nil) }

func popAll(s *Stack) error { return s.PopMany(Run{Count: len(s.Applied())}, PopOptions{}, nil) }

func refreshTop(s *Stack) error {
	_, err := s.Refresh(s.Top(), RefreshOptions{Format: DebianFormat()})
	return err
}

var sample = treetest.Files{
	"f": "0\n", "d/gone": "x\n", "other": "o\n", "patches/series": "one\nsub/two\n",
	"patches/one":     "Description: one\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-0\n+1\n--- a/d/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n",
	"patches/sub/two": "Description: two\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-1\n+2\n--- /dev/null\n+++ b/e/new\n@@ -0,0 +1 @@\n+n\n",
}

func TestEveryOperationIsAllOrNothingAtEveryStep(t *testing.T) {
	nothing := func(*Stack) error { return nil }
	edit := func(s *Stack) error {
		return errors.Join(pushAll(s), s.Write("f", &patches.Blob{Data: []byte("edited\n")}))
	}
	for name, steps := range map[string][2]func(*Stack) error{
		"push":    {nothing, pushAll},
		"pop":     {pushAll, popAll},
		"refresh": {edit, refreshTop},
		"add":     {pushAll, func(s *Stack) error { return s.Add(s.Top(), "other") }},
		"rename":  {pushAll, func(s *Stack) error { return s.Rename("one", "first") }},
		"pop -f":  {edit, func(s *Stack) error { _, err := s.Pop(PopOptions{Force: true}); return err }},
	} {
		t.Run(name, func(t *testing.T) {
			prepared := func() string {
				dir := treetest.New(t, sample)
				must(t, session(dir, Options{}, steps[0]))
				return dir
			}
			dir := prepared()
			before := treetest.Read(t, dir)
			must(t, session(dir, Options{}, steps[1]))
			after := treetest.Read(t, dir)
			for _, killed := range []bool{true, false} {
				var passed atomic.Int64
				for at := int64(1); at <= max(1, passed.Load()+1) && !t.Failed(); at++ {
					dir := prepared()
					passed.Store(0)
					err := session(dir, Options{Fault: func() error {
						if n := passed.Add(1); n == at || killed && n > at {
							return syscall.ENOSPC
						}
						return nil
					}}, steps[1])
					must(t, session(dir, Options{}, nothing))
					if err != nil {
						treetest.Equal(t, treetest.Read(t, dir), before)
						must(t, session(dir, Options{}, steps[1]))
					}
					treetest.Equal(t, treetest.Read(t, dir), after)
				}
			}
		})
	}
}

func TestASessionThatEndsWhereItBeganChangesNothing(t *testing.T) {
	dir := treetest.New(t, sample)
	must(t, session(dir, Options{}, func(s *Stack) error { return errors.Join(pushAll(s), popAll(s)) }))
	treetest.Equal(t, treetest.Read(t, dir), sample)
}

func TestStoredMarksOfVersion1AreRead(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/pc-v1")))
	must(t, session(dir, Options{}, popAll))
	treetest.Equal(t, treetest.Read(t, dir, ".pc", "patches"), treetest.Files{"e": "", "dir": treetest.EmptyDir})
}

func TestAppliedPatchesAreCountedWithoutPC(t *testing.T) {
	var series []*patches.Patch
	for _, name := range []string{"patches/one", "patches/sub/two"} {
		p, err := patches.Parse(name, []byte(sample[name]))
		must(t, err)
		series = append(series, p)
	}
	original := patches.MapTree{"f": {Data: []byte("0\n")}, "d/gone": {Data: []byte("x\n")}}
	tree := &patches.Overlay{Base: original}
	for want := range len(series) + 1 {
		got, unapplied, err := CountApplied(tree, series)
		must(t, err)
		if f, _ := unapplied.Read("f"); got != want || !f.Equal(original["f"]) {
			t.Errorf("counted %d of %d, and found %q below", got, want, f.Content())
		}
		if want < len(series) {
			result, err := patches.Apply(series[want], tree, patches.Options{Strip: 1})
			must(t, err)
			tree.Write(result.Changes...)
		}
	}
}

func drawBlob(t *rapid.T) *patches.Blob {
	text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "c\r\n", "\n", "-- \n", "++ x\n"}), 1, 12).Draw(t, "lines"), "")
	switch rapid.IntRange(0, 6).Draw(t, "kind") {
	case 0, 1:
		return nil
	case 2:
		return &patches.Blob{Data: []byte(text + "no newline"), Mode: 0o755}
	case 3:
		return &patches.Blob{Data: []byte(rapid.SampledFrom([]string{"t1", "t2"}).Draw(t, "target")), Mode: fs.ModeSymlink | 0o777}
	}
	return &patches.Blob{Data: []byte(text), Mode: 0o644}
}

// Whatever is done to files, refreshing records it: pop gives each earlier tree back, and push each later one.
func TestRefreshPopAndPushRoundTrip(t *testing.T) {
	names := []string{"f", "dir/g", "dir/deep/h", "a name", "caf\xe9", ".timestamp"}
	must(t, flag.Set("rapid.seed", "1"))
	base := t.TempDir()
	var runs int
	rapid.Check(t, func(rt *rapid.T) {
		runs++
		dir := filepath.Join(base, fmt.Sprint(runs))
		format := DebianFormat()
		format.Style, format.Dir = rapid.SampledFrom([]Style{StyleAB, StyleDir, StyleBare}).Draw(rt, "style"), "tree"
		format.Unquoted, format.Index, format.ContextFormat = rapid.Bool().Draw(rt, "unquoted"), rapid.Bool().Draw(rt, "index"), rapid.Bool().Draw(rt, "context")
		must(t, os.Mkdir(dir, 0o755))
		do := func(work func(*Stack) error) treetest.Files {
			if err := session(dir, Options{}, work); err != nil {
				rt.Fatal(err)
			}
			return treetest.Read(t, dir, ".pc", "patches")
		}
		states := []treetest.Files{{}}
		for i := range 3 {
			var changes []patches.Change
			for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 4, rapid.ID).Draw(rt, "names") {
				changes = append(changes, patches.Change{Name: name, New: drawBlob(rt)})
			}
			states = append(states, do(func(s *Stack) error {
				newError := s.New(fmt.Sprint("p", i), nil)
				_, amendError := s.Amend(changes)
				_, err := s.Refresh(s.Top(), RefreshOptions{Format: format})
				return errors.Join(newError, amendError, err)
			}))
		}
		for _, want := range slices.Backward(states[:3]) {
			if got := do(func(s *Stack) error { _, err := s.Pop(PopOptions{}); return err }); !maps.Equal(got, want) {
				rt.Fatalf("pop gave %q, want %q", got, want)
			}
		}
		if got := do(pushAll); !maps.Equal(got, states[3]) {
			rt.Fatalf("push gave %q, want %q", got, states[3])
		}
	})
}

// A patch is added, applied and refreshed, and the changelog edited, all or nothing.
func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = os.WriteFile(dir+"/Makefile", []byte("all: saxpy\nCC = gcc\n"), 0o644)

	s, _ := Open(context.Background(), dir, Options{Patches: "debian/patches"})
	defer s.Close()
	_ = s.Insert("nvcc.patch", nil, "")
	_ = s.WritePatch("nvcc.patch", []byte("Description: use nvcc\n--- x/Makefile\n+++ y/Makefile\n@@ -7 +7 @@\n-CC = gcc\n+CC = nvcc\n"))
	_, _ = s.Push(PushOptions{})
	refreshed, _ := s.Refresh(s.Top(), RefreshOptions{Format: DebianFormat()})
	_ = s.Save("debian/changelog", []byte("..."))
	fmt.Print(string(refreshed.Text))
	fmt.Println(s.Commit())
	// Output:
	// Description: use nvcc
	// --- a/Makefile
	// +++ b/Makefile
	// @@ -1,2 +1,2 @@
	//  all: saxpy
	// -CC = gcc
	// +CC = nvcc
	// <nil>
}

func TestADeepStackShowsEachEarlierState(t *testing.T) {
	const depth = 50
	files := treetest.Files{"f": "0\n", "spare": "s\n"}
	for i := range depth {
		files["patches/series"] += fmt.Sprintln(i)
		files[fmt.Sprint("patches/", i)] = fmt.Sprintf("--- a/f\n+++ b/f\n@@ -1 +1 @@\n-%d\n+%d\n", i, i+1)
	}
	must(t, session(treetest.New(t, files), Options{}, func(s *Stack) error {
		must(t, pushAll(s))
		for n := range depth + 1 {
			if f, err := s.At(n).Read("f"); string(f.Content()) != fmt.Sprintln(n) {
				t.Errorf("at %d: %q, %v", n, f.Content(), err)
			}
		}
		must(t, errors.Join(s.Add("40", "spare"), s.Write("spare", nil)))
		if spare, err := s.Before("0", "spare"); spare == nil {
			t.Errorf("a file added later is missing from the first state: %v", err)
		}
		return nil
	}))
}

func TestMain(m *testing.M) { treetest.Main(m) }

func TestPopMakesARestoredFileNewerThanItsPatchedVersion(t *testing.T) {
	for _, linked := range []string{"", "f", ".pc/one/f"} {
		dir, old := treetest.New(t, sample), time.Unix(1e9, 0)
		must(t, os.Chtimes(dir+"/f", old, old))
		twin := t.TempDir() + "/twin"
		if linked == "f" {
			must(t, os.Link(dir+"/f", twin))
		}
		must(t, session(dir, Options{}, pushAll))
		if linked == ".pc/one/f" {
			must(t, os.Link(dir+"/"+linked, twin))
		}
		must(t, session(dir, Options{}, popAll))
		treetest.Equal(t, treetest.Read(t, dir, ".pc"), sample)
		if info, _ := os.Stat(dir + "/f"); !info.ModTime().After(old) {
			t.Errorf("with a link to %q, the file kept its old time", linked)
		}
		if info, err := os.Stat(twin); err == nil && !info.ModTime().Equal(old) {
			t.Errorf("the twin of %s was touched", linked)
		}
	}
}

func TestPopKeepsAHardLinkWithinOneDirectory(t *testing.T) {
	dir := treetest.New(t, sample)
	must(t, os.Link(dir+"/f", dir+"/alias"))
	must(t, session(dir, Options{}, pushAll))
	must(t, session(dir, Options{}, popAll))
	restored, _ := os.Stat(dir + "/f")
	if alias, _ := os.Stat(dir + "/alias"); !os.SameFile(restored, alias) {
		t.Error("the link was broken")
	}
}

func TestAFailedChangeLeavesTheSeriesAndTheStackAsTheyWere(t *testing.T) {
	dir := treetest.New(t, sample)
	must(t, session(dir, Options{}, pushAll))
	want := treetest.Read(t, dir)
	must(t, session(dir, Options{}, func(s *Stack) error {
		applied, series := slices.Clone(s.Applied()), string(s.Series().Bytes())
		_ = s.Atomically(func() error {
			must(t, s.Rename(applied[0], "renamed"))
			_, err := s.Pop(PopOptions{})
			must(t, errors.Join(err, s.Delete(applied[1], true), s.New("new", nil)))
			return os.ErrInvalid
		})
		if !slices.Equal(s.Applied(), applied) || !slices.Equal(s.Series().Names(), applied) ||
			string(s.Series().Bytes()) != series {
			t.Errorf("got %q of %q", s.Applied(), s.Series().Bytes())
		}
		return nil
	}))
	treetest.Equal(t, treetest.Read(t, dir), want)
}
