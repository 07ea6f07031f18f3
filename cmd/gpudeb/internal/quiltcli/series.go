package quiltcli

import (
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/urfave/cli/v2"
)

var markOption = &cli.BoolFlag{Name: "v", Usage: "mark applied patches with +, and the top one with ="}

func init() {
	register(command{run: series, paged: true, Command: &cli.Command{
		Name:        "series",
		Usage:       "list all patches in order",
		ArgsUsage:   "[--color[=always|auto|never]] [-v]",
		Description: example("series -v"),
		Flags:       []cli.Flag{markOption, colorOption},
	}})
	register(command{run: patchesOf, paged: true, Command: &cli.Command{
		Name:        "patches",
		Usage:       "list the patches that change any of the given files",
		ArgsUsage:   "[-v] [--color[=always|auto|never]] {file} [files...]",
		Description: example("patches Makefile"),
		Flags:       []cli.Flag{markOption, colorOption},
	}})
}

func series(c *call) error {
	if len(c.args) > 0 {
		return errUsage
	}
	s, err := c.open(reading)
	if err != nil {
		return err
	}
	return c.printMarked(s.Series().Names())
}

func patchesOf(c *call) error {
	if len(c.args) == 0 {
		return errUsage
	}
	s, err := c.open(reading)
	if err != nil {
		return err
	}
	names, err := s.Touching(c.filesFromRoot())
	if err != nil {
		return err
	}
	return c.printMarked(names)
}

// printMarked lists patches with their state in colour, and under -v as a mark.
func (c *call) printMarked(names []string) error {
	colors, err := c.palette()
	if err != nil {
		return err
	}
	if colors == nil && !c.has("v") {
		c.printPatches(names...)
		return nil
	}
	isApplied := make(map[string]bool, len(c.stack.Applied()))
	for _, name := range c.stack.Applied() {
		isApplied[name] = true
	}
	for _, name := range names {
		mark, color := "  ", "series_una"
		if name == c.stack.Top() {
			mark, color = "= ", "series_top"
		} else if isApplied[name] {
			mark, color = "+ ", "series_app"
		}
		if !c.has("v") {
			mark = ""
		}
		c.write(colors.paint(color, terminal.Data(mark+c.stack.Label(name))) + "\n")
	}
	return nil
}
