package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/source"
	"github.com/urfave/cli/v2"
)

func init() {
	addCommand(func() *cli.Command {
		return &cli.Command{
			Name:      "source",
			Category:  groupBuild,
			Usage:     "write each cell's source package",
			ArgsUsage: "[PACKAGE]",
			Description: `Writes a .dsc, its tarballs and a _source.changes into OUT/SUITE/VARIANT. Each is self-contained: plain sbuild,
a buildd or a PPA builds it with no gpudeb. Equal inputs give equal bytes, and the tree is not changed.

PACKAGE is a source tree (default: the current directory), a .dsc, or NAME/SUITE from the archive.
The exit status is 1 if a source package cannot be written. Missing build dependencies are only a warning.

Example:
   gpudeb source --suite bookworm --variant cuda -o ../upload`,
			Flags:  append(cellFlags(), jsonFlag()),
			Action: runSource,
		}
	})
}

// sourceResult is one cell's source package. Dsc is empty if it could not be written.
type sourceResult struct {
	ID      string `json:"id"`
	Source  string `json:"source"`
	Version string `json:"version"`
	source.Written
	Findings finding.List `json:"findings"`

	cell *plan.Cell
}

func runSource(c *cli.Context) error {
	var screen display
	defer screen.close()
	job, err := loadCells(c, screen.sink("source"))
	if err != nil {
		return err
	}
	job.Options.SkipScan = true
	made, err := plan.Make(c.Context, job.Package, job.Options)
	if err != nil {
		return err
	}
	results := make([]*sourceResult, len(made.Cells))
	for i, cell := range made.Cells {
		results[i] = &sourceResult{ID: cell.ID, Source: cell.Source, Version: cell.Version, Findings: cell.Findings, cell: cell}
	}
	if err := parallel.Each(results, func(r *sourceResult) error { return r.write(c, job) }); err != nil {
		return err
	}
	screen.close()
	err = show(c, map[string]any{"cells": results, "findings": made.Findings}, func(w io.Writer) { printSources(w, results, made.Findings) })
	if err == nil && slices.ContainsFunc(results, func(r *sourceResult) bool { return r.Dsc == "" }) {
		return errVerdict
	}
	return err
}

func (r *sourceResult) write(c *cli.Context, job *cellJob) error {
	if r.Files = []string{}; !r.cell.Writable {
		return nil
	}
	r.Findings = slices.Clone(r.Findings)
	for i, f := range r.Findings {
		if f.Severity == finding.Error { // it would stop a build here, but the package may be meant for elsewhere
			r.Findings[i].Severity = finding.Warning
		}
	}
	written, err := job.Package.Write(c.Context, r.cell.Spec, filepath.Join(job.Options.Out, r.ID))
	if err == nil {
		r.Written = written
	} else if problems := finding.From(err); problems != nil {
		r.Findings, err = problems, nil
	}
	return err
}

func printSources(w io.Writer, results []*sourceResult, general finding.List) {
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
