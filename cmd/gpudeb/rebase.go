package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/report"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/rebase"
	"github.com/urfave/cli/v2"
)

func rebaseCommand() *cli.Command {
	return &cli.Command{
		Name:      "rebase",
		Usage:     "move the packaging and its patches to a new upstream release",
		ArgsUsage: "[NEW-UPSTREAM]",
		Description: `Replaces the upstream files of this source tree with those of a tarball or
directory, gives each patch a verdict, and writes the changelog. It drops only
the patches that upstream is proven to have, and stops at any that needs you.

In a gbp repository, leave NEW-UPSTREAM out after gbp import-orig. If you give
it there, gbp imports it first.

Example:
  gbp import-orig --uscan
  gpudeb rebase --commit
  gpudeb rebase ../saxpy_1.1.orig.tar.gz`,
		Flags: append([]cli.Flag{
			&cli.BoolFlag{Name: "dry-run", Usage: "give every patch its verdict, and change nothing"},
			&cli.StringFlag{Name: "history", Usage: "also look for the patches in upstream's repository `DIR`", TakesFile: true},
			&cli.StringFlag{Name: "upstream-version", Usage: "the new release's `VERSION`, if its name does not say"},
			&cli.BoolFlag{Name: "drop-likely", Usage: "drop each likely-upstream patch instead of stopping at it"},
			&cli.BoolFlag{Name: "commit", Usage: "commit the patches and the changelog to git, when all is done"},
			&cli.BoolFlag{Name: "continue", Usage: "keep the waiting patch as the tree now has it, and go on"},
			&cli.BoolFlag{Name: "skip", Usage: "drop the waiting patch, and go on"},
			&cli.BoolFlag{Name: "abort", Usage: "put the tree back as it was before the rebase"},
			jsonFlag(),
			&cli.BoolFlag{Name: "build", Usage: "then build a draft, and name any patch that does not compile"},
		}, draftFlags()...),
		Action: runRebase,
	}
}

// draftFlags are the options of build that --build passes on.
func draftFlags() []cli.Flag {
	return flagsNamed(slices.Concat(cellFlags(), buildFlags()), "suite", "variant", "profile", "backports", "mirror",
		"extra-repository", "extra-repository-key", "repo", "output", "jobs", "backend", "accept-licence")
}

type rebaseStep func(context.Context, string, rebase.Options) (*rebase.Report, error)

// chooseRebaseStep returns what the flags ask for.
func chooseRebaseStep(c *cli.Context) (rebaseStep, error) {
	steps := map[string]rebaseStep{
		"dry-run": rebase.DryRun, "continue": rebase.Continue, "skip": rebase.Skip, "abort": rebase.Abort,
	}
	modes := slices.DeleteFunc(slices.Sorted(maps.Keys(steps)), func(name string) bool { return !c.Bool(name) })
	starts := len(modes) == 0 || modes[0] == "dry-run"
	switch {
	case len(modes) > 1:
		return nil, usageErrorf(c, "--%s and --%s cannot be used together", modes[0], modes[1])
	case c.Bool("build") && (c.Bool("dry-run") || c.Bool("abort")):
		return nil, usageErrorf(c, "--%s leaves nothing for --build to build", modes[0])
	case starts && c.NArg() > 1:
		return nil, usageErrorf(c, "give one tarball or directory, that of the new release")
	case !starts && (c.NArg() > 0 || c.IsSet("history") || c.IsSet("upstream-version")):
		return nil, usageErrorf(c, "--%s goes by the release and options that the rebase was started with", modes[0])
	case len(modes) == 0:
		return rebase.Start, nil
	}
	return steps[modes[0]], nil
}

func runRebase(c *cli.Context) error {
	step, err := chooseRebaseStep(c)
	if err != nil {
		return err
	}
	root, err := source.FindRoot(".")
	if err != nil {
		return err
	}
	options := rebase.Options{
		Upstream: c.Args().First(), Version: c.String("upstream-version"), History: c.String("history"),
		DropLikely: c.Bool("drop-likely"), Commit: c.Bool("commit"),
		Author: changelog.Author(os.Getenv), Progress: screen.sink("rebase"),
	}
	done, err := step(c.Context, root, options)
	screen.close()
	if err != nil {
		return err
	}
	if c.Bool("build") && done.Waiting == "" {
		return buildRebased(c, root, done)
	}
	waits := slices.ContainsFunc(done.Patches, rebase.Outcome.Waits)
	return showVerdict(c, done, !waits, func(w io.Writer) { printRebase(c, w, done) })
}

// buildRebased builds a draft of a tree whose rebase has ended.
func buildRebased(c *cli.Context, root string, r *rebase.Report) error {
	if !c.Bool("json") {
		printRebase(c, c.App.Writer, r)
	}
	results, failure := buildDraft(c, root, r.Tarball)
	var blamed finding.List
	if failure == nil {
		excerpts := lists.Gather(results, func(cell result.Result) []string { return cell.Excerpt })
		blamed, failure = rebase.Blame(c.Context, root, excerpts)
	}
	r.Findings = append(r.Findings, blamed...)
	all := struct {
		*rebase.Report
		Cells []result.Result `json:"cells,omitempty"`
	}{r, results}
	err := show(c, all, func(w io.Writer) {
		if results != nil {
			fmt.Fprintf(w, "\n%s", report.New(results).Text())
		}
		printFindings(c.App.ErrWriter, blamed)
	})
	return cmp.Or(failure, err, buildVerdict(results))
}

// buildDraft takes orig, if it is not "", for the tree's orig tarball.
func buildDraft(c *cli.Context, root, orig string) ([]result.Result, error) {
	building, err := buildOptions(c)
	if err != nil {
		return nil, err
	}
	planning, err := planOptions(c, screen.sink("plan"))
	if err != nil {
		return nil, err
	}
	planning.Draft, planning.Orig, planning.Typed = true, orig, []string{root}
	work, err := plan.Open(c.Context, root, planning)
	if err != nil {
		return nil, err
	}
	return builder.Build(c.Context, work.Jobs, building)
}

func printRebase(c *cli.Context, w io.Writer, r *rebase.Report) {
	for _, p := range r.Patches[r.Earlier:] {
		printOutcome(w, p, p.Name == r.Waiting)
	}
	printFindings(c.App.ErrWriter, r.Findings)
	switch {
	case c.Bool("abort"):
		fmt.Fprintln(w, "The tree is as it was before the rebase.")
	case c.Bool("dry-run"):
		fmt.Fprintf(w, "%s. Nothing was changed.\n", tallyOutcomes(r.Patches))
	case r.Waiting == "":
		fmt.Fprintf(w, "Now at %s: %s.\n", r.Version, tallyOutcomes(r.Patches))
		printCommits(w, r.Commits)
		if r.OldTree != "" {
			fmt.Fprintf(w, "What you had before is kept in %s.\n", r.OldTree)
		}
	default:
		work := "check the files (gpudeb diff shows the merge)"
		if len(r.Marked) > 0 {
			work = "resolve the conflicts in " + strings.Join(r.Marked, ", ")
		}
		again := "gpudeb rebase"
		if c.Bool("build") {
			again += " --build"
		}
		fmt.Fprintf(w, "\nStopped at %s.\n  to keep it:  %s, then: %s --continue\n", r.Waiting, work, again)
		fmt.Fprintf(w, "  to drop it:  %s --skip\n  to give up:  gpudeb rebase --abort\n", again)
	}
}

// printOutcome shows the first few of the missing lines, or all.
func printOutcome(w io.Writer, p rebase.Outcome, all bool) {
	if p.Choice != "" {
		fmt.Fprintf(w, "%-15s  %s\n", p.Choice, p.Name)
		return
	}
	fmt.Fprintf(w, "%-15s  %s: %s\n", p.Verdict, p.Name, p.Reason)
	for i, line := range p.Missing {
		if i == 5 && !all {
			fmt.Fprintf(w, "    and %d more, which --json lists\n", len(p.Missing)-i)
			break
		}
		fmt.Fprintf(w, "    missing from %s\n", line)
	}
}

func tallyOutcomes(outcomes []rebase.Outcome) string {
	fates := lists.Map(outcomes, func(p rebase.Outcome) string { return cmp.Or(string(p.Choice), string(p.Verdict)) })
	order := strings.Fields("unchanged refreshed merged upstream likely-upstream conflict kept dropped")
	return cmp.Or(plaintext.Tally(fates, order...), "no patches")
}
