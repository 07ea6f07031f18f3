package quiltcli

import "github.com/gpudeb/gpudeb/quilt"

func init() {
	register(&Command{
		Name: "init", Synopsis: "[--rebuild]",
		Summary: "create .pc, which remembers where the patches and the series are",
		Example: "init --rebuild",
		Options: []Option{{Long: "rebuild", Help: "also record the patches that the tree already holds as applied"}},
		run:     initialize,
	})
	register(&Command{
		Name:    "upgrade",
		Summary: "check that .pc has the current format",
		Example: "upgrade",
		run:     upgrade,
	})
	register(&Command{
		Name: "snapshot", Synopsis: "[-d]",
		Summary: "remember the patched files as they are, for diff --snapshot",
		Example: "snapshot",
		Options: []Option{{Short: "d", Help: "forget them instead"}},
		run:     snapshot,
	})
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
