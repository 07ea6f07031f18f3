package quiltcli

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/quilt/blame"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: annotate, takes: justOne, needs: reading, find: appliedPatch, paged: true, Command: &cli.Command{
		Name:        "annotate",
		Usage:       "show which applied patch wrote each line of a file",
		ArgsUsage:   "[-P patch] {file}",
		Description: example("annotate Makefile"),
		Flags:       []cli.Flag{&cli.StringFlag{Name: "P", Usage: "show the file as this `PATCH` leaves it"}},
	}})
}

func annotate(c *call) error {
	file := c.fromRoot(c.args[0])
	annotation, err := blame.Annotate(c.stack, file, c.patch)
	if err != nil {
		return err
	}
	if annotation.Patches == nil && !exists(file) {
		return c.fail(failed, "File %s does not exist", c.args[0])
	}
	var text strings.Builder
	for _, line := range annotation.Lines {
		number := ""
		if line.Patch != blame.Upstream {
			number = strconv.Itoa(line.Patch + 1)
		}
		fmt.Fprintf(&text, "%s\t%s\n", number, bytes.TrimSuffix(line.Text, []byte("\n")))
	}
	if annotation.Patches != nil {
		text.WriteString("\n")
	}
	for i, patch := range annotation.Patches {
		fmt.Fprintf(&text, "%d\t%s\n", i+1, c.stack.Label(patch))
	}
	c.printData(text.String())
	return nil
}
