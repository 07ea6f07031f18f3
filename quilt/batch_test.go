package quilt

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"
)

// A file, a backup or a patch is edited, and popping many at once ends as popping one by one does.
func TestPoppingManyOverlooksNoEdit(t *testing.T) {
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
		modeOnly := rapid.Bool().Draw(rt, "modeOnly")
		edit := func(s *Stack) error {
			if old, _ := s.tree.Read(target); modeOnly && old != nil {
				return s.tree.Write(target, stage.File{Data: old.Data, Mode: old.Mode ^ 0o111})
			} else if contents == nil {
				return s.tree.Remove(target)
			}
			return s.tree.Write(target, stage.File{Data: contents.Data, Mode: contents.Mode})
		}
		outcome := func(count int) (left int, files treetest.Files) {
			dir := t.TempDir()
			must(t, session(dir, Options{}, func(s *Stack) (err error) {
				for i, changes := range series {
					newError := s.New(fmt.Sprint("p", i), nil)
					_, amendError := s.Amend(changes)
					err = errors.Join(err, newError, amendError, refreshTop(s))
				}
				return err
			}))
			must(t, session(dir, Options{}, edit))
			must(t, session(dir, Options{}, func(s *Stack) error {
				for err := error(nil); err == nil; left = len(s.Applied()) {
					if count == 0 {
						_, err = s.Pop(PopOptions{})
					} else {
						err = s.PopMany(Run{Count: count}, PopOptions{}, nil)
					}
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

// largeSeries has patches that each change one file, of which a few versions fill a batch's memory.
func largeSeries(count int) treetest.Files {
	rest := strings.Repeat("x", batchMemory/8)
	files := treetest.Files{"f": "0\n" + rest, "g": "0\n", "patches/series": "first\n"}
	files["patches/first"] = "--- a/g\n+++ b/g\n@@ -1 +1 @@\n-0\n+1\n"
	for i := range count - 1 {
		files["patches/series"] += fmt.Sprintln(i)
		files[fmt.Sprint("patches/", i)] = fmt.Sprintf("--- a/f\n+++ b/f\n@@ -1 +1 @@\n-%d\n+%d\n", i, i+1)
	}
	return files
}

func TestALongRunHasBoundedMemoryAndLosesNoEditMadeMeanwhile(t *testing.T) {
	const count = 13
	dir := treetest.New(t, largeSeries(count))
	must(t, session(dir, Options{}, func(s *Stack) error {
		return s.PushMany(Run{Count: count}, PushOptions{}, func(_ *Pushed, err error) error {
			if held := s.tree.Held(); held > batchMemory*5/4 {
				t.Errorf("%d bytes are held", held)
			}
			return err
		})
	}))
	must(t, session(dir, Options{}, func(s *Stack) error {
		commitAndEdit := func() error { return errors.Join(s.Commit(), os.WriteFile(dir+"/g", []byte("mine"), 0o644)) }
		err := s.PopMany(Run{Count: count, Commit: commitAndEdit}, PopOptions{}, nil)
		if !finding.Is(err, finding.TagUnrecordedEdits) || s.Top() != "first" {
			t.Errorf("stopped at %q with %v", s.Top(), err)
		}
		return nil
	}))
}

func TestPCIsTheSameHoweverManyArePushedAtOnce(t *testing.T) {
	atOnce, singly := treetest.New(t, sample), treetest.New(t, sample)
	must(t, session(atOnce, Options{}, pushAll))
	for range 2 {
		must(t, session(singly, Options{}, func(s *Stack) error { _, err := s.Push(PushOptions{}); return err }))
	}
	treetest.Equal(t, treetest.Read(t, singly), treetest.Read(t, atOnce))
}

func TestCompressedPatchesShareOneLimit(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	half := string(bytes.Repeat(encoder.EncodeAll(bytes.Repeat([]byte("x"), 1<<20), nil), limits.File>>21+1))
	files := treetest.Files{"patches/a.zst": half, "patches/b.zst": half, "patches/c.zst": half, "patches/plain": "x"}
	must(t, session(treetest.New(t, files), Options{}, func(s *Stack) error {
		for _, name := range []string{"a.zst", "a.zst", "b.zst", "c.zst", "plain"} {
			if _, err := s.Patch(name); finding.Is(err, finding.TagPatchTooLarge) != (name == "c.zst") {
				t.Errorf("%s: got %v", name, err)
			}
		}
		return nil
	}))
}

func TestPushingInPiecesWritesTheSameFiles(t *testing.T) {
	const twice = "--- a/f\n+++ b/f\n@@ -2 +2 @@\n-b\n+B\n--- a/f\n+++ b/f\n@@ -2,0 +3 @@\n+new\n"
	const link = "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+d\n" +
		"\\ No newline at end of file\n"
	files := treetest.Files{
		"f": "a\nb\nc", "d/g": "1\n", "patches/series": "twice\nlink\nlater\n", "patches/twice": twice, "patches/link": link,
		"patches/later": "--- a/f\n+++ b/f\n@@ -4,0 +5 @@\n+d\n--- a/l/g\n+++ b/l/g\n@@ -1 +1 @@\n-1\n+2\n",
	}
	var trees []treetest.Files
	for _, inPieces := range []bool{false, true} {
		dir := treetest.New(t, files)
		must(t, session(dir, Options{}, func(s *Stack) error {
			return s.PushMany(Run{Count: 3}, PushOptions{InPieces: inPieces}, nil)
		}))
		trees = append(trees, treetest.Read(t, dir))
	}
	treetest.Equal(t, trees[1], trees[0])
	if got := trees[1]["f"] + trees[1]["d/g"]; got != "a\nB\nnew\nc\nd\n2\n" {
		t.Errorf("got %q", got)
	}
}
