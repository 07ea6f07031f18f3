package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/patches"
	"golang.org/x/sync/errgroup"
)

// index is a scratch index, through which commits are made and read without a change to the person's own.
type index struct {
	ctx     context.Context
	gitDir  string
	scratch string
}

func (c *Checkout) withScratchIndex(ctx context.Context, use func(*index) error) error {
	gitDir, err := c.GitDir, error(nil)
	if gitDir == "" {
		gitDir, err = c.repo.Line(ctx, "rev-parse", "--absolute-git-dir")
	}
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "gpudeb-git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return use(&index{ctx, gitDir, scratch})
}

// run runs git with the scratch index, and with dir as the top of its working tree.
func (ix *index) run(dir string, stdin []byte, args ...string) (string, error) {
	out, err := git.Repo(dir).Run(ix.ctx, git.Call{
		Args: append([]string{
			"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false",
		}, args...),
		Env:   []string{"GIT_DIR=" + ix.gitDir, "GIT_WORK_TREE=.", "GIT_INDEX_FILE=" + ix.scratch + "/index"},
		Stdin: stdin,
	})
	return strings.TrimSpace(string(out)), err
}

// Commit describes one commit by its changes. Paths are from the top of the source tree.
type Commit struct {
	Message string
	// OnDisk names files to take as the disk has them, or to remove if it has none.
	OnDisk []string
	// Files has other files' contents, or nil for those that go.
	Files patches.MapTree
}

// Pending is commits that exist, but that the branch does not have yet.
type Pending struct {
	Base  string   `json:"base"`
	Tip   string   `json:"tip"`
	Paths []string `json:"paths"` // all that they change, quoted as in Go, since JSON holds only UTF-8
	// Subjects has the first line of each message.
	Subjects []string `json:"subjects"`
}

// Prepare makes commits on top of HEAD, and changes neither the branch nor the index nor the tree. It leaves out those
// that would change nothing. As with gbp's own commits, no hook runs.
func (c *Checkout) Prepare(ctx context.Context, commits []Commit) (*Pending, error) {
	ids, err := c.repo.Line(ctx, "rev-parse", "HEAD", "HEAD^{tree}")
	if err != nil {
		return nil, err
	}
	head, parent, _ := strings.Cut(ids, "\n")
	p := &Pending{Base: head, Tip: head}
	sign := "--no-gpg-sign"
	return p, c.withScratchIndex(ctx, func(ix *index) error {
		var asking sync.WaitGroup
		asking.Go(func() {
			if wanted, _ := c.repo.Line(ctx, "config", "--type=bool", "commit.gpgSign"); wanted == "true" {
				sign = "--gpg-sign"
			}
		})
		_, err := ix.run(ix.scratch, nil, "read-tree", head)
		asking.Wait()
		if err != nil {
			return err
		}
		for _, commit := range commits {
			tree, err := c.writeTree(ix, commit)
			if err != nil {
				return err
			}
			if tree == parent {
				continue
			}
			p.Tip, err = ix.run(ix.scratch, []byte(commit.Message), "commit-tree", sign, "-p", p.Tip, tree)
			if err != nil {
				return err
			}
			subject, _, _ := strings.Cut(commit.Message, "\n")
			parent, p.Subjects = tree, append(p.Subjects, subject)
			for _, name := range slices.AppendSeq(commit.OnDisk, maps.Keys(commit.Files)) {
				p.Paths = append(p.Paths, strconv.Quote(c.Prefix+name))
			}
		}
		return nil
	})
}

// writeTree brings the index up to a commit. Files go through git's filters, as they would in git add.
func (c *Checkout) writeTree(ix *index, commit Commit) (string, error) {
	update := func(dir string, names []string) (err error) {
		var list []byte
		for _, name := range names {
			list = append(list, c.Prefix+name+"\x00"...)
		}
		if list != nil {
			_, err = ix.run(dir, list, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
		}
		return err
	}
	if err := update(c.top(), commit.OnDisk); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(ix.scratch, "")
	if err != nil {
		return "", err
	}
	if err := WriteFiles(filepath.Join(dir, c.Prefix), commit.Files); err != nil {
		return "", err
	}
	if err := update(dir, slices.Sorted(maps.Keys(commit.Files))); err != nil {
		return "", err
	}
	return ix.run(dir, nil, "write-tree")
}

func (c *Checkout) top() string { return c.Root + strings.Repeat("/..", strings.Count(c.Prefix, "/")) }

// WriteFiles writes files and links below a scratch directory, which it makes if need be.
func WriteFiles(dir string, tree patches.MapTree) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, blob := range tree {
		if blob == nil || blob.Mode.IsDir() {
			continue
		}
		if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
			return err
		}
		if blob.IsLink() {
			err = root.Symlink(string(blob.Data), name)
		} else {
			err = root.WriteFile(name, blob.Data, cmp.Or(blob.Mode.Perm(), 0o644))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Publish puts pending commits on the branch. In the index it touches only their own files. It may be repeated.
func (c *Checkout) Publish(ctx context.Context, p *Pending) error {
	return c.move(ctx, p, p.Base, p.Tip)
}

// Withdraw undoes Publish, as far as that got. It leaves a branch alone that has gone on since.
func (c *Checkout) Withdraw(ctx context.Context, p *Pending) error {
	if head := c.Resolve(ctx, "HEAD"); head != p.Tip && head != p.Base {
		return nil
	}
	return c.move(ctx, p, p.Tip, p.Base)
}

// move changes the index before the branch. The other way round, a run that is cut short would leave the reverse of
// its commits staged, and the next git commit would undo them.
func (c *Checkout) move(ctx context.Context, p *Pending, from, to string) error {
	if from == to {
		return nil
	}
	var listing map[string]string
	var reading errgroup.Group
	reading.Go(func() (err error) {
		listing, err = c.repo.List(ctx, to)
		return err
	})
	head := c.Resolve(ctx, "HEAD")
	if err := reading.Wait(); err != nil {
		return err
	}
	if head != from && head != to {
		return fmt.Errorf("the branch has moved from %.12s to %.12s since the commits were made", from, head)
	}
	var names []string
	for _, quoted := range p.Paths {
		name, _ := strconv.Unquote(quoted)
		names = append(names, name)
	}
	if err := c.setEntries(ctx, names, listing, to); err != nil || head == to {
		return err
	}
	_, err := c.repo.Output(ctx, "update-ref", "-m", "gpudeb", "HEAD", to, from)
	return err
}

// setEntries gives some paths in the person's index the entries that a commit has in its listing.
func (c *Checkout) setEntries(ctx context.Context, names []string, listing map[string]string, commit string) error {
	var removed, entries []byte
	for _, name := range names {
		if git.IsFile(listing[name]) {
			entries = fmt.Appendf(entries, "%s\t%s\x00", listing[name], name)
		} else {
			removed = fmt.Appendf(removed, "0 %s\t%s\x00", strings.Repeat("0", len(commit)), name)
		}
	}
	_, err := git.Repo(c.top()).Run(ctx, git.Call{
		Args: []string{"update-index", "-z", "--index-info"}, Stdin: append(removed, entries...),
	})
	if err == nil { // gbp and dgit ask git in ways that trust the index's times
		_, err = c.repo.Output(ctx, "update-index", "-q", "--unmerged", "--refresh")
	}
	return err
}

// ErrNone refuses a commit where there is no checkout.
var ErrNone = errors.New("--commit needs a git repository that tracks debian/changelog")

// RequireCommitted refuses a commit that would take along changes that are not gpudeb's.
// changed lists the files that had such changes, and wanted those that the commit needs.
func RequireCommitted(changed, wanted []string) error {
	for _, name := range changed {
		if slices.Contains(wanted, name) {
			return finding.Errorf("uncommitted-changes", "--commit would also commit your own changes to %s", name).
				Remedyf("commit or stash them first, or leave out --commit")
		}
	}
	return nil
}
