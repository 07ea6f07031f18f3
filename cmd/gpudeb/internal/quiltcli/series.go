package quiltcli

import (
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/urfave/cli/v2"
)

var markOption = &cli.BoolFlag{Name: "v", Usage: "mark applied patches with +, and the top one with ="}

func init() {
	register(command{run: series, takes: none, needs: reading, paged: true, Command: &cli.Command{
		Name:        "series",
		Usage:       "list all patches in order",
		ArgsUsage:   "[--color[=always|auto|never]] [-v]",
		Description: example("series -v"),
		Flags:       []cli.Flag{markOption, colorOption},
	}})
	register(command{run: patchesOf, takes: atLeastOne, needs: reading, paged: true, Command: &cli.Command{
		Name:        "patches",
		Usage:       "list the patches that change any of the given files",
		ArgsUsage:   "[-v] [--color[=always|auto|never]] {file} [files...]",
		Description: example("patches Makefile"),
		Flags:       []cli.Flag{markOption, colorOption},
	}})
}

func series(c *call) error {
	c.printMarked(c.stack.Series().Names())
	return nil
}

func patchesOf(c *call) error {
	names, err := c.stack.Touching(c.filesFromRoot(c.args))
	if err != nil {
		return err
	}
	c.printMarked(names)
	return nil
}

// printMarked lists patches with their state in colour, and under -v as a mark.
func (c *call) printMarked(names []string) {
	isApplied := map[string]bool{}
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
		if !c.Has("v") {
			mark = ""
		}
		c.write(c.colors.paint(color, terminal.Data(mark+c.stack.Label(name))) + "\n")
	}
}
