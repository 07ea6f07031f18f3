package quiltcli

import (
	"cmp"

	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: fold, takes: none, Command: &cli.Command{
		Name:        "fold",
		Usage:       "apply the patch on standard input as part of the top patch",
		ArgsUsage:   "[-R] [-q] [-f] [-p strip-level]",
		Description: example("fold < ../follow-up.patch"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "R", Usage: "apply the patch in reverse"},
			&cli.BoolFlag{Name: "q", Usage: "print fewer messages"},
			&cli.BoolFlag{Name: "f", Usage: "keep the hunks that apply even if others fail"},
			&cli.StringFlag{Name: "p", Usage: "strip `N` directories from the patch's file names (default: 1)"},
		},
	}})
}

func fold(c *call) error {
	strip, isCount := asCount(cmp.Or(c.Value("p"), "1"))
	if !isCount {
		return errUsage
	}
	text, err := c.readInput()
	if err != nil {
		return err
	}
	if err := c.openPatch(writing, anyPatch); err != nil {
		return err
	}
	p, err := patches.Parse(standardInput, text)
	if err != nil {
		return err
	}
	options := quilt.FoldOptions{Strip: strip, Fuzz: c.fuzz, Reverse: c.Has("R"), Force: c.Has("f"), Dir: c.subdir}
	result, err := c.stack.Fold(p, options)
	if err != nil {
		return err
	}
	c.printTranscript(result, true)
	c.explainFailure(append(result.Findings(), p.Warnings...))
	if !result.OK() && !c.Has("f") {
		return failed
	}
	return nil
}
