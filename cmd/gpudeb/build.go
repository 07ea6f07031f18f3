package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder"
	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/report"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/urfave/cli/v2"
)

func buildCommand() *cli.Command {
	return &cli.Command{
		Name:      "build",
		Usage:     "build each cell and check what came out",
		ArgsUsage: "[PACKAGE]",
		Description: `For each suite and variant, build writes the versioned source package, builds its binaries offline and
unprivileged, and checks their GPU code and libraries. Build dependencies are installed once, into cached layers.
The packages, build.log and result.json go to OUT/SUITE/VARIANT. The source tree is never changed.

PACKAGE is a source tree (default: the current directory), a .dsc, or NAME/SUITE from the archive.
A cell that fails does not stop the others; the exit status is then 1.

Example:
   gpudeb build gpu-burn/trixie --suite bookworm -o out`,
		Flags: slices.Concat(cellFlags(), buildFlags(), []cli.Flag{
			&cli.BoolFlag{Name: "draft", Usage: "build quickly, with unrecorded edits, packages that are not to be shipped"},
			&cli.BoolFlag{Name: "skip-existing", Usage: "keep the built cells whose inputs have not changed"},
			&cli.StringFlag{Name: "plan", Usage: "take cells and versions from `FILE`, the output of plan --json",
				TakesFile: true},
			&cli.StringSliceFlag{Name: "cell", Usage: "build only the cell `ID` of --plan", DefaultText: "all"},
			jsonFlag(),
		}),
		Action: runBuild,
	}
}

// buildFlags say how to build. buildOptions reads them.
func buildFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Value: 1, Usage: "build `N` cells at once"},
		&cli.StringFlag{Name: "backend", Value: backend.Layered.String(),
			Usage: "build in `PLACE`: sandbox, sbuild, or host (no isolation)"},
		&cli.StringFlag{Name: "build-options", EnvVars: []string{"DEB_BUILD_OPTIONS"},
			Usage: "the `WORDS` of DEB_BUILD_OPTIONS, such as nocheck"},
		&cli.BoolFlag{Name: "ccache", Usage: "keep compiler output between builds, nvcc's and hipcc's too"},
		&cli.StringFlag{Name: "ccache-server", EnvVars: []string{"GPUDEB_CCACHE_SERVER"},
			Usage: "share that output through the Redis or HTTP server at `URL`; implies --ccache"},
		&cli.BoolFlag{Name: "ccache-read-only", EnvVars: []string{"GPUDEB_CCACHE_READ_ONLY"},
			Usage: "store nothing on that server"},
		&cli.BoolFlag{Name: "shell", Usage: "open a shell in a build that fails, or that has failed"},
		&cli.StringSliceFlag{Name: "with", Usage: "install `PACKAGE` for that shell; implies --shell"},
		&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show the log as it is written"},
		licenceFlag(),
		layersFlag(),
		allowFlag(),
		&cli.StringFlag{Name: "sign-key", Usage: "sign the results and --repo with the OpenPGP key `KEY`"},
		&cli.BoolFlag{Name: "test", Usage: "test each cell as gpudeb test does, and publish it only if it passes"},
	}, testFlags("skip-test", "test-timeout")...)
}

func licenceFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "accept-licence", Aliases: []string{"accept-license"},
		Usage: "accept the licence that `PACKAGE` shows when it is installed"}
}

func allowFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "allow", Usage: "accept packages that fail the check `TAG`, with a warning"}
}

func runBuild(c *cli.Context) error {
	options, err := buildOptions(c)
	if err != nil {
		return err
	}
	work, err := planToBuild(c)
	if err != nil {
		return err
	}
	screen.close()
	// A build is often of a few cells, which says nothing of the patches that the others need.
	isUnusedPatch := func(f finding.Finding) bool { return f.Tag == finding.TagUnusedPatch }
	printFindings(c.App.ErrWriter, slices.DeleteFunc(work.Findings, isUnusedPatch))

	results, err := builder.Build(c.Context, work.Jobs, options)
	if err != nil {
		return err
	}
	err = show(c, map[string][]result.Result{"cells": results}, func(w io.Writer) {
		fmt.Fprintf(w, "%s\nThe results are in %s\n", report.New(results).Text(), work.Out)
	})
	return cmp.Or(err, buildVerdict(results))
}

func buildOptions(c *cli.Context) (builder.Options, error) {
	options := builder.Options{
		Jobs: c.Int("jobs"), SkipExisting: c.Bool("skip-existing"), Ccache: c.Bool("ccache"),
		BuildOptions: strings.Fields(c.String("build-options")), AcceptLicences: listed(c, "accept-licence"),
		Repo: c.String("repo"), SignKey: c.String("sign-key"), Allow: listed(c, "allow"), Progress: screen.sink,
		SharedCcache:  backend.SharedCcache{Address: c.String("ccache-server"), ReadOnly: c.Bool("ccache-read-only")},
		ShellPackages: relation.Names(listed(c, "with")...),
	}
	if c.Bool("verbose") {
		screen.plain = true
		options.LogLine = func(cell, line string) {
			if options.Jobs > 1 {
				line = cell + "| " + line
			}
			fmt.Fprintln(c.App.ErrWriter, terminal.Strip(line))
		}
	}
	shell := c.Bool("shell") || c.IsSet("with")
	if shell {
		options.Shell = func() {
			fmt.Fprintln(c.App.ErrWriter, "The build failed. This is a shell in its tree; leave it with exit.\n"+
				"To go on building, run debian/rules binary. What you change in the source will be saved as a patch.")
		}
	}
	switch {
	case options.Jobs < 1:
		return options, usageErrorf(c, "--jobs begins at 1")
	case shell && options.Jobs > 1:
		return options, usageErrorf(c, "--shell needs the terminal to itself; leave out --jobs")
	case shell && !terminal.Is(os.Stdin):
		return options, usageErrorf(c, "--shell needs a terminal")
	}
	var err error
	options.Backend, err = backend.Named(c.String("backend"))
	if err != nil {
		return options, usageErrorf(c, "%v", err)
	}
	if c.IsSet("arch") { // before that architecture's indexes are fetched
		if err := backend.Check(c.Context, options.Backend, c.String("arch")); err != nil {
			return options, err
		}
	}
	if c.Bool("test") || c.Bool("gpu") {
		test, err := testOptions(c, "skip-test", "test-timeout")
		if err != nil {
			return options, err
		}
		options.Test = &test
	}
	options.Cache, err = layerCache(c)
	return options, err
}

// planToBuild makes a plan, or thaws the one given.
func planToBuild(c *cli.Context) (*plan.Work, error) {
	options, err := planOptions(c, screen.sink("plan"))
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"plan", "official", "counter", "build-number", "sign-key"} {
		if options.Draft && c.IsSet(name) {
			return nil, usageErrorf(c, "a draft is not to be shipped, so --draft does not go with --%s", name)
		}
	}
	if !c.IsSet("plan") {
		if c.IsSet("cell") {
			return nil, usageErrorf(c, "--cell needs --plan; without one, choose cells with --suite and --variant")
		}
		return plan.Open(c.Context, packageName(c), options)
	}
	for _, name := range []string{"suite", "variant", "official", "counter", "build-number", "profile", "backports"} {
		if c.IsSet(name) {
			return nil, usageErrorf(c, "--plan has decided --%s already; choose among its cells with --cell", name)
		}
	}
	frozen, err := plan.Read(c.String("plan"))
	if err != nil {
		return nil, err
	}
	pkg, err := plan.Load(c.Context, packageName(c), options)
	if err != nil {
		return nil, err
	}
	return frozen.Thaw(c.Context, pkg, options, listed(c, "cell")...)
}

func buildVerdict(results []result.Result) error {
	ok, broke := true, false
	for _, r := range results {
		ok, broke = ok && r.OK(), broke || r.Status == result.Errored || hasToolFailure(r.TestErrors())
	}
	return verdict(ok, broke)
}
