package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/report"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/trial"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/probe"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/urfave/cli/v2"
)

func testCommand() *cli.Command {
	return &cli.Command{
		Name:      "test",
		Usage:     "install, upgrade, load and run the packages that were built",
		ArgsUsage: "DIR [DIR...]",
		Description: `test takes each result in or below the directories, and tries its packages in a minimal system.
It installs and purges them, upgrades to them, resolves their libraries, and runs lintian and their autopkgtests.
The verdicts go to result.json, and the logs go to tests/ beside it. The exit status is 1 if any test fails.

Without --gpu the tests see no GPU, and OpenCL runs on the CPU. With it, a GPU cell fails unless a test ran there.
Give the same --repo and --extra-repository as to build, if the packages depend on what is in them.

Example:
   gpudeb test saxpy-build --gpu`,
		Flags: slices.Concat(testFlags("skip", "timeout"), []cli.Flag{
			&cli.BoolFlag{Name: "dependents",
				Usage: "also run the autopkgtests of the suite's packages that depend on what is replaced"},
			&cli.BoolFlag{Name: "shell", Usage: "open a shell in the system of a test that fails"},
			licenceFlag(), layersFlag(),
		}, without(targetFlags(), "suite", "variant", "profile"), []cli.Flag{jsonFlag()}),
		Action: runTest,
	}
}

// testFlags say how to test. Two of them take the names that suit the command. testOptions reads them.
func testFlags(skip, timeout string) []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "gpu", Usage: "give the autopkgtests this machine's GPUs"},
		skipFlag(skip),
		&cli.DurationFlag{Name: timeout, Value: trial.DefaultTimeout, DefaultText: "1h",
			Usage: "fail a test that takes longer than `TIME`, such as 90s or 20m"},
	}
}

func skipFlag(name string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: "leave out the `TEST`: " + strings.Join(trial.Kinds(), ", ")}
}

func testOptions(c *cli.Context, skip, timeout string) (options trial.Options, err error) {
	options = trial.Options{
		Skip: listed(c, skip), Timeout: c.Duration(timeout), Dependents: c.Bool("dependents"),
		AcceptLicences: listed(c, "accept-licence"), Progress: screen.sink, Target: targetOfResult(c),
	}
	if c.Bool("gpu") {
		access, err := probe.MachineAccess(c.Context)
		if err != nil {
			return options, fmt.Errorf("--gpu: %w", err)
		}
		options.GPU = &access
	}
	if err := options.Check(); err != nil {
		return options, usageErrorf(c, "%v", err)
	}
	options.Cache, err = layerCache(c)
	return options, err
}

// targetOfResult reads apt's settings only when a test needs the archive. With an image, none does.
func targetOfResult(c *cli.Context) func(result.Result) (*archive.Target, error) {
	planning := sync.OnceValues(func() (plan.Options, error) { return planOptions(c, screen.sink("indexes")) })
	return func(r result.Result) (*archive.Target, error) {
		if err := backend.Check(c.Context, backend.Layered, r.Architecture); err != nil {
			return nil, err
		}
		options, err := planning()
		if err != nil {
			return nil, err
		}
		return options.TargetOf(r)
	}
}

func runTest(c *cli.Context) error {
	if !c.Args().Present() {
		return usageErrorf(c, "name the directories that hold the results")
	}
	options, err := testOptions(c, "skip", "timeout")
	if err != nil {
		return err
	}
	if c.Bool("shell") {
		if !terminal.Is(os.Stdin) {
			return usageErrorf(c, "--shell needs a terminal")
		}
		options.Progress = nil
		options.Shell = func(test string, findings finding.List) {
			printFindings(c.App.ErrWriter, findings)
			fmt.Fprintf(c.App.ErrWriter, "The test %s failed. This is root's shell in its system; leave it with exit.\n", test)
		}
	}
	tested, err := report.Test(c.Context, c.Args().Slice(), options, screen.close)
	if err != nil {
		return err
	}
	broke := slices.ContainsFunc(tested.Cells, func(cell trial.Outcome) bool { return hasToolFailure(cell.Findings) })
	err = show(c, tested, func(w io.Writer) { _, _ = w.Write(tested.Text()) })
	return cmp.Or(err, verdict(tested.OK, broke))
}

func hasToolFailure(findings finding.List) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Tag == finding.TagToolFailure })
}
