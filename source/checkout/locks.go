package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/files"
)

// ClearLocks removes the lock files that git has left by being killed while it changed the index, HEAD or one of refs.
// It is for a caller who knows that its own git may have been killed. While any git runs here, it refuses.
func (c *Checkout) ClearLocks(ctx context.Context, refs ...string) error {
	args := []string{"rev-parse", "--path-format=absolute"}
	for _, name := range append(refs, "index", "gbp_index", "HEAD", "ORIG_HEAD", "packed-refs") {
		args = append(args, "--git-path", name)
	}
	paths, err := c.repo.Line(ctx, args...)
	if err != nil {
		return err
	}
	for file := range strings.SplitSeq(paths, "\n") {
		file += ".lock"
		if files.Exists(file) && c.isGitRunning() {
			return fmt.Errorf("git has locked the repository, and may still be at work\n"+
				"  try again when it has ended; if none is running, remove %s", file)
		}
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// isGitRunning looks for git in the checkout or beside it, where gbp unpacks. Its lock files do not name their owner.
func (c *Checkout) isGitRunning() bool {
	around := files.Real(c.top())
	processes, _ := filepath.Glob("/proc/[0-9]*")
	return processes == nil || slices.ContainsFunc(processes, func(process string) bool {
		if name, _ := os.ReadFile(process + "/comm"); string(name) != "git\n" {
			return false
		}
		dir, err := os.Readlink(process + "/cwd")
		below, _ := filepath.Rel(filepath.Dir(around), dir)
		return errors.Is(err, fs.ErrPermission) || filepath.IsLocal(below)
	})
}
