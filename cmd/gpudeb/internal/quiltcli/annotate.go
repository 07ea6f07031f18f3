package quiltcli

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/quilt/history"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: annotate, paged: true, Command: &cli.Command{
		Name:        "annotate",
		Usage:       "show which applied patch wrote each line of a file",
		ArgsUsage:   "[-P patch] {file}",
		Description: example("annotate Makefile"),
		Flags:       []cli.Flag{&cli.StringFlag{Name: "P", Usage: "show the file as this `PATCH` leaves it"}},
	}})
}

func annotate(c *call) error {
	if len(c.args) != 1 {
		return errUsage
	}
	s, err := c.open(reading)
	if err != nil {
		return err
	}
	last, err := c.findApplied(c.value("P"))
	if err != nil {
		return err
	}
	file := c.fromRoot(c.args[0])
	annotation, err := history.Annotate(s, file, last)
	if err != nil {
		return err
	}
	if annotation.Patches == nil && !exists(file) {
		return c.fail(failed, "File %s does not exist", c.args[0])
	}
	var text strings.Builder
	for _, line := range annotation.Lines {
		number := ""
		if line.Patch != history.Upstream {
			number = strconv.Itoa(line.Patch + 1)
		}
		fmt.Fprintf(&text, "%s\t%s\n", number, bytes.TrimSuffix(line.Text, []byte("\n")))
	}
	if annotation.Patches != nil {
		text.WriteString("\n")
	}
	for i, patch := range annotation.Patches {
		fmt.Fprintf(&text, "%d\t%s\n", i+1, s.Label(patch))
	}
	c.printData(text.String())
	return nil
}
