package checkout

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/patches"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// sample is a package in a directory of a linked worktree, with a submodule.
func sample(t *testing.T) *Checkout {
	dir := treetest.New(t, treetest.Files{
		"config": "[user]\nname = Test\nemail = test@example.org\n[protocol \"file\"]\nallow = always\n",
		"lib/l":  "l\n", "lib/.gitignore": "*.o\n", "main/other": "other\n", "main/pkg/debian/changelog": "log\n",
		"main/pkg/f": "f\n", "main/pkg/g": "g\n", "main/pkg/.gitignore": "tags\nbuild\n",
		"main/pkg/.gitattributes": "f export-ignore\n",
	})
	t.Setenv("GIT_CONFIG_GLOBAL", dir+"/config")
	shell(t, dir, `for r in lib main; do git -C $r init -q; git -C $r add .; git -C $r commit -qm First; done
		cd main; git submodule -q add "$PWD/../lib" pkg/lib; git commit -qm Second
		git worktree add -q ../linked; git -C ../linked submodule -q update --init`)
	c, err := Open(t.Context(), dir+"/linked/pkg")
	treetest.Must(t, err)
	return c
}

func TestACheckoutKnowsItsFiles(t *testing.T) {
	c := sample(t)
	committed := treetest.Read(t, c.Root, "lib/.git")
	treetest.Write(t, c.Root, treetest.Files{
		"tags": "", "build/x": "", "lib/l.o": "", "debian/new": "", "new/tags": "", "new/kept": "", "g": "edited\n",
	})
	treetest.Must(t, MakeIgnored(c.Root+"/out"))
	ignored, _ := c.Ignored(t.Context())
	untracked, _ := c.Untracked(t.Context(), "debian", "out")
	changed, _ := c.Changed(t.Context())
	const want = "[build/ new/tags out/.gitignore tags lib/l.o] [debian/new] [g]"
	if got := fmt.Sprint(ignored, untracked, changed); got != want {
		t.Errorf("got %s", got)
	}
	dir := t.TempDir() + "/export"
	treetest.Must(t, c.Export(t.Context(), "HEAD", dir))
	treetest.Equal(t, treetest.Read(t, dir), committed)
	if other, err := Open(t.Context(), c.Root+"/new"); other != nil || err != nil {
		t.Errorf("an untracked tree is %v, %v", other, err)
	}
}

func TestACommitTouchesNothingElse(t *testing.T) {
	c := sample(t)
	shell(t, c.Root, "echo staged >>../other; git add ../other; echo changed >>.gitignore; echo new >new; rm g; echo F >f")
	const status = "git status --porcelain; git log --format=%s"
	before := shell(t, c.Root, status)
	p, err := c.Prepare(t.Context(), []Commit{
		{Message: "One", Files: patches.MapTree{"new": {Data: []byte("new\n")}, "g": nil}},
		{Message: "Nothing"}, {Message: "Two", OnDisk: []string{"f"}},
	})
	treetest.Must(t, err)
	for range 2 {
		treetest.Must(t, c.Publish(t.Context(), p))
	}
	if got := shell(t, c.Root, status); got != "M  other\n M pkg/.gitignore\nTwo\nOne\nSecond\nFirst\n" {
		t.Errorf("got\n%s", got)
	}
	treetest.Must(t, c.Withdraw(t.Context(), p))
	if got := shell(t, c.Root, status); got != before {
		t.Errorf("got\n%s\nwant\n%s", got, before)
	}
}

func TestACommitThatIsCutShortNeverStagesItsOwnReverse(t *testing.T) {
	for obstacle, want := range map[string]string{
		`touch "$(git rev-parse --git-path index).lock"`: " M pkg/f\nSecond\n",
		`touch "$(git rev-parse --git-path HEAD).lock"`:  "M  pkg/f\nSecond\n",
		"git commit -q --allow-empty -m Meanwhile":       " M pkg/f\nMeanwhile\n",
	} {
		c := sample(t)
		shell(t, c.Root, "echo F >f")
		p, err := c.Prepare(t.Context(), []Commit{{Message: "Ours", OnDisk: []string{"f"}}})
		treetest.Must(t, err)
		shell(t, c.Root, obstacle)
		err = c.Publish(t.Context(), p)
		if got := shell(t, c.Root, "git status --porcelain; git log -1 --format=%s"); err == nil || got != want {
			t.Errorf("after %s, the error is %v, and git says\n%s", obstacle, err, got)
		}
	}
}

func TestDiffsAreGitsOwn(t *testing.T) {
	c := sample(t)
	const stored = "git count-objects -v; git for-each-ref"
	before := shell(t, c.Root, stored)
	blob := func(text string) *patches.Blob { return &patches.Blob{Data: []byte(text), Mode: 0o644} }
	changes := []patches.Change{{Name: "f", Old: blob("f\n"), New: blob("F")}, {Name: "a b", New: blob("new\n")}}
	diffs, err := c.Diffs(t.Context(), [][]patches.Change{changes, changes})
	treetest.Must(t, err)
	if shell(t, c.Root, stored) != before {
		t.Error("the repository has changed")
	}
	want := shell(t, c.Root, `printf F >f; echo new >"a b"; git add .; git diff --cached --relative -p --stat=80 --summary`)
	if string(diffs[0]) != want || string(diffs[1]) != want {
		t.Errorf("got\n%s\nwant\n%s", diffs, want)
	}
}
