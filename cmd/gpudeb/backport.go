package main

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/builder/chain"
	"github.com/gpudeb/gpudeb/builder/report"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/urfave/cli/v2"
)

func backportCommand() *cli.Command {
	return &cli.Command{
		Name:      "backport",
		Usage:     "bring packages, and all that they need, to an older suite",
		ArgsUsage: "[PACKAGE...]",
		Description: `Finds what else the packages need, simulates the whole route, and builds it in order into the apt
repository that --repo names. Each packaging is adapted to the suite. When you run it again, it builds only what is
left or has changed. The results go to OUT/SOURCE/SUITE/VARIANT.

PACKAGE is the name of a source package in a later suite, NAME/SUITE, a source tree or a .dsc.
A step that fails stops only those that need it; the exit status is then 1.

Example:
   gpudeb backport fastfetch --suite bookworm --repo ~/backports`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "repo", TakesFile: true, Usage: "build into the apt repository `DIR`"},
			&cli.StringFlag{Name: "file", TakesFile: true,
				Usage: "take your guesses from `FILE`, and the packages too if you name none"},
			&cli.BoolFlag{Name: "dry-run", Aliases: []string{"n"}, Usage: "only show the route"},
			&cli.BoolFlag{Name: "try", Usage: "make guesses, and write those that build to the --file"},
			&cli.StringSliceFlag{Name: "targets", Usage: "build the packages for the GPU `TARGETS`, such as sm_80,sm_90"},
			&cli.BoolFlag{Name: "no-backports", Usage: "take nothing from the suite's backports"},
			&cli.StringFlag{Name: "step", Usage: "build only the step of `SOURCE`, and those that it needs"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true,
				Usage: "results are in `OUT`/SOURCE/SUITE/VARIANT", DefaultText: "DIR-build beside the repository"},
			&cli.BoolFlag{Name: "skip-existing", Hidden: true}, // build's option, which is always on here
		}, without(cellFlags(), "repo", "output"), buildFlags(), []cli.Flag{jsonFlag()}),
		Action: runBackport,
	}
}

func runBackport(c *cli.Context) error {
	options, err := backportOptions(c)
	if err != nil {
		return err
	}
	outcome, err := chain.Run(c.Context, options)
	if err != nil {
		return err
	}
	err = show(c, outcome, func(w io.Writer) {
		if options.DryRun {
			printRoute(w, outcome)
			printFindings(w, outcome.Findings)
		} else {
			_, _ = w.Write(report.OfRoute(outcome, options.Out()).Text())
		}
		printGuesses(w, outcome, options)
		if outcome.OK && !options.DryRun {
			printSourcesLine(w, outcome, options.Plan.Repo, options.Build.SignKey != "")
		}
	})
	broke := slices.ContainsFunc(outcome.Steps, func(step *chain.Step) bool { return step.Status == result.Errored })
	return cmp.Or(err, verdict(outcome.OK, broke))
}

func backportOptions(c *cli.Context) (options chain.Options, err error) {
	options = chain.Options{
		Packages: c.Args().Slice(), File: c.String("file"), Targets: listed(c, "targets"),
		DryRun: c.Bool("dry-run"), Try: c.Bool("try"), Step: c.String("step"),
		Found: func(found *chain.Outcome) { printRoute(c.App.ErrWriter, found) },
	}
	switch {
	case len(options.Packages) == 0 && options.File == "":
		return options, usageErrorf(c, "name the packages to backport, or a --file of them")
	case c.String("repo") == "" && !options.DryRun:
		return options, usageErrorf(c, "name the repository to build into with --repo DIR, or give --dry-run")
	case options.Try && options.File == "" && !options.DryRun:
		return options, usageErrorf(c, "--try needs a --file, to which it writes the guesses that work")
	case c.Bool("no-backports") && (c.Bool("backports") || c.Bool("official")):
		return options, usageErrorf(c, "--no-backports excludes --backports and --official")
	}
	if !options.DryRun {
		options.Build, err = buildOptions(c)
		if err != nil {
			return options, err
		}
	}
	if options.Build.Test != nil {
		options.Build.Test.Dependents = true
	}
	options.Plan, err = planOptions(c, screen.sink("route"))
	options.Plan.Backports = !c.Bool("no-backports")
	return options, err
}

func printRoute(w io.Writer, outcome *chain.Outcome) {
	if len(outcome.Steps) == 0 {
		return
	}
	printTable(w, func(w io.Writer) {
		fmt.Fprintln(w, "STEP\tSOURCE\tVERSION\tWHY")
		for i, step := range outcome.Steps {
			why := step.Why
			if step.Large {
				why += " (a large build)"
			}
			if step.Blocked {
				why += " (blocked)"
			}
			fmt.Fprintf(w, "%d\t%s\t%s\t%s\n", i+1, step.Source, cmp.Or(step.Version, "-"), why)
		}
	})
	for _, step := range outcome.Steps {
		if len(step.Adaptations) > 0 {
			fmt.Fprintf(w, "\n%s is adapted to %s:\n", step.Source, outcome.Suite)
		}
		for _, adaptation := range step.Adaptations {
			fmt.Fprintf(w, "  %s\n", adaptation.Message)
		}
	}
	fmt.Fprintln(w)
}

func printGuesses(w io.Writer, outcome *chain.Outcome, options chain.Options) {
	heading := "\nThese guesses build, and are now in " + options.File + ":\n"
	if options.DryRun {
		heading = "This route rests on guesses that no build has tested yet:\n"
	}
	for _, guess := range outcome.Guesses {
		fmt.Fprintf(w, "%s  %s: %s: %s\n", heading, guess.Source, guess.Field, guess.Value)
		heading = ""
	}
}

func printSourcesLine(w io.Writer, outcome *chain.Outcome, repo string, signed bool) {
	trust := "trusted=yes"
	if signed {
		trust = "signed-by=KEYRING"
	}
	repo, _ = filepath.Abs(repo)
	fmt.Fprintf(w, "\nTo install the packages, add this line to apt's sources:\n  deb [%s] file:%s %s main\n",
		trust, (&url.URL{Path: repo}).EscapedPath(), outcome.Suite)
}
