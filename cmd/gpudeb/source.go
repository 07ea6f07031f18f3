package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/urfave/cli/v2"
)

func sourceCommand() *cli.Command {
	return &cli.Command{
		Name:      "source",
		Usage:     "write each cell's source package",
		ArgsUsage: "[PACKAGE]",
		Description: `Writes a .dsc, its tarballs and a _source.changes into OUT/SUITE/VARIANT. Each is self-contained,
so sbuild or a PPA builds it without gpudeb. Equal inputs give equal bytes, and the tree is not changed.

PACKAGE is a source tree (default: the current directory), a .dsc, or from the archive
NAME/SUITE or NAME=VERSION.
The exit status is 1 if a source package cannot be written. Missing build dependencies are only a warning.

Example:
   gpudeb source --suite bookworm --variant cuda -o ../upload`,
		Flags: append(cellFlags(),
			&cli.StringFlag{Name: "sign-key", Usage: "sign the .dsc and the .changes with the OpenPGP key `KEY`"},
			jsonFlag()),
		Action: runSource,
	}
}

func runSource(c *cli.Context) error {
	options, err := planOptions(c, screen.sink("source"))
	if err != nil {
		return err
	}
	options.SkipScan = true
	work, err := plan.Open(c.Context, packageName(c), options)
	if err != nil {
		return err
	}
	sources, err := builder.WriteSources(c.Context, work.Jobs, c.String("sign-key"))
	if err != nil {
		return err
	}
	text := func(w io.Writer) { printSources(w, sources, work.Findings) }
	unwritten := slices.ContainsFunc(sources, func(s *builder.Source) bool { return s.Dsc == "" })
	return showVerdict(c, map[string]any{"cells": sources, "findings": work.Findings}, !unwritten, text)
}

func printSources(w io.Writer, results []*builder.Source, general finding.List) {
	for i, r := range results {
		if r.Dsc == "" {
			fmt.Fprintf(w, "%s: not written\n", r.ID)
		} else {
			fmt.Fprintf(w, "%s: %s\n", r.ID, r.Dsc)
		}
		if i > 0 && len(r.Findings) > 0 && slices.Equal(r.Findings, results[i-1].Findings) {
			fmt.Fprintln(w, "  as above")
			continue
		}
		for _, f := range r.Findings {
			fmt.Fprintf(w, "  %s\n", strings.ReplaceAll(f.Labelled(), "\n", "\n  "))
		}
	}
	printFindings(w, general)
}
