package quiltcli

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// fromStart returns a name from the root as the user would type it.
func (c *call) fromStart(name string) string {
	if c.subdir == "." || path.IsAbs(name) {
		return name
	}
	return strings.Repeat("../", 1+strings.Count(c.subdir, "/")) + name
}

// fromRoot returns the name, from the root, of a file that the user gave.
func (c *call) fromRoot(given string) string {
	if relative, err := filepath.Rel(c.root, given); err == nil {
		return relative
	}
	return path.Join(c.subdir, given)
}

func (c *call) filesFromRoot(names []string) []string { return lists.Map(names, c.fromRoot) }

// newPatchName takes the patches' directory off a name that was typed with it.
func (c *call) newPatchName(given string) string {
	dir := c.stack.PatchesDir()
	return strings.TrimPrefix(strings.TrimPrefix(given, c.fromStart(dir)+"/"), dir+"/")
}

// finder returns the series' name for a patch that the user gave, or for the command's default if that is "".
type finder func(c *call, given string) (string, error)

// anyPatch is the usual finder. It defaults to the top patch.
func anyPatch(c *call, given string) (string, error) {
	if given == "" {
		return c.top()
	}
	if c.subdir != "." {
		given = strings.TrimPrefix(given, c.fromStart(c.stack.PatchesDir())+"/")
	}
	return c.stack.Find(given)
}

// appliedPatch is anyPatch for a patch that must be applied.
func appliedPatch(c *call, given string) (string, error) {
	name, err := anyPatch(c, given)
	if err == nil && !c.stack.IsApplied(name) {
		return "", finding.Errorf("not-applied", "Patch %s is not applied", c.stack.Label(name))
	}
	return name, err
}

func (c *call) top() (string, error) {
	switch s := c.stack; {
	case s.Top() != "":
		return s.Top(), nil
	case !s.HasSeries():
		return "", finding.Errorf("no-series", "No series file found")
	case len(s.Series().Entries) == 0:
		return "", finding.Errorf("empty-series", "No patches in series")
	}
	return "", finding.Errorf("nothing-applied", "No patches applied")
}

// next returns the first unapplied patch.
func (c *call) next() (string, error) {
	switch s := c.stack; {
	case s.Next() != "":
		return s.Next(), nil
	case s.Top() == "":
		return "", finding.Errorf("empty-series", "No patches in series")
	default:
		return "", finding.Errorf("nothing-to-push", "File series fully applied, ends at patch %s", s.Label(s.Top()))
	}
}

// openPatch opens the stack, and sets c.patch from the operand, if the command takes aPatch, or else from -P.
func (c *call) openPatch(needs access, find finder) (err error) {
	if _, err := c.open(needs); err != nil || find == nil {
		return err
	}
	given := c.Value("P")
	if c.command.takes == aPatch {
		given = c.firstArg()
	}
	c.patch, err = find(c, given)
	return err
}

// readInput reads standard input. Do so before opening the stack: its writer may hold the lock.
func (c *call) readInput() ([]byte, error) {
	return limits.ReadAll(standardInput, os.Stdin, limits.File)
}

const standardInput = "standard input"

// span returns the series from one of its patches to another.
func (c *call) span(first, last string) ([]string, error) {
	s := c.stack
	from, to := s.Series().Index(first), s.Series().Index(last)
	if from > to {
		return nil, c.fail(failed, "Patch %s not applied before patch %s", s.Label(first), s.Label(last))
	}
	return s.Series().Names()[from : to+1], nil
}

func (c *call) firstArg() string {
	if len(c.args) == 0 {
		return ""
	}
	return c.args[0]
}
