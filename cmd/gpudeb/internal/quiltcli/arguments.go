package quiltcli

import (
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/quilt"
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

func (c *call) filesFromRoot() []string {
	var files []string
	for _, given := range c.args {
		files = append(files, c.fromRoot(given))
	}
	return files
}

// operand returns the only argument, or "" if there is none.
func (c *call) operand() (string, error) {
	if len(c.args) > 1 {
		return "", errUsage
	}
	return strings.Join(c.args, ""), nil
}

// newPatchName takes the patches' directory off a name that was typed with it.
func (c *call) newPatchName(given string) string {
	return strings.TrimPrefix(strings.TrimPrefix(given, c.fromStart(c.stack.PatchesDir())+"/"), c.stack.PatchesDir()+"/")
}

// findPatch returns the series' name for a patch that the user gave, or with "" the top patch.
func (c *call) findPatch(given string) (string, error) {
	if given == "" {
		return c.top()
	}
	if c.subdir != "." {
		given = strings.TrimPrefix(given, c.fromStart(c.stack.PatchesDir())+"/")
	}
	return c.stack.Find(given)
}

// findApplied is findPatch for a patch that must be applied.
func (c *call) findApplied(given string) (string, error) {
	name, err := c.findPatch(given)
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

// openAt opens the stack and finds the patch that the only argument names, by default the top one.
func (c *call) openAt(needs access, find func(*call, string) (string, error)) (*quilt.Stack, string, error) {
	given, err := c.operand()
	if err != nil {
		return nil, "", err
	}
	s, err := c.open(needs)
	if err != nil {
		return nil, "", err
	}
	name, err := find(c, given)
	return s, name, err
}

// readInput reads a patch or header of bounded size.
func readInput(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limits.File+1))
	if len(data) > limits.File {
		return nil, finding.Errorf(finding.TagPatchTooLarge, "larger than the limit of %d MiB", limits.File>>20).At(name, 0)
	}
	return data, err
}

func (c *call) firstArg() string {
	if len(c.args) == 0 {
		return ""
	}
	return c.args[0]
}
