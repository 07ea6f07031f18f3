package stage

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"testing"

	"github.com/gpudeb/gpudeb/internal/treetest"
	"pgregory.net/rapid"
)

// overlay describes what the tree's overlay shows.
func overlay(t *rapid.T, tree *Tree) treetest.Files {
	names, err := tree.List(".")
	if err != nil {
		t.Fatal(err)
	}
	files := treetest.Files{}
	for _, name := range names {
		file, err := tree.Read(name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(file.Data)
	}
	return files
}

// After any changes, a commit makes the disk what the overlay showed, or if it is killed, what it was.
func TestRandomChangesCommitAsShownOrNotAtAll(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		must(t, seed.Value.Set("1"))
	}
	start := treetest.Files{"a": "1", "b": "2", "d/a": "3", "d/b": "4", "d/d/a": "5"}
	name := rapid.SampledFrom([]string{"a", "b", "c", "d", "d/a", "d/b", "d/d", "d/d/a", "e/a", "e/d/a", "a/a"})
	base, runs := t.TempDir(), 0
	rapid.Check(t, func(rt *rapid.T) {
		runs++
		dir := filepath.Join(base, fmt.Sprint(runs))
		treetest.Write(t, dir, start)
		f := &fault{at: rapid.Int64Range(1, 30).Draw(rt, "killed at"), kill: true}
		tree := openTree(t, dir, Options{Fault: f.step})
		tree.plainRenames = rapid.Bool().Draw(rt, "plain renames")
		for i := range rapid.IntRange(1, 10).Draw(rt, "changes") {
			_ = tree.Atomically(func() error { // some make no sense, such as writing below a file
				switch target := name.Draw(rt, "name"); rapid.IntRange(0, 3).Draw(rt, "kind") {
				case 0:
					return tree.Write(target, text(fmt.Sprint("new", i)))
				case 1:
					return tree.Remove(target)
				default:
					return tree.Move(target, name.Draw(rt, "to"))
				}
			})
		}
		want := overlay(rt, tree)
		if tree.Commit() != nil {
			if want = start; !f.struck() {
				rt.Fatal("the commit failed by itself")
			}
		}
		tree.Close()
		openTree(t, dir, Options{}).Close()
		got := treetest.Read(t, dir)
		maps.DeleteFunc(got, func(_, text string) bool { return text == treetest.EmptyDir })
		if !maps.Equal(got, want) {
			rt.Fatalf("the disk has %q, want %q", got, want)
		}
	})
}
