package main

import (
	"fmt"
	"io"
	"os"

	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/patches/repair"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/ingest"
	"github.com/gpudeb/gpudeb/source/pick"
	"github.com/urfave/cli/v2"
)

func pickCommand() *cli.Command {
	return &cli.Command{
		Name:      "pick",
		Usage:     "add an upstream fix to the series",
		ArgsUsage: "SOURCE",
		Description: `SOURCE is a patch, a mail, an mbox or a saved page (- reads standard input); the
URL of one, or of a commit or pull request; or with --repo a commit or a range.
Each change gets a name and a DEP-3 header, goes to the end of the series, is
pushed, and is noted in the changelog. One that a mail archive or a web page has
damaged is repaired, and one that does not apply is merged. If any fails,
nothing changes. In a git checkout, the patches are left applied or not, as they
were.

Example:
  gpudeb pick --repo ../saxpy.git v1.0..3eb314b`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Usage: "take SOURCE for a commit or range of the repository `DIR`", TakesFile: true},
			&cli.StringFlag{Name: "name", Usage: "call the patch `NAME`"},
			&cli.UintFlag{
				Name: "strip", Aliases: []string{"p"}, Usage: "drop `N` leading components of its paths",
				DefaultText: "what fits the tree",
			},
			&cli.StringSliceFlag{Name: "exclude", Usage: "leave out the files or directories that match `PATTERN`"},
			&cli.BoolFlag{Name: "keep-conflicts", Usage: "push a change that does not merge, with conflict markers"},
			&cli.BoolFlag{Name: "force", Usage: "take a change that the tree only seems to have"},
			&cli.BoolFlag{Name: "as-is", Usage: "repair nothing"},
			&cli.BoolFlag{Name: "no-changelog", Usage: "leave debian/changelog alone"},
			&cli.BoolFlag{Name: "commit", Usage: "commit each patch to git, with its line of the changelog"},
			&cli.BoolFlag{Name: "dry-run", Usage: "say what would happen, and change nothing"},
			&cli.DurationFlag{Name: "timeout", Usage: "give up a download after `TIME`", Value: ingest.DefaultTimeout},
			jsonFlag(),
		},
		Action: runPick,
	}
}

func runPick(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageErrorf(c, "give one file or URL, or with --repo one commit or range")
	}
	root, err := source.FindRoot(".")
	if err != nil {
		return err
	}
	found, err := ingest.Read(c.Context, c.Args().First(), ingest.Options{
		Repo: c.String("repo"), Stdin: os.Stdin, Timeout: c.Duration("timeout"), Progress: screen.sink("pick"),
	})
	screen.close()
	if err != nil {
		return err
	}
	options := pick.Options{
		Name: c.String("name"), Exclude: c.StringSlice("exclude"), AsIs: c.Bool("as-is"), Force: c.Bool("force"),
		KeepConflicts: c.Bool("keep-conflicts"), NoChangelog: c.Bool("no-changelog"), DryRun: c.Bool("dry-run"),
		Commit: c.Bool("commit"), Maintainer: changelog.Author(os.Getenv),
	}
	if c.IsSet("strip") {
		options.Strip = new(int(c.Uint("strip")))
	}
	report, err := pick.Add(c.Context, root, found.Changes, options)
	if err != nil {
		return err
	}
	report.Findings = append(found.Notes, report.Findings...)
	return showVerdict(c, report, report.Patches[len(report.Patches)-1].Conflicts == 0, func(w io.Writer) {
		printPicks(w, report, options.DryRun)
		printFindings(c.App.ErrWriter, report.Findings)
	})
}

func printPicks(w io.Writer, report *pick.Report, dryRun bool) {
	pushed, added := "Pushed", "Added"
	if dryRun {
		pushed, added = "Would push", "Would add"
	}
	if count := len(report.Pushed); count > 0 {
		fmt.Fprintf(w, "%s the series, up to %s\n", pushed, report.Pushed[count-1])
	}
	for _, p := range report.Patches {
		fmt.Fprintf(w, "%s %s\n", added, p.File)
		if p.Repair != repair.Intact {
			printRepair(w, p)
		}
		if p.Adapted != "" {
			fmt.Fprintf(w, "  backport: %s\n", p.Adapted)
		}
		if p.Conflicts > 0 && !dryRun {
			fmt.Fprintln(w, "  resolve the marked conflicts in its files (gpudeb files), then: gpudeb refresh")
		}
	}
	printCommits(w, report.Commits)
}

func printCommits(w io.Writer, subjects []string) {
	for _, subject := range subjects {
		fmt.Fprintf(w, "Committed: %s\n", subject)
	}
}

func printRepair(w io.Writer, p pick.Picked) {
	if len(p.Damage) > 0 {
		fmt.Fprintf(w, "  repaired: %s\n", repair.Describe(p.Damage))
	}
	if p.Repair == repair.Proven {
		fmt.Fprintln(w, "  proven exact: each file has the hash that its index line names")
	} else {
		fmt.Fprintln(w, "  only consistent with the tree: white space in the added lines may differ from upstream's")
	}
}
