package quiltcli

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/quilt/history"
)

func init() {
	register(&Command{
		Name:     "graph",
		Synopsis: "[--all] [--reduce] [--lines[=num]] [--edge-labels=files] [-T ps] [patch]",
		Summary:  "draw, for Graphviz, what the top patch or a named one builds on, and what builds on it",
		Details:  "By default a patch builds on the last one before it that changes the same file. Only applied patches count.",
		Example:  "graph --all --lines",
		Options: []Option{
			{Long: "all", Help: "draw all applied patches"},
			{Long: "reduce", Help: "leave out an edge that a longer path implies"},
			{Long: "lines", Value: "NUM", Optional: true, Help: "relate only changes that meet when each has NUM lines of context (default 2)"},
			{Long: "edge-labels", Value: "files", Help: "name the shared files on each edge"},
			{Short: "T", Value: "ps", Help: "have dot turn the graph into PostScript"},
		},
		run: graph,
	})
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
	_, err = c.Write(text)
	return err
}
