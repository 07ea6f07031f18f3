package stage

import (
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gpudeb/gpudeb/internal/treetest"
)

// fault fails one step as a full disk does, or that step and all later ones as a kill does.
type fault struct {
	at     int64
	kill   bool
	passed atomic.Int64
}

func (f *fault) step() error {
	if n := f.passed.Add(1); n == f.at || f.kill && n > f.at {
		return syscall.ENOSPC
	}
	return nil
}

func (f *fault) struck() bool { return f.passed.Load() >= f.at }

// commitWith returns the tree's directory after a commit that met f, and whether it claimed success.
func commitWith(t *testing.T, f *fault, plainRenames bool) (string, bool) {
	t.Helper()
	dir := treetest.New(t, before)
	tree := openTree(t, dir, Options{Fault: f.step})
	defer tree.Close()
	changeEverything(t, tree)
	tree.plainRenames = plainRenames
	return dir, tree.Commit() == nil
}

func TestACommitIsAllOrNothingAtEveryStep(t *testing.T) {
	for _, plainRenames := range []bool{false, true} {
		for _, kill := range []bool{false, true} {
			for at := int64(1); !t.Failed(); at++ {
				f := &fault{at: at, kill: kill}
				dir, committed := commitWith(t, f, plainRenames)
				if !f.struck() {
					break
				}
				if series, _ := os.ReadFile(dir + "/series"); len(series) == 0 {
					t.Errorf("step %d left a synced file missing", at)
				}
				if !kill && !committed {
					treetest.Equal(t, treetest.Read(t, dir), before)
				}
				openTree(t, dir, Options{ReadOnly: true}).Close()
				treetest.Equal(t, treetest.Read(t, dir), map[bool]treetest.Files{true: after, false: before}[committed])
			}
		}
	}
}

// killedLate returns a tree whose commit was killed with every rename done.
func killedLate(t *testing.T) string {
	t.Helper()
	counter := &fault{at: 1 << 30}
	commitWith(t, counter, false)
	for at := counter.passed.Load(); ; at-- {
		if dir, committed := commitWith(t, &fault{at: at, kill: true}, false); !committed {
			return dir
		}
	}
}

func TestRecoveryCanBeKilledToo(t *testing.T) {
	dir := killedLate(t)
	for at := int64(1); ; at++ {
		if tree, err := Open(t.Context(), dir, Options{Fault: (&fault{at: at, kill: true}).step}); err == nil {
			tree.Close()
			break
		}
	}
	treetest.Equal(t, treetest.Read(t, dir), before)
}

func TestACopyOfAKilledTreeIsUndoneToo(t *testing.T) {
	copied := t.TempDir() + "/copy"
	must(t, exec.Command("cp", "-a", killedLate(t), copied).Run())
	openTree(t, copied, Options{})
	treetest.Equal(t, treetest.Read(t, copied), before)
}

func TestRecoveryKeepsEditsMadeSinceTheKill(t *testing.T) {
	dir := killedLate(t)
	treetest.Write(t, dir, treetest.Files{"edited": "typed later", "renamed/notes": "new", "moved": "made again"})
	later := treetest.Files{"edited": "typed later", "renamed/notes": "new", "moved": "made again"}
	for name := range later {
		info, _ := os.Stat(dir + "/" + name)
		must(t, os.Chtimes(dir+"/"+name, info.ModTime(), info.ModTime().Add(1e9)))
	}
	rescued := treetest.Rescued(t)
	if notes := openTree(t, dir, Options{}).Notes(); !strings.Contains(notes.Error(), "/gpudeb/rescued/") {
		t.Errorf("Notes = %v", notes)
	}
	treetest.Equal(t, treetest.Read(t, dir), before)
	treetest.Equal(t, rescued(), later)
}

func TestAStoredJournalOfVersion1IsUndone(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/killed-v1")))
	openTree(t, dir, Options{})
	treetest.Equal(t, treetest.Read(t, dir), treetest.Files{"a file": "original\n"})
}

func TestAJournalLostToAPowerCutCostsNoFile(t *testing.T) {
	dir := treetest.New(t, treetest.Files{WorkDir + "/in": "", WorkDir + "/1": "original"})
	rescued := treetest.Rescued(t)
	openTree(t, dir, Options{})
	treetest.Equal(t, rescued(), treetest.Files{"unsorted/in": "", "unsorted/1": "original"})
}

func TestAForeignJournalCannotReachOutside(t *testing.T) {
	for _, lines := range []string{`file "1" "../secret"`, `file "1" "up/secret"` + "\n" + `file "2" "up"`, `file "2/secret" "stolen"`} {
		outer := treetest.New(t, treetest.Files{
			"secret": "s", "tree/" + WorkDir + "/1": "planted", "tree/" + WorkDir + "/out": "gpudeb journal 1\n" + lines + "\nend\n",
		})
		treetest.Write(t, outer, treetest.Files{"tree/" + WorkDir + "/2": treetest.Link + outer})
		if _, err := Open(t.Context(), outer+"/tree", Options{}); err == nil || !strings.Contains(err.Error(), "outside") {
			t.Errorf("%s: got %v", lines, err)
		}
		treetest.Equal(t, treetest.Read(t, outer, "tree"), treetest.Files{"secret": "s"})
	}
}

func FuzzJournal(f *testing.F) {
	f.Add([]byte("gpudeb journal 1\nfile \"1/a\" \"caf\\xe9\\n\"\ndir \"2\" \"d\"\nswap \"3\" \"s\" 1 2 3\nnew \"1\" \"n\"\nend\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		j, err := parseJournal(data)
		if err != nil {
			return
		}
		if again, err := parseJournal(j.bytes()); err != nil || !reflect.DeepEqual(again, j) {
			t.Errorf("%+v came back as %+v, %v", j, again, err)
		}
	})
}
