package quilt

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/patches"
	"pgregory.net/rapid"
)

// A file, a backup or a patch is edited before the reading ahead or after it, and the pops end as they would without it.
func TestReadingAheadOverlooksNoEdit(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	names := []string{"f", "dir/g", "dir/h"}
	var refused, popped int
	rapid.Check(t, func(rt *rapid.T) {
		var series [3][]patches.Change
		targets := slices.Clone(names)
		for i := range series {
			for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 3, rapid.ID).Draw(rt, "names") {
				series[i] = append(series[i], patches.Change{Name: name, New: drawBlob(rt)})
				targets = append(targets, fmt.Sprintf(".pc/p%d/%s", i, name))
			}
			targets = append(targets, fmt.Sprint("patches/p", i))
		}
		target, contents := rapid.SampledFrom(targets).Draw(rt, "target"), drawBlob(rt)
		modeOnly, editFirst := rapid.Bool().Draw(rt, "modeOnly"), rapid.Bool().Draw(rt, "editFirst")
		edit := func(s *Stack) error {
			if old, _ := s.Tree().Read(target); modeOnly && old != nil {
				return s.Tree().Write(target, stage.File{Data: old.Data, Mode: old.Mode ^ 0o111})
			} else if contents == nil {
				return s.Tree().Remove(target)
			}
			return s.Tree().Write(target, stage.File{Data: contents.Data, Mode: contents.Mode})
		}
		outcome := func(readAhead int) (left int, files treetest.Files) {
			dir := t.TempDir()
			must(t, session(dir, Options{}, func(s *Stack) (err error) {
				for i, changes := range series {
					newError := s.New(fmt.Sprint("p", i), nil)
					_, amendError := s.Amend(changes)
					err = errors.Join(err, newError, amendError, refreshTop(s))
				}
				return err
			}))
			if editFirst {
				must(t, session(dir, Options{}, edit))
			}
			must(t, session(dir, Options{}, func(s *Stack) error {
				if s.ReadAheadToPop(readAhead); !editFirst {
					must(t, edit(s))
				}
				for err := error(nil); err == nil; left = len(s.Applied()) {
					_, err = s.Pop(PopOptions{})
				}
				return nil
			}))
			return left, treetest.Read(t, dir)
		}
		wantLeft, want := outcome(0)
		if left, got := outcome(len(series)); left != wantLeft || !maps.Equal(got, want) {
			rt.Fatalf("%d patches are left on %q, want %d on %q", left, got, wantLeft, want)
		}
		if wantLeft > 0 {
			refused++
		} else {
			popped++
		}
	})
	if refused < 10 || popped < 10 {
		t.Errorf("the cases are one-sided: %d refused, %d popped", refused, popped)
	}
}

func TestPoppingKeepsNoFileInMemory(t *testing.T) {
	rest := strings.Repeat("unchanged\n", 200_000) // more than a workspace has room for
	dir := treetest.New(t, treetest.Files{
		"f": "0\n" + rest, "g": "0\n" + rest[:50_000], "patches/series": "one\ntwo -R\n",
		"patches/one": "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-0\n+1\n--- a/g\n+++ b/g\n@@ -1 +1 @@\n-0\n+1\n--- a/g\n+++ b/g\n@@ -1 +1 @@\n-1\n+2\n",
		"patches/two": "--- a/g\n+++ b/g\n@@ -1 +1 @@\n-3\n+2\n--- a/new\n+++ /dev/null\n@@ -1 +0,0 @@\n-n\n",
	})
	before := treetest.Read(t, dir)
	must(t, session(dir, Options{}, pushAll))
	must(t, session(dir, Options{}, func(s *Stack) error {
		must(t, popAll(s))
		if held := s.Tree().Held(); held > 20_000 {
			t.Errorf("%d bytes are held", held)
		}
		return nil
	}))
	treetest.Equal(t, treetest.Read(t, dir, ".pc"), before)
}
