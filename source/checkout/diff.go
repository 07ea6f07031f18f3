package checkout

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"

	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/patches"
)

// Diffs returns, for each list of changes, what gbp pq export writes below a header: git's diffstat and diff.
// It asks git, whose choice of hunks and headings depends on the repository's settings, and stores nothing there.
func (c *Checkout) Diffs(ctx context.Context, all [][]patches.Change) (diffs [][]byte, err error) {
	if len(all) == 0 {
		return nil, nil
	}
	objects, err := c.repo.Line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "gpudeb-git-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	env := []string{"GIT_OBJECT_DIRECTORY=" + scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + patches.QuoteName(objects)}
	ids, err := c.repo.Run(ctx, git.Call{Env: env, Stdin: c.importStream(all), Args: []string{
		"-c", "fastimport.unpackLimit=0", "-c", "pack.compression=0", "-c", "core.fsync=none", // the pack is scratch
		"fast-import", "--quiet", "--depth=0",
	}})
	if err != nil {
		return nil, err
	}
	boundary := rand.Text()
	log, err := c.repo.Run(ctx, git.Call{Env: env, Stdin: ids, Args: []string{
		"-c", fmt.Sprint("core.abbrev=", cmp.Or(c.GBP.Abbrev, 7)), "log", "--no-walk=unsorted", "--stdin",
		"--format=tformat:" + boundary, "--no-show-signature", "--patch", "--stat=80", "--summary", "--text", "--no-renames",
		"--no-ext-diff", "--no-textconv", "--no-color", "--relative=" + c.Prefix, "--src-prefix=a/", "--dst-prefix=b/",
	}})
	if err != nil {
		return nil, err
	}
	for _, diff := range bytes.Split(log, []byte(boundary+"\n"))[1:] {
		diffs = append(diffs, bytes.TrimPrefix(diff, []byte("---\n")))
	}
	if len(diffs) != len(all) {
		return nil, fmt.Errorf("git printed %d diffs for %d patches", len(diffs), len(all))
	}
	return diffs, nil
}

// importStream has git fast-import make a commit of the files before each list of changes and one of the files after
// it, print the second one's id, and keep no ref.
func (c *Checkout) importStream(all [][]patches.Change) []byte {
	const ref = "refs/gpudeb/scratch"
	var stream []byte
	for i, changes := range all {
		for _, after := range []bool{false, true} {
			stream = fmt.Appendf(stream, "commit %s\nmark :1\ncommitter <> %d +0000\ndata 0\ndeleteall\n", ref, i)
			for _, change := range changes {
				blob := change.Old
				if after {
					blob = change.New
				}
				if blob != nil {
					stream = fmt.Appendf(stream, "M %s inline %s\ndata %d\n%s\n",
						git.Mode(blob.Mode), patches.QuoteName(c.Prefix+change.Name), len(blob.Data), blob.Data)
				}
			}
		}
		stream = append(stream, "\nget-mark :1\n"...)
	}
	return fmt.Appendf(stream, "reset %s\n", ref)
}
