package quiltcli

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: top, Command: &cli.Command{
		Name: "top", Description: example("top"),
		Usage: "name the last applied patch",
	}})
	register(command{run: next, Command: &cli.Command{
		Name: "next", ArgsUsage: "[patch]", Description: example("next"),
		Usage: "name the patch that push would apply",
	}})
	register(command{run: previous, Command: &cli.Command{
		Name: "previous", ArgsUsage: "[patch]", Description: example("previous"),
		Usage: "name the patch before the top one, or before a named one",
	}})
	register(command{run: applied, paged: true, Command: &cli.Command{
		Name: "applied", ArgsUsage: "[patch]", Description: example("applied"),
		Usage: "list the applied patches, or those up to a named one",
	}})
	register(command{run: unapplied, paged: true, Command: &cli.Command{
		Name: "unapplied", ArgsUsage: "[patch]", Description: example("unapplied"),
		Usage: "list the patches still to apply, or those after a named one",
	}})
}

func top(c *call) error {
	if len(c.args) > 0 {
		return errUsage
	}
	if _, err := c.open(reading); err != nil {
		return err
	}
	name, err := c.top()
	if err != nil {
		return c.withStatus(nothingToDo, err)
	}
	c.printPatches(name)
	return nil
}

// findOptional is findPatch without the default.
func (c *call) findOptional(given string) (string, error) {
	if given == "" {
		return "", nil
	}
	return c.findPatch(given)
}

// next, given a patch, names that patch itself if it is unapplied. So does quilt, despite its manual.
func next(c *call) error {
	s, name, err := c.openAt(reading, (*call).findOptional)
	if err != nil {
		return err
	}
	if s.IsApplied(name) {
		return c.fail(nothingToDo, "Patch %s is currently applied", s.Label(name))
	}
	if name == "" {
		if name, err = c.next(); err != nil {
			return c.withStatus(nothingToDo, err)
		}
	}
	c.printPatches(name)
	return nil
}

func previous(c *call) error {
	s, name, err := c.openAt(reading, (*call).findPatch)
	if err != nil {
		return err
	}
	at := s.Series().Index(name)
	if at == 0 {
		return nothingToDo
	}
	c.printPatches(s.Series().Entries[at-1].Name)
	return nil
}

func applied(c *call) error {
	s, name, err := c.openAt(reading, (*call).findApplied)
	if err == nil {
		c.printPatches(s.Applied()[:slices.Index(s.Applied(), name)+1]...)
	}
	return err
}

func unapplied(c *call) error {
	s, name, err := c.openAt(reading, (*call).findOptional)
	if err != nil {
		return err
	}
	if name != "" {
		c.printPatches(s.Series().Names()[s.Series().Index(name)+1:]...)
		return nil
	}
	c.printPatches(quilt.Names(s.Unapplied())...)
	_, err = c.next()
	return err
}

func (c *call) printPatches(names ...string) {
	if len(names) > 0 {
		c.printData(c.stack.Prefix + strings.Join(names, "\n"+c.stack.Prefix) + "\n")
	}
}
