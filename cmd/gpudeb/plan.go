package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/urfave/cli/v2"
)

func planCommand() *cli.Command {
	return &cli.Command{
		Name:      "plan",
		Usage:     "list the cells and say whether each can be built, and why not",
		ArgsUsage: "[PACKAGE]",
		Description: `A cell is one suite and one variant. For each, plan gives the version, toolkit, host compiler,
targets, build dependencies and download size. It checks that the patches apply, that the dependencies can be installed
and that the compiler, targets and sources fit the toolkit. It fetches indexes, but no toolkit.

PACKAGE is a source tree (default: the current directory), a .dsc, or NAME/SUITE from the archive.
The exit status is 1 if a cell cannot be built. With --json, the output is a plan for build --plan.

Example:
   gpudeb plan gpu-burn/trixie --suite bookworm`,
		Flags:  append(cellFlags(), jsonFlag()),
		Action: runPlan,
	}
}

func runPlan(c *cli.Context) error {
	work, err := makePlan(c)
	if err != nil {
		return err
	}
	return showVerdict(c, work.Plan, work.Buildable(), func(w io.Writer) { printPlan(w, &work.Plan) })
}

// makePlan plans the cells that a command's arguments choose, and shows its progress.
func makePlan(c *cli.Context) (*plan.Work, error) {
	options, err := planOptions(c, screen.sink("plan"))
	if err != nil {
		return nil, err
	}
	return plan.Open(c.Context, packageName(c), options)
}

func printPlan(w io.Writer, p *plan.Plan) {
	printTable(w, func(w io.Writer) {
		fmt.Fprintln(w, "CELL\tVERSION\tTOOLKIT\tCOMPILER\tTARGETS\tDOWNLOAD\tBUILDABLE")
		for _, cell := range p.Cells {
			download, verdict := "-", "no"
			if cell.Buildable || cell.Packages > 0 {
				download = humanize.Bytes(uint64(cell.DownloadSize))
			}
			if cell.Buildable {
				verdict = "yes"
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", cell.ID, cmp.Or(cell.Version, "-"),
				cmp.Or(cell.Toolchain.Summary(), "-"), cmp.Or(cell.Toolchain.HostCompiler.String(), "-"),
				cmp.Or(strings.Join(cell.Targets, " "), "-"), download, verdict)
		}
	})
	isOwn := ownFindings(p.Cells)
	for _, cell := range p.Cells {
		fmt.Fprintf(w, "\n%s: %s\n", cell.ID, cell.Source)
		fmt.Fprintf(w, "  build dependencies: %s\n", cmp.Or(strings.Join(cell.BuildDepends, ", "), "none"))
		for _, adaptation := range cell.Adaptations {
			fmt.Fprintf(w, "  adapted: %s\n", adaptation.Message)
		}
		for _, f := range cell.Findings {
			if isOwn(f) {
				fmt.Fprintf(w, "  %s\n", strings.ReplaceAll(f.Labelled(), "\n", "\n  "))
			}
		}
	}
	shared := lists.Without(p.Cells[0].Findings, isOwn)
	if general := slices.Concat(shared, p.Findings); len(general) > 0 {
		fmt.Fprintln(w)
		printFindings(w, general)
	}
}

// ownFindings tells a cell's own findings from those that all of several cells have, which are printed once.
func ownFindings(cells []*plan.Cell) func(finding.Finding) bool {
	heldBy := map[finding.Finding]int{} // how many cells have it, from the first on
	for i, cell := range cells {
		for _, f := range cell.Findings {
			if heldBy[f] == i {
				heldBy[f]++
			}
		}
	}
	return func(f finding.Finding) bool { return len(cells) == 1 || heldBy[f] < len(cells) }
}
