package rebase

import (
	"os/exec"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/internal/treetest"
)

// imported is oldTree in a repository that has merged the new release, with a staged change of a person's.
func imported(t *testing.T) string {
	dir := published(t, oldTree())
	t.Setenv("GIT_CONFIG_GLOBAL", treetest.New(t, treetest.Files{"c": "[user]\nname=Test\nemail=test@example.org\n"})+"/c")
	t.Setenv("NEW", newRelease(t).Upstream)
	command(t, dir, "sh", "-ec", `rm -r .git; git init -q --template= -b upstream; git add . :!debian; git commit -qm 1.0
		git tag upstream/1.0; git checkout -qb main; git add .; git commit -qm Packaging
		git checkout -q upstream; git rm -qr .; cp -r "$NEW"/* .; rm -r debian; git add .; git commit -qm 1.1
		git tag upstream/1.1; git checkout -q main; git merge -q --no-edit upstream
		echo staged >>added; git add added; git gc -q`)
	return dir
}

func TestAMergedReleaseThatIsKilledAtAnyStepCanBeAbortedOrContinued(t *testing.T) {
	template, o := imported(t), Options{Commit: true, Now: time.Unix(2e9, 0).UTC()}
	fresh := func() string {
		dir := t.TempDir() + "/demo"
		command(t, ".", "cp", "-a", template, dir)
		return dir
	}
	describe := func(dir string) treetest.Files {
		tree := treetest.Read(t, dir, ".git")
		out, err := exec.Command("sh", "-c", `cd "$0"; git log --format='%T %s'; git ls-files --stage`, dir).Output()
		treetest.Must(t, err)
		tree["the branch and the index"] = string(out)
		return tree
	}
	dir := fresh()
	start := describe(dir)
	run(t, startAndSkip, dir, o)
	end := describe(dir)
	// Every third step is enough, as the stage's own tests try each one within a commit.
	for n := int64(1); !t.Failed(); n += 3 {
		dir := fresh()
		if _, err := startAndSkip(t.Context(), dir, killAt(n, o)); err == nil {
			break
		}
		copied := dir + "-2"
		command(t, ".", "cp", "-a", dir, copied)
		if _, err := Abort(t.Context(), dir, o); err != nil && !hasTag(err, "no-rebase") {
			t.Fatalf("step %d: %v", n, err)
		}
		treetest.Equal(t, describe(dir), start)

		report, err := Continue(t.Context(), copied, o)
		switch {
		case hasTag(err, "no-rebase"):
			continue
		case hasTag(err, "conflict-markers") || err == nil && report.Waiting != "":
			run(t, Skip, copied, o)
		case err != nil:
			t.Fatalf("step %d: %v", n, err)
		}
		treetest.Equal(t, describe(copied), end)
	}
}
