package quiltcli

import (
	"os"
	"runtime"
	"slices"

	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: pop, takes: aPatch, needs: writing | anySeries, find: (*call).goal, Command: &cli.Command{
		Name:      "pop",
		Usage:     "take off the top patch, the top num patches, or all above a named one",
		ArgsUsage: "[-afRqv] [--refresh] [num|patch]",
		Description: `The command stops at a patch whose files have edits that are in no patch.
The exit status is 2 if there was nothing to pop.` + example("pop -a"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "a", Usage: "take off all patches"},
			&cli.BoolFlag{Name: "f", Usage: "go on despite edits, and keep a copy of the edited files"},
			&cli.BoolFlag{Name: "R", Usage: "cancel an earlier -f; the search for edits is always made"},
			&cli.BoolFlag{Name: "q", Usage: "print fewer messages"},
			&cli.BoolFlag{Name: "v", Usage: "has no effect; it is accepted because quilt has it"},
			&cli.BoolFlag{Name: "refresh", Usage: "refresh each patch before it comes off"},
		},
	}})
}

func pop(c *call) error {
	force := c.Last("f", "R").Name == "f"
	if force && c.Has("refresh") {
		return c.refuse("Options -f and --refresh are mutually exclusive")
	}
	count, err := c.popCount(c.patch)
	if err != nil {
		return err
	}
	tell := func(popped *quilt.Popped) {
		c.tellPopped(popped, c.Has("q"))
		c.endStep()
	}
	atOnce := count
	if c.Has("refresh") {
		atOnce = 1
	}
	for range count / atOnce {
		if c.Has("refresh") {
			if err := c.autoRefresh(); err != nil {
				return err
			}
		}
		if err := c.stack.PopMany(c.steps(atOnce), quilt.PopOptions{Force: force}, tell); err != nil {
			return err
		}
	}
	c.printPosition()
	overlapDiskWaits()
	return nil
}

// overlapDiskWaits lets the commit free several directories at once, unless the user has set GOMAXPROCS.
// Each may wait for the disk, but too briefly for Go to start another thread by itself.
func overlapDiskWaits() {
	const threads = 8
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), threads))
	}
}

func (c *call) popCount(goal string) (int, error) {
	applied := c.stack.Applied()
	count, isCount := asCount(c.firstArg())
	switch {
	case isCount:
	case goal != "":
		if _, err := appliedPatch(c, goal); err != nil {
			return 0, err
		}
		count = len(applied) - 1 - slices.Index(applied, goal)
	case c.Has("a"):
		count = len(applied)
	default:
		count = 1
	}
	count = min(count, len(applied))
	if count > 0 {
		return count, nil
	}
	c.warnf("No patch removed\n")
	if len(applied) == 0 && c.explains() {
		c.hintAtLostState()
	}
	return 0, nothingToDo
}

func (c *call) tellPopped(popped *quilt.Popped, quiet bool) {
	if len(popped.Removed)+len(popped.Restored) == 0 {
		c.printf("Patch %s appears to be empty, removing\n", c.stack.Label(popped.Name))
		return
	}
	c.printf("Removing patch %s\n", c.stack.Label(popped.Name))
	if quiet {
		return
	}
	for _, file := range popped.Removed {
		c.printf("Removing %s\n", file)
	}
	for _, file := range popped.Restored {
		c.printf("Restoring %s\n", file)
	}
}

func (c *call) printPosition() {
	if top := c.stack.Top(); top != "" {
		c.printf("Now at patch %s\n", c.stack.Label(top))
	} else {
		c.printf("No patches applied\n")
	}
}
