package checkout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/lock"
	"github.com/gpudeb/gpudeb/internal/tool"
	"golang.org/x/sys/unix"
)

var gbpTool = tool.Tool{Name: "gbp", Package: "git-buildpackage"}

// Import is one run of gbp import-orig, with what it takes to undo it. It can be stored as JSON.
type Import struct {
	Version string `json:"version"`
	Branch  string `json:"branch"`
	// Before has the id of each ref that gbp may change, or "". After has them once gbp has succeeded.
	Before map[string]string `json:"before"`
	After  map[string]string `json:"after,omitempty"`
}

const pristineRef = "refs/heads/pristine-tar"

// PlanImport checks that gbp can import a version, and notes the refs as they are.
func (c *Checkout) PlanImport(ctx context.Context, version string) (*Import, error) {
	const byHand = "run gbp import-orig yourself, and then gpudeb rebase with no argument"
	if err := gbpTool.Check(); err != nil {
		return nil, err
	}
	changed, err := c.Changed(ctx)
	if err != nil {
		return nil, err
	}
	untracked, err := c.Untracked(ctx)
	if err != nil {
		return nil, err
	}
	code := lists.Without(c.GBP.TreeCode, func(key string) bool { return key == "postimport" })
	im := &Import{Version: version, Branch: c.Branch(ctx)}
	switch dirty := slices.Concat(changed, untracked); {
	case len(dirty) > 0:
		return nil, finding.Errorf("uncommitted-changes", "gbp imports only into a clean tree, and this is not committed").
			At(dirty[0], 0).Remedyf("pop any patches that you pushed, and commit, stash or ignore the rest")
	case len(code) > 0:
		return nil, finding.Errorf("gbp-conf", "with this tree's gbp.conf, an import would run the code in %s", code[0]).
			Remedyf(byHand)
	case im.Branch == "" || im.Branch == c.GBP.UpstreamBranch || strings.HasPrefix(im.Branch, "patch-queue/"):
		return nil, finding.Errorf("wrong-branch", "a release is imported on the packaging's branch").
			Remedyf("check that branch out first")
	}
	im.Before = map[string]string{
		"refs/heads/" + im.Branch: "", "refs/heads/" + c.GBP.UpstreamBranch: "", pristineRef: "",
		"refs/tags/" + c.GBP.UpstreamTag.Tag(version): "",
	}
	im.Before, err = c.refsNow(ctx, im)
	return im, err
}

func (c *Checkout) refsNow(ctx context.Context, im *Import) (map[string]string, error) {
	names := slices.Collect(maps.Keys(im.Before))
	listed, err := c.repo.Line(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, names...)...)
	found, now := map[string]string{}, map[string]string{}
	for line := range strings.Lines(listed) {
		ref, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		found[ref] = id
	}
	for _, ref := range names {
		now[ref] = found[ref]
	}
	return now, err
}

// Import has gbp import a tarball or a directory, and merge it. If the repository has a pristine-tar branch, that gets
// the tarball too. gbp holds a lock on the directory guard for as long as it runs, even if gpudeb is killed.
// It inherits the descriptor, which package lock does not hand out.
func (c *Checkout) Import(ctx context.Context, im *Import, upstream, guard string) error {
	held, err := os.Open(guard)
	if err != nil {
		return err
	}
	defer held.Close()
	if err := unix.Flock(int(held.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	args := []string{
		"import-orig", "--no-interactive", "--merge", "--upstream-version=" + im.Version, "--debian-branch=" + im.Branch,
		"--no-rollback", // gbp's would remove the refs from which UndoImport learns what to do to the files
	}
	if slices.Contains(c.GBP.TreeCode, "postimport") {
		args = append(args, "--postimport=")
	}
	if im.Before[pristineRef] != "" && !c.GBP.NoPristineTar {
		args = append(args, "--pristine-tar")
	}
	cmd := gbpTool.Command(ctx, append(args, upstream)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = c.Root, git.Environment(cmd.Env), []*os.File{held}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // at which gbp cleans up
	if _, err := tool.Output(cmd); err != nil {
		return err
	}
	im.After, err = c.refsNow(ctx, im)
	return err
}

// Vacate takes files out of the tree. Each comes with what it may be, as git.Repo.List describes it, if nobody has
// edited it.
type Vacate func(files map[string][]string) error

// UndoImport puts the refs back, and the files and index entries that the import changed. It may be repeated.
// It does nothing, and returns false, if the branch has gone on since.
func (c *Checkout) UndoImport(ctx context.Context, im *Import, guard string, vacate Vacate) (bool, error) {
	release, err := lock.Wait(ctx, guard, lock.Exclusive, nil)
	if err != nil {
		return false, err
	}
	defer release()
	if err := c.ClearLocks(ctx, slices.Collect(maps.Keys(im.Before))...); err != nil {
		return false, err
	}
	now, err := c.refsNow(ctx, im)
	if err != nil {
		return false, err
	}
	branch := "refs/heads/" + im.Branch
	if was, is := im.Before[branch], now[branch]; is != was {
		isImport := is == im.After[branch] || im.After == nil && c.Resolve(ctx, is+"^") == was
		if !isImport || c.Branch(ctx) != im.Branch {
			return false, nil
		}
		if err := c.checkOutAgain(ctx, is, was, vacate); err != nil {
			return false, err
		}
	} else if err := c.undoMerge(ctx, im, now, vacate); err != nil {
		return false, err
	}
	var updates []byte
	for ref, was := range im.Before {
		switch {
		case now[ref] == was || im.After != nil && now[ref] != im.After[ref]:
		case was == "":
			updates = fmt.Appendf(updates, "delete %s %s\n", ref, now[ref])
		default:
			updates = fmt.Appendf(updates, "update %s %s\n", ref, was)
		}
	}
	_, err = c.repo.Run(ctx, git.Call{Args: []string{"update-ref", "-m", "gpudeb", "--stdin"}, Stdin: updates})
	im.After = nil
	return true, err
}

// undoMerge takes back a git merge of the release that has changed files, but has not moved the branch.
func (c *Checkout) undoMerge(ctx context.Context, im *Import, now map[string]string, vacate Vacate) error {
	tag := "refs/tags/" + c.GBP.UpstreamTag.Tag(im.Version)
	if now[tag] == im.Before[tag] || c.Branch(ctx) != im.Branch {
		return nil
	}
	if _, err := c.repo.Output(ctx, "merge", "--quit"); err != nil {
		return err
	}
	return c.checkOutAgain(ctx, now[tag], now["refs/heads/"+im.Branch], vacate)
}

// checkOutAgain gives the tree and the index the files of the commit was, where those of is differ.
func (c *Checkout) checkOutAgain(ctx context.Context, is, was string, vacate Vacate) error {
	from, err := c.repo.List(ctx, is)
	if err != nil {
		return err
	}
	to, err := c.repo.List(ctx, was)
	if err != nil {
		return err
	}
	differing := map[string][]string{}
	var wanted []byte
	for _, listing := range []map[string]string{from, to} {
		for name, entry := range listing {
			isPackaging := from[name] == "" && strings.HasPrefix(name, "debian/") && files.Exists(c.Root+"/"+name)
			if from[name] != to[name] && git.IsFile(entry) && !isPackaging {
				differing[name] = []string{from[name], to[name]}
			}
		}
	}
	for name := range differing {
		if git.IsFile(to[name]) {
			wanted = append(wanted, name+"\x00"...)
		}
	}
	if err := vacate(differing); err != nil {
		return err
	}
	if err := c.setEntries(ctx, slices.Collect(maps.Keys(differing)), to, was); err != nil {
		return err
	}
	_, err = c.repo.Run(ctx, git.Call{Args: []string{"checkout-index", "-u", "-z", "--stdin"}, Stdin: wanted})
	return err
}
