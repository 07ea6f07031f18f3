package main

import (
	"io"
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/builder/chain"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/report"
	"github.com/urfave/cli/v2"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "merge the results of builds, and check them against their plan",
		ArgsUsage: "DIR...",
		Description: `Reads each result.json in or below the directories. The exit status is 1 unless every cell was built.
With --plan, it is also 1 if a planned cell has no result, or has one from other inputs or of another version.

The table goes to stdout, and the other forms to the files that you name. A form whose FILE is - replaces the table.

Example:
   gpudeb report saxpy-build --plan plan.json --html report.html`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "plan", Usage: "expect the cells in `FILE`, from plan --json", TakesFile: true},
			&cli.StringFlag{Name: "route", Usage: "expect the steps in `FILE`, from backport --json", TakesFile: true},
			&cli.StringFlag{Name: "html", Usage: "write one self-contained page to `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "junit", Usage: "write JUnit XML to `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "markdown", Usage: "write Markdown to `FILE`", TakesFile: true},
			jsonFlag(),
		},
		Action: runReport,
	}
}

func runReport(c *cli.Context) error {
	if !c.Args().Present() {
		return usageErrorf(c, "name the directories that hold the results")
	}
	merged, err := collectResults(c)
	if err != nil {
		return err
	}
	text, err := writeReportFiles(c, merged)
	if err != nil {
		return err
	}
	return showVerdict(c, merged, merged.OK, func(w io.Writer) { _, _ = w.Write(text) })
}

func collectResults(c *cli.Context) (report.Report, error) {
	dirs := c.Args().Slice()
	switch {
	case c.IsSet("plan") && c.IsSet("route"):
		return report.Report{}, usageErrorf(c, "give only one of --plan and --route")
	case c.IsSet("plan"):
		planned, err := plan.Read(c.String("plan"))
		if err != nil {
			return report.Report{}, err
		}
		return report.Collect(dirs, planned)
	case c.IsSet("route"):
		route, err := chain.Read(c.String("route"))
		if err != nil {
			return report.Report{}, err
		}
		return report.CollectRoute(dirs, route)
	}
	return report.Collect(dirs, nil)
}

// writeReportFiles writes the forms that were asked for, and returns the one that belongs on stdout.
func writeReportFiles(c *cli.Context, merged report.Report) ([]byte, error) {
	stdout, taken := merged.Text(), c.Bool("json")
	for _, form := range []struct {
		flag   string
		render func() ([]byte, error)
	}{
		{"html", func() ([]byte, error) { return merged.HTML(filepath.Dir(c.String("html"))) }},
		{"junit", merged.JUnit},
		{"markdown", func() ([]byte, error) { return merged.Markdown(), nil }},
	} {
		if !c.IsSet(form.flag) {
			continue
		}
		text, err := form.render()
		switch path := c.String(form.flag); {
		case err != nil:
		case path != "-":
			err = os.WriteFile(path, text, 0o666)
		case taken:
			err = usageErrorf(c, "only one form can go to stdout; give --%s a file", form.flag)
		default:
			stdout, taken = text, true
		}
		if err != nil {
			return nil, err
		}
	}
	return stdout, nil
}
