package quiltcli

import (
	"cmp"

	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
)

func init() {
	register(&Command{
		Name:     "fold",
		Synopsis: "[-R] [-q] [-f] [-p strip-level]",
		Summary:  "apply the patch on standard input as part of the top patch",
		Example:  "fold < ../follow-up.patch",
		Options: []Option{
			{Short: "R", Help: "apply it in reverse"},
			{Short: "q", Help: "say less"},
			{Short: "f", Help: "keep the hunks that apply when others fail"},
			{Short: "p", Value: "N", Help: "strip N directories from its file names (default 1)"},
		},
		run: fold,
	})
}

func fold(c *call) error {
	const source = "standard input"
	strip, isCount := asCount(cmp.Or(c.value("p"), "1"))
	if !isCount || len(c.args) > 0 {
		return errUsage
	}
	text, err := readInput(source, c.stdin)
	if err != nil {
		return err
	}
	s, _, err := c.openAt(writing, (*call).findPatch)
	if err != nil {
		return err
	}
	p, err := patches.Parse(source, text)
	if err != nil {
		return err
	}
	result, err := s.Fold(p, quilt.FoldOptions{Strip: strip, Fuzz: c.fuzz, Reverse: c.has("R"), Force: c.has("f"), Dir: c.subdir})
	if err != nil {
		return err
	}
	c.printf("%s", c.transcript(result, true))
	c.explainFailure(append(result.Findings(), p.Warnings...))
	if !result.OK() && !c.has("f") {
		return failed
	}
	return nil
}
