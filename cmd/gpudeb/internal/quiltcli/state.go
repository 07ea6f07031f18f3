package quiltcli

import (
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: initialize, takes: none, needs: writing, Command: &cli.Command{
		Name:        "init",
		Usage:       "create .pc, which remembers where the patches and the series are",
		ArgsUsage:   "[--rebuild]",
		Description: example("init --rebuild"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "rebuild", Usage: "also record the patches that the tree already holds as applied"},
		},
	}})
	register(command{run: upgrade, takes: none, needs: reading | noSeries | anySeries, Command: &cli.Command{
		Name:        "upgrade",
		Usage:       "check that .pc has the current format",
		Description: example("upgrade"),
	}})
	register(command{run: snapshot, takes: none, needs: writing, Command: &cli.Command{
		Name:        "snapshot",
		Usage:       "remember the patched files as they are now, for diff --snapshot",
		ArgsUsage:   "[-d]",
		Description: example("snapshot"),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "d", Usage: "delete the snapshot instead"}},
	}})
}

func initialize(c *call) error {
	if c.Has("rebuild") {
		if _, err := c.stack.Adopt(); err != nil {
			return err
		}
		defer c.printPosition()
	}
	c.stack.Init()
	c.printf("The quilt meta-data is now initialized.\n")
	return nil
}

func upgrade(c *call) error {
	c.printf("The quilt meta-data in %s/ are already in the version %s format; nothing to do\n",
		c.stack.PCDir(), quilt.FormatVersion)
	return nil
}

func snapshot(c *call) error {
	if c.Has("d") {
		return c.stack.DropSnapshot()
	}
	return c.stack.Snapshot()
}
