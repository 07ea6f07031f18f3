package quiltcli

import (
	"cmp"

	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/quilt/blame"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: graph, takes: aPatch, needs: reading, find: appliedPatch, Command: &cli.Command{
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
	context, isCount := asCount(cmp.Or(c.Value("lines"), "2"))
	if !isCount || c.Has("all") && len(c.args) > 0 ||
		c.Has("edge-labels") && c.Value("edge-labels") != "files" || c.Has("T") && c.Value("T") != "ps" {
		return errUsage
	}
	if !c.Has("lines") {
		context = blame.ByFile
	}
	g, err := blame.Dependencies(c.stack, context)
	if err != nil {
		return err
	}
	if c.Has("all") {
		c.patch = ""
	} else {
		g.Focus(c.patch)
	}
	if c.Has("reduce") {
		g.Reduce()
	}
	text := g.Dot(c.patch, c.Has("edge-labels"))
	if c.Has("T") {
		text, err = tool.Tool{Name: "dot", Package: "graphviz"}.Filter(c.ctx, text, "-Tps")
	}
	c.printData(string(text))
	return err
}
