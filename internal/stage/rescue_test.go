package stage

import (
	"errors"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

var ownFiles = treetest.Files{
	"notes": "mine", "link": treetest.Link + "nowhere", "dir/run": treetest.Executable + "x", "dir/empty": treetest.EmptyDir,
}

func rescueOwnFiles(t *testing.T, tree *Tree) *Rescue {
	rescue := tree.NewRescue()
	must(t, errors.Join(rescue.Move("notes", "notes"), rescue.Move("link", "link"), rescue.Move("dir", "dir")))
	return rescue
}

func TestAKilledRescueLeavesEachFileInTheTreeOrRescued(t *testing.T) {
	for at := int64(1); !t.Failed(); at++ {
		dir, rescued, f := treetest.New(t, ownFiles), treetest.Rescued(t), &fault{at: at, kill: true}
		tree := openTree(t, dir, Options{Fault: f.step})
		rescueOwnFiles(t, tree)
		committed := tree.Commit() == nil
		tree.Close()
		openTree(t, dir, Options{}).Close()
		full, empty := treetest.Read(t, dir), rescued()
		if committed {
			full, empty = empty, full
		}
		treetest.Equal(t, full, ownFiles)
		treetest.Equal(t, empty, nil)
		if !f.struck() {
			break
		}
	}
}

func TestARescueCrossesFileSystems(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", dirOnAnotherFileSystem(t))
	dir := treetest.New(t, ownFiles)
	must(t, os.Chmod(dir+"/dir/empty", 0o555))
	tree := openTree(t, dir, Options{})
	rescue := rescueOwnFiles(t, tree)
	must(t, errors.Join(rescue.Write("notes", []byte("again")), tree.Commit()))
	want := maps.Clone(ownFiles)
	want["notes~"] = "again"
	treetest.Equal(t, treetest.Read(t, rescue.Dir), want)
	treetest.Equal(t, treetest.Read(t, dir), nil)
}

func TestAFileTooLargeToReadCanCrossFileSystems(t *testing.T) {
	other, dir := dirOnAnotherFileSystem(t), t.TempDir()
	treetest.Write(t, other, treetest.Files{"huge": ""})
	must(t, os.Truncate(other+"/huge", limits.File+1))
	must(t, rename(other+"/huge", dir+"/huge"))
	if info, err := os.Stat(dir + "/huge"); err != nil || info.Size() != limits.File+1 {
		t.Errorf("the copy is %v, %v", info, err)
	}
}

func TestFilesThatCannotLeaveTheTreeWaitForTheNextCommand(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "/dev/null")
	dir := treetest.New(t, ownFiles)
	tree := openTree(t, dir, Options{})
	rescueOwnFiles(t, tree)
	must(t, tree.Commit())
	if notes := tree.Notes(); !strings.Contains(notes.Error(), "still in "+dir+"/"+RescueTransit) {
		t.Errorf("Notes = %v", notes)
	}
	tree.Close()
	rescued := treetest.Rescued(t)
	if notes := openTree(t, dir, Options{}).Notes(); !strings.Contains(notes.Error(), "are now in") {
		t.Errorf("Notes = %v", notes)
	}
	treetest.Equal(t, rescued(), ownFiles)
}
