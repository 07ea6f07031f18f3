package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/gpudeb/gpudeb/source/lint"
	"github.com/urfave/cli/v2"
)

func lintCommand() *cli.Command {
	return &cli.Command{
		Name:      "lint",
		Usage:     "check the series, the patches' headers and the variants",
		ArgsUsage: "[DIR]",
		Description: `Applies the series in memory as dpkg-source would, and checks each DEP-3 header
and debian/variants. The patches may be applied or not. Findings have lintian's
tags where it has one. Only errors give exit status 1.

Example:
  gpudeb lint --fix`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "fix", Usage: "mend what needs no judgement, and change nothing else"},
			jsonFlag(),
		},
		Action: runLint,
	}
}

func runLint(c *cli.Context) error {
	if c.NArg() > 1 {
		return usageErrorf(c, "name at most one source tree")
	}
	report, err := lint.Tree(c.Context, cmp.Or(c.Args().First(), "."), lint.Options{Fix: c.Bool("fix")})
	if err != nil {
		return err
	}
	return showVerdict(c, report, !report.Findings.HasErrors(), func(w io.Writer) {
		for _, f := range report.Fixed {
			fmt.Fprintf(w, "%s: fixed: %s [%s]\n", f.File, f.Message, f.Tag)
		}
		printFindings(w, report.Findings)
	})
}
