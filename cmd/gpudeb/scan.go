package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/scan"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/urfave/cli/v2"
)

func init() { addCommand(scanCommand) }

func scanCommand() *cli.Command {
	return &cli.Command{
		Name:      "scan",
		Category:  groupGPU,
		Usage:     "find the source lines that a CUDA or ROCm release rejects",
		ArgsUsage: "[DIR]",
		Description: `Reads the C, C++, CUDA and HIP sources and the build files under DIR, as they
are now, with no compiler. Comments, strings, unused macros and branches that
the release does not take are passed over. A line that depends on how the
project is configured gets a warning instead of an error.

Example:
   gpudeb scan --for cuda=13.0 --for rocm=6.4`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "for", Usage: "the `TOOLKIT=RELEASE` to check against: cuda, rocm or hip-nvidia"},
			&cli.StringSliceFlag{Name: "target",
				Usage: "compile for `TARGET`, such as sm_80 (default: any that the release has)"},
			jsonFlag(),
		},
		Action: runScan,
	}
}

func runScan(c *cli.Context) error {
	if c.NArg() > 1 || !c.IsSet("for") {
		return usageErrorf(c, "name at most one directory, and a release: --for cuda=13.0 or --for rocm=6.4")
	}
	targets := strings.Fields(strings.ReplaceAll(strings.Join(c.StringSlice("target"), " "), ",", " "))
	toolchains, findings, err := scan.Goals(c.StringSlice("for"), targets)
	if err != nil {
		return usageErrorf(c, "%v", err)
	}
	dir := cmp.Or(c.Args().First(), ".")
	if info, err := os.Stat(dir); err != nil {
		return err
	} else if !info.IsDir() {
		return usageErrorf(c, "%s is not a directory; try %s", dir, filepath.Dir(dir))
	}
	tree, err := scan.Read(c.Context, files.Dir(dir))
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	for _, toolchain := range toolchains {
		found, err := tree.Check(c.Context, toolchain)
		if err != nil {
			return err
		}
		findings = slices.Concat(findings, placedUnder(dir, found))
	}
	return showFindings(c, findings)
}

func placedUnder(dir string, findings finding.List) finding.List {
	for i := range findings {
		findings[i].File = filepath.Join(dir, findings[i].File)
	}
	return findings
}
