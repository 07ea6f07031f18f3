package quiltcli

import (
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: initialize, Command: &cli.Command{
		Name:        "init",
		Usage:       "create .pc, which remembers where the patches and the series are",
		ArgsUsage:   "[--rebuild]",
		Description: example("init --rebuild"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "rebuild", Usage: "also record the patches that the tree already holds as applied"},
		},
	}})
	register(command{run: upgrade, Command: &cli.Command{
		Name:        "upgrade",
		Usage:       "check that .pc has the current format",
		Description: example("upgrade"),
	}})
	register(command{run: snapshot, Command: &cli.Command{
		Name:        "snapshot",
		Usage:       "remember the patched files as they are now, for diff --snapshot",
		ArgsUsage:   "[-d]",
		Description: example("snapshot"),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "d", Usage: "delete the snapshot instead"}},
	}})
}

func (c *call) openWithoutArguments(needs access) (*quilt.Stack, error) {
	if len(c.args) > 0 {
		return nil, errUsage
	}
	return c.open(needs)
}

func initialize(c *call) error {
	s, err := c.openWithoutArguments(writing)
	if err != nil {
		return err
	}
	if c.has("rebuild") {
		if _, err := s.Adopt(); err != nil {
			return err
		}
		defer c.printPosition()
	}
	s.Init()
	c.printf("The quilt meta-data is now initialized.\n")
	return nil
}

func upgrade(c *call) error {
	s, err := c.openWithoutArguments(reading | noSeries | anySeries)
	if err == nil {
		c.printf("The quilt meta-data in %s/ are already in the version %s format; nothing to do\n", s.PCDir(), quilt.FormatVersion)
	}
	return err
}

func snapshot(c *call) error {
	s, err := c.openWithoutArguments(writing)
	if err != nil {
		return err
	}
	if c.has("d") {
		return s.DropSnapshot()
	}
	return s.Snapshot()
}
