package stage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

var must = treetest.Must

func TestMain(m *testing.M) { treetest.Main(m) }

func openTree(t *testing.T, dir string, options Options) *Tree {
	t.Helper()
	tree, err := Open(t.Context(), dir, options)
	must(t, err)
	t.Cleanup(tree.Close)
	return tree
}

func text(s string) File { return File{Data: []byte(s)} }

var before = treetest.Files{
	"kept": "kept", "edited": "old", "moved": "moving", "series": "a", "link": treetest.Link + "series",
	"gone/deep/x": "x", "gone/survivor": "s", "becomes-dir": "file", "becomes-file/y": "y", "dir/a": "a", "dir/sub/b": "b",
	"popped": "patched", "gone/popped": "original", "left": "l", "right": "r", "src/old": "1", "next/src/new": "2",
}

var after = treetest.Files{
	"kept": "kept", "edited": "new", "backup/of/edited": "old", "elsewhere": "moving", "series": "a b", "link": treetest.Link + "series",
	"survivor": "s", "becomes-dir/z": treetest.Executable + "z", "becomes-file": "file", "renamed/a": "a", "renamed/sub/b": "b",
	"new-link": treetest.Link + "kept", "popped": "original", "left": "r", "right": "l", "src/new": "2", "previous/src/old": "1",
}

// changeEverything makes one change of each kind, which turns before into after.
func changeEverything(t *testing.T, tree *Tree) {
	t.Helper()
	must(t, errors.Join(
		tree.Move("edited", "backup/of/edited"), tree.Write("edited", text("new")),
		tree.Move("moved", "elsewhere"), tree.Touch("elsewhere"),
		tree.Save("link", []byte("a b")),
		tree.Move("left", "aside"), tree.Move("right", "left"), tree.Move("aside", "right"),
		tree.Move("gone/popped", "popped"), tree.Move("gone/survivor", "survivor"), tree.Remove("gone"),
		tree.Remove("becomes-dir"), tree.Write("becomes-dir/z", File{Data: []byte("z"), Mode: 0o755}),
		tree.Remove("becomes-file/y"), tree.Prune("becomes-file"), tree.Write("becomes-file", text("file")),
		tree.Move("dir", "renamed"),
		tree.MoveWhole("src", "previous/src"), tree.MoveWhole("next/src", "src"), tree.Remove("next"),
		tree.Write("new-link", File{Data: []byte("kept"), Mode: fs.ModeSymlink}),
	))
}

func TestChangesShowInTheOverlayAndReachTheDiskOnCommit(t *testing.T) {
	dir := treetest.New(t, before)
	tree := openTree(t, dir, Options{})
	changeEverything(t, tree)
	names, err := tree.List("renamed")
	if err != nil || !slices.Equal(names, []string{"a", "sub/b"}) {
		t.Errorf("List = %q, %v", names, err)
	}
	if file, err := tree.Read("backup/of/edited"); err != nil || string(file.Data) != "old" {
		t.Errorf("Read = %v, %v", file, err)
	}
	treetest.Equal(t, treetest.Read(t, dir), before)
	must(t, tree.Commit())
	treetest.Equal(t, treetest.Read(t, dir), after)
}

func TestAtomicallyTakesBackAFailedChange(t *testing.T) {
	dir := treetest.New(t, before)
	tree := openTree(t, dir, Options{})
	err := tree.Atomically(func() error {
		changeEverything(t, tree)
		return tree.Write("kept/below-a-file", text(""))
	})
	if err == nil {
		t.Fatal("wrote below a file")
	}
	must(t, tree.Commit())
	treetest.Equal(t, treetest.Read(t, dir), before)
}

func TestNoNameLeadsOutside(t *testing.T) {
	outer := treetest.New(t, treetest.Files{"secret": "s", "tree/up": treetest.Link + "..", "tree/d/f": "f", "tree/in": treetest.Link + "d/../d"})
	dir := filepath.Join(outer, "tree")
	treetest.Write(t, dir, treetest.Files{"absolute": treetest.Link + outer, "home": treetest.Link + dir + "/d", "loop": treetest.Link + "loop"})
	tree := openTree(t, dir, Options{})
	must(t, tree.Write("planted", File{Data: []byte(".."), Mode: fs.ModeSymlink}))
	for _, name := range []string{"../secret", "d/../../secret", outer + "/secret", "up/secret", "absolute/secret", "planted/secret", WorkDir + "/in"} {
		_, readError := tree.Read(name)
		for _, err := range []error{readError, tree.Write(name, text("x")), tree.Remove(name), tree.Move("d/f", name)} {
			if !finding.Is(err, finding.TagPathOutsideTree) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		tree.Discard()
		must(t, tree.Write("planted", File{Data: []byte(".."), Mode: fs.ModeSymlink}))
	}
	for _, name := range []string{"in/f", "home/f"} {
		if got, err := tree.Follow(name); got != "d/f" {
			t.Errorf("Follow(%s) = %q, %v", name, got, err)
		}
	}
	if _, err := tree.Read("loop/x"); err == nil {
		t.Error("followed a loop")
	}
}

func TestAChosenOutsideNameIsARootOfItsOwn(t *testing.T) {
	outer := treetest.New(t, treetest.Files{"secret": "s", "common/series": "a", "tree/patches": treetest.Link + "../common"})
	tree := openTree(t, outer+"/tree", Options{Outside: []string{"patches", "../fresh"}})
	if err := tree.Save("patches/../secret", nil); !finding.Is(err, finding.TagPathOutsideTree) {
		t.Errorf("got %v", err)
	}
	must(t, errors.Join(tree.Save("patches/series", []byte("b")), tree.Save("../fresh/p", []byte("p")), tree.Commit()))
	treetest.Equal(t, treetest.Read(t, outer, "tree"), treetest.Files{"secret": "s", "common/series": "b", "fresh/p": "p"})
}

func dirOnAnotherFileSystem(t *testing.T) string {
	other, err := os.MkdirTemp("/dev/shm", "stage")
	if err != nil {
		t.Fatalf("no second file system: %v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(other) })
	return other
}

func TestReplacingManyFilesOnAnotherFileSystem(t *testing.T) {
	other, old, want := dirOnAnotherFileSystem(t), treetest.Files{}, treetest.Files{}
	for i := range 100 {
		old[fmt.Sprint(i)], want[fmt.Sprint(i)] = "old", fmt.Sprint("new ", i)
	}
	treetest.Write(t, other, old)
	tree := openTree(t, treetest.New(t, treetest.Files{"patches": treetest.Link + other}), Options{Outside: []string{"patches"}})
	for name, text := range want {
		must(t, tree.Save("patches/"+name, []byte(text)))
	}
	must(t, tree.Commit())
	treetest.Equal(t, treetest.Read(t, other), want)
}

func TestMovingBetweenFileSystems(t *testing.T) {
	other := dirOnAnotherFileSystem(t)
	treetest.Write(t, other, treetest.Files{"old/x": "x"})
	dir := treetest.New(t, treetest.Files{"f": "f", "pc": treetest.Link + other})
	tree := openTree(t, dir, Options{Outside: []string{"pc"}})
	must(t, errors.Join(tree.Move("f", "pc/new/f"), tree.Move("pc/old/x", "x"), tree.Remove("pc/old"), tree.Commit()))
	treetest.Equal(t, treetest.Read(t, other), treetest.Files{"new/f": "f"})
	treetest.Equal(t, treetest.Read(t, dir, "pc"), treetest.Files{"x": "x"})
}

func TestAHardLinkedTwinIsLeftAlone(t *testing.T) {
	dir, twin := treetest.New(t, treetest.Files{"series": "a", "backup": "b"}), t.TempDir()
	old := time.Unix(1e9, 0)
	must(t, errors.Join(os.Link(dir+"/series", twin+"/series"), os.Link(dir+"/backup", twin+"/backup"), os.Chtimes(dir+"/backup", old, old)))
	tree := openTree(t, dir, Options{})
	must(t, errors.Join(tree.Save("series", []byte("b")), tree.Move("backup", "f"), tree.Touch("f"), tree.Commit()))
	treetest.Equal(t, treetest.Read(t, twin), treetest.Files{"series": "a", "backup": "b"})
	if info, _ := os.Stat(twin + "/backup"); !info.ModTime().Equal(old) {
		t.Errorf("the twin's time became %v", info.ModTime())
	}
	if info, _ := os.Stat(dir + "/f"); !info.ModTime().After(old) {
		t.Errorf("the touched file's time stayed %v", info.ModTime())
	}
}

func TestAnotherUsersFileIsTouchedByCopying(t *testing.T) {
	dir := treetest.New(t, treetest.Files{"backup": treetest.Executable + "b"})
	before, _ := os.Stat(dir + "/backup")
	tree := openTree(t, dir, Options{})
	tree.user++
	must(t, errors.Join(tree.Move("backup", "f"), tree.Touch("f"), tree.Commit()))
	treetest.Equal(t, treetest.Read(t, dir), treetest.Files{"f": treetest.Executable + "b"})
	if after, _ := os.Stat(dir + "/f"); os.SameFile(before, after) {
		t.Error("the file was kept, although only its owner may set its time")
	}
}

func TestAnEditBetweenReadAndCommitStopsTheCommit(t *testing.T) {
	dir := treetest.New(t, treetest.Files{"f": "old"})
	tree := openTree(t, dir, Options{})
	must(t, tree.Write("f", text("ours")))
	treetest.Write(t, dir, treetest.Files{"f": "the editor's"})
	if err := tree.Commit(); !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
	treetest.Equal(t, treetest.Read(t, dir), treetest.Files{"f": "the editor's"})
}

func TestAWriterExcludesOthersAndReadersDoNot(t *testing.T) {
	dir := t.TempDir()
	reader := openTree(t, dir, Options{ReadOnly: true})
	openTree(t, dir, Options{ReadOnly: true}).Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := Open(ctx, dir, Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	reader.Close()
	openTree(t, dir, Options{})
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	dir := treetest.New(t, treetest.Files{"huge": ""})
	must(t, os.Truncate(dir+"/huge", limits.File+1))
	if _, err := openTree(t, dir, Options{}).Read("huge"); !finding.Is(err, finding.TagTooLarge) {
		t.Errorf("got %v", err)
	}
}

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	tree, _ := Open(context.Background(), dir, Options{})
	defer tree.Close()

	_ = tree.Save("debian/patches/series", []byte("fix.patch\n"))
	fmt.Println(tree.Save("../outside", nil))
	fmt.Println(tree.Commit())
	// Output:
	// ../outside leads outside the tree
	// <nil>
}

func TestFilesGetTheirModesWhateverTheUmask(t *testing.T) {
	for _, umask := range []int{0, 0o022, 0o077} {
		dir := t.TempDir()
		tree := openTree(t, dir, Options{})
		modes := map[string]fs.FileMode{"default": 0, "private": 0o600, "shared": 0o664, "script": 0o755, "read-only": 0o444}
		for name, mode := range modes {
			must(t, tree.Write(name, File{Data: []byte("text"), Mode: mode}))
		}
		before := syscall.Umask(umask)
		err := tree.Commit()
		syscall.Umask(before)
		must(t, err)
		modes["default"] = fs.FileMode(0o666 &^ umask)
		for name, want := range modes {
			if got, err := lstat(dir + "/" + name); got.mode != want || got.size != 4 {
				t.Errorf("umask %o: %s has mode %v and %d bytes (%v), want %v", umask, name, got.mode, got.size, err, want)
			}
		}
	}
}

func TestALongWaitForTheLockIsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		first, err := Open(t.Context(), dir, Options{})
		must(t, err)
		second, err := Open(t.Context(), dir, Options{Waiting: first.Close})
		must(t, err)
		second.Close()
	})
}
