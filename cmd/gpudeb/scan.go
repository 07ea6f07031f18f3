package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/scan"
	"github.com/gpudeb/gpudeb/gpu/transition"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/urfave/cli/v2"
)

func scanCommand() *cli.Command {
	return &cli.Command{
		Name:      "scan",
		Usage:     "find the source lines that a CUDA or ROCm release rejects",
		ArgsUsage: "[DIR|FILE.dsc|NAME/SUITE]",
		Description: `Reads the C, C++, CUDA and HIP sources and the build files under DIR, as they
are now, with no compiler. A source package is read with its patches applied.
Comments, strings, unused macros and branches that the release does not take
are passed over. A line that depends on how the project is configured gets a
warning instead of an error.

With --suite, it scans each source of the suite that uses the toolkit, and says
whether it breaks, loses GPUs or only needs a rebuild.

Example:
   gpudeb scan --for cuda=13.0 --for rocm=6.4
   gpudeb scan gpu-burn/trixie --for cuda=11.8
   gpudeb scan --suite trixie --for cuda=13.0`,
		Flags: append(flagsNamed(targetFlags(), "arch", "mirror", "extra-repository-key", "refresh", "offline"),
			&cli.StringSliceFlag{Name: "for", Usage: "the `TOOLKIT=RELEASE` to check against: cuda, rocm or hip-nvidia"},
			&cli.StringSliceFlag{Name: "target",
				Usage: "compile for `TARGET`, such as sm_80 (default: any that the release has)"},
			&cli.StringSliceFlag{Name: "suite", Usage: "scan every source of `SUITE` that uses the toolkit"},
			jsonFlag(),
		),
		Action: runScan,
	}
}

func runScan(c *cli.Context) error {
	if c.NArg() > 1 || !c.IsSet("for") {
		return usageErrorf(c, "name at most one directory or package, and a release: --for cuda=13.0 or --for rocm=6.4")
	}
	toolchains, findings, err := scan.Goals(c.StringSlice("for"), listed(c, "target"))
	if err != nil {
		return usageErrorf(c, "%v", err)
	}
	if c.IsSet("suite") {
		return runTransition(c, toolchains, findings)
	}
	tree, dir, err := readForScan(c, packageName(c))
	if err != nil {
		return err
	}
	for _, toolchain := range toolchains {
		found, err := tree.Check(c.Context, toolchain)
		if err != nil {
			return err
		}
		findings = slices.Concat(findings, placedUnder(dir, found))
	}
	value := map[string]finding.List{"findings": findings}
	return showVerdict(c, value, !findings.HasErrors(), func(w io.Writer) { printFindings(w, findings) })
}

// readForScan also returns the directory that the tree's files are in, if they are on the disk.
func readForScan(c *cli.Context, name string) (tree *scan.Tree, dir string, err error) {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		tree, err = scan.Read(c.Context, files.Dir(name))
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", name, err)
		}
		return tree, name, nil
	case err == nil && filepath.Ext(name) != ".dsc":
		return nil, "", usageErrorf(c, "%s is not a directory; try %s", name, filepath.Dir(name))
	}
	options, err := originOptions(c, screen.sink("scan"))
	if err != nil {
		return nil, "", err
	}
	tree, err = transition.Read(c.Context, name, options)
	return tree, "", err
}

func placedUnder(dir string, findings finding.List) finding.List {
	for i := range findings {
		findings[i].File = filepath.Join(dir, findings[i].File)
	}
	return findings
}

func runTransition(c *cli.Context, goals []gpu.Toolchain, findings finding.List) error {
	suites := listed(c, "suite")
	if c.Args().Present() || len(suites) != 1 || len(goals) != 1 || goals[0].Toolkit == gpu.HIPNVIDIA {
		return usageErrorf(c, "--suite takes one suite, one release of cuda or rocm, and no package; "+
			"for one package, write NAME/SUITE")
	}
	suite, err := archive.LookupSuite(suites[0])
	if err != nil {
		return err
	}
	options, err := originOptions(c, screen.sink("scan"))
	if err != nil {
		return err
	}
	report, err := transition.Survey(c.Context, suite, goals[0], options)
	if err != nil {
		return err
	}
	report.Findings, report.OK = findings, report.OK && !findings.HasErrors()
	return showVerdict(c, report, report.OK, func(w io.Writer) { printTransition(w, report) })
}

func printTransition(w io.Writer, report transition.Report) {
	const shown = 5
	printFindings(w, report.Findings)
	for _, outcome := range report.Sources {
		errors := outcome.Findings.Of(finding.Error)
		printFindings(w, placedUnder(outcome.Source, errors[:min(shown, len(errors))]))
	}
	fmt.Fprintf(w, "%s, from %s %s to %s:\n", report.Suite, report.Toolkit.Title(), report.From, report.To)
	if len(report.Sources) == 0 {
		fmt.Fprintln(w, "no source uses it")
		return
	}
	printTable(w, func(w io.Writer) {
		fmt.Fprintln(w, "SOURCE\tERRORS\tWARNINGS\tOUTCOME")
		for _, outcome := range report.Sources {
			errors, warnings := outcome.Findings.Of(finding.Error), outcome.Findings.Of(finding.Warning)
			fmt.Fprintf(w, "%s\t%d\t%d\t%s\n", outcome.Source, len(errors), len(warnings), phraseOutcome(outcome))
		}
	})
	if slices.ContainsFunc(report.Sources, func(o transition.Outcome) bool { return len(o.Findings) > 0 }) {
		fmt.Fprintf(w, "to see every line, add --json, or run: gpudeb scan SOURCE/%s --for %s=%s\n",
			report.Suite, report.Toolkit.Descriptor().Label, report.To)
	}
}

func phraseOutcome(outcome transition.Outcome) string {
	loses := "loses " + strings.Join(outcome.Lost, " ")
	switch {
	case outcome.Status == transition.NotScanned:
		return "could not be scanned"
	case outcome.Status == transition.Rebuild:
		return "a rebuild is enough"
	case outcome.Status == transition.LosesGPUs:
		return loses
	case len(outcome.Lost) > 0:
		return "breaks, and " + loses
	}
	return "breaks"
}
