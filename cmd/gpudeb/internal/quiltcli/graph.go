package quiltcli

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/quilt/history"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: graph, Command: &cli.Command{
		Name:      "graph",
		Usage:     "print a Graphviz graph of which applied patches build on which",
		ArgsUsage: "[--all] [--reduce] [--lines[=num]] [--edge-labels=files] [-T ps] [patch]",
		Description: `The graph shows what the top patch, or a named one, builds on and what builds on it.
By default, a patch builds on the last one before it that changes the same file.` + example("graph --all --lines"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "all", Usage: "draw all applied patches"},
			&cli.BoolFlag{Name: "reduce", Usage: "leave out an edge that a longer path implies"},
			optional("lines", "link only changes that meet when each has `NUM` lines of context (default: 2)"),
			&cli.StringFlag{Name: "edge-labels", Usage: "name the shared `files` on each edge"},
			&cli.StringFlag{Name: "T", Usage: "have dot turn the graph into PostScript (`ps`)"},
		},
	}})
}

func graph(c *call) error {
	context, err := strconv.Atoi(cmp.Or(c.value("lines"), "2"))
	if err != nil || context < 0 || c.has("all") && len(c.args) > 0 || c.has("edge-labels") && c.value("edge-labels") != "files" ||
		c.has("T") && c.value("T") != "ps" {
		return errUsage
	}
	if !c.has("lines") {
		context = history.ByFile
	}
	s, patch, err := c.openAt(reading, (*call).findApplied)
	if err != nil {
		return err
	}
	g, err := history.Dependencies(s, context)
	if err != nil {
		return err
	}
	if c.has("all") {
		patch = ""
	} else {
		g.Focus(patch)
	}
	if c.has("reduce") {
		g.Reduce()
	}
	text := g.Dot(patch, c.has("edge-labels"))
	if c.has("T") {
		dot := tool.Tool{Name: "dot", Package: "graphviz"}.Command(c.ctx, "-Tps")
		dot.Stdin = bytes.NewReader(text)
		if text, err = tool.Output(dot); err != nil {
			return err
		}
	}
	c.printData(string(text))
	return nil
}
