package quiltcli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: top, takes: none, needs: reading, Command: &cli.Command{
		Name: "top", Description: example("top"),
		Usage: "name the last applied patch",
	}})
	register(command{run: next, takes: aPatch, needs: reading, find: namedPatch, Command: &cli.Command{
		Name: "next", ArgsUsage: "[patch]", Description: example("next"),
		Usage: "name the patch that push would apply",
	}})
	register(command{run: previous, takes: aPatch, needs: reading, find: anyPatch, Command: &cli.Command{
		Name: "previous", ArgsUsage: "[patch]", Description: example("previous"),
		Usage: "name the patch before the top one, or before a named one",
	}})
	register(command{run: applied, takes: aPatch, needs: reading, find: appliedPatch, paged: true, Command: &cli.Command{
		Name: "applied", ArgsUsage: "[patch]", Description: example("applied"),
		Usage: "list the applied patches, or those up to a named one",
	}})
	register(command{run: unapplied, takes: aPatch, needs: reading, find: namedPatch, paged: true, Command: &cli.Command{
		Name: "unapplied", ArgsUsage: "[patch]", Description: example("unapplied"),
		Usage: "list the patches still to apply, or those after a named one",
	}})
}

func top(c *call) error {
	name, err := c.top()
	if err != nil {
		return c.withStatus(nothingToDo, err)
	}
	c.printPatches(name)
	return nil
}

// namedPatch is the finder without a default.
func namedPatch(c *call, given string) (string, error) {
	if given == "" {
		return "", nil
	}
	return anyPatch(c, given)
}

// next, given a patch, names that patch itself if it is unapplied. So does quilt, despite its manual.
func next(c *call) error {
	if c.stack.IsApplied(c.patch) {
		return c.fail(nothingToDo, "Patch %s is currently applied", c.stack.Label(c.patch))
	}
	first, err := c.next()
	if err != nil {
		return c.withStatus(nothingToDo, err)
	}
	c.printPatches(cmp.Or(c.patch, first))
	return nil
}

func previous(c *call) error {
	at := c.stack.Series().Index(c.patch)
	if at == 0 {
		return nothingToDo
	}
	c.printPatches(c.stack.Series().Entries[at-1].Name)
	return nil
}

func applied(c *call) error {
	names := c.stack.Applied()
	c.printPatches(names[:slices.Index(names, c.patch)+1]...)
	return nil
}

func unapplied(c *call) error {
	if series := c.stack.Series(); c.patch != "" {
		c.printPatches(series.Names()[series.Index(c.patch)+1:]...)
		return nil
	}
	c.printPatches(quilt.Names(c.stack.Unapplied())...)
	_, err := c.next()
	return err
}

func (c *call) printPatches(names ...string) {
	if len(names) > 0 {
		c.printData(c.stack.Prefix + strings.Join(names, "\n"+c.stack.Prefix) + "\n")
	}
}
