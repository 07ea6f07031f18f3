package quiltcli

import (
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: push, takes: aPatch, needs: writing, find: (*call).goal, Command: &cli.Command{
		Name:  "push",
		Usage: "apply the next patch, the next num patches, or all up to a named one",
		ArgsUsage: "[-afqvm] [--fuzz=N] [--merge[=merge|diff3]] [--leave-rejects] [--color[=always|auto|never]] " +
			"[--refresh] [num|patch]",
		Description: `If a patch fails, none of it is applied, and the patches before it stay applied. A hunk that needs
fuzz and then fits several places is refused. The exit status is 2 if there was nothing to push.` +
			example("push -a --refresh"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "a", Usage: "apply the whole series"},
			&cli.BoolFlag{Name: "f", Usage: "keep what applies of a failing patch, and save the rest as .rej files"},
			&cli.BoolFlag{Name: "q", Usage: "print fewer messages"},
			&cli.BoolFlag{Name: "v", Usage: "has no effect; it is accepted because quilt has it"},
			&cli.StringFlag{Name: "fuzz", Usage: "ignore up to `N` lines of context (default: 2)"},
			&cli.BoolFlag{Name: "m", Usage: "do the same as --merge"},
			optional("merge", "merge failing hunks; with -f, mark conflicts in this `STYLE`: merge or diff3"),
			&cli.BoolFlag{Name: "leave-rejects", Usage: "save .rej files even though the patch is not applied"},
			colorOption,
			&cli.BoolFlag{Name: "refresh", Usage: "refresh each patch once it is applied"},
		},
	}})
}

func push(c *call) error {
	if c.Has("f") && c.Has("refresh") {
		return c.refuse("Options -f and --refresh are mutually exclusive")
	}
	s := c.stack
	options, err := c.pushOptions()
	if err != nil {
		return err
	}
	count, err := c.pushCount(c.patch)
	if err != nil {
		return err
	}
	if err := s.CheckPush(count); err != nil {
		return err
	}
	if err := s.PushMany(c.steps(count), options, c.finishPatch); err != nil {
		return err
	}
	c.printf("Now at patch %s\n", s.Label(s.Top()))
	return nil
}

var mergeStyles = map[string]patches.MergeStyle{
	"": patches.MergeMarkers, "merge": patches.MergeMarkers, "diff3": patches.MergeDiff3,
}

func (c *call) pushOptions() (quilt.PushOptions, error) {
	options := quilt.PushOptions{Fuzz: c.fuzz, Force: c.Has("f"), Rejects: c.savesRejects(), InPieces: true}
	style, isStyle := mergeStyles[c.Last("m", "merge").Value]
	if _, isCount := asCount(c.Value("fuzz")); c.Has("fuzz") && !isCount || !isStyle {
		return options, errUsage
	}
	if c.Has("m", "merge") {
		options.Merge = style
	}
	return options, nil
}

func (c *call) savesRejects() bool { return c.Has("f", "leave-rejects") }

func (c *call) pushCount(goal string) (int, error) {
	s := c.stack
	count, isCount := asCount(c.firstArg())
	if !isCount && s.IsApplied(goal) {
		return 0, c.fail(nothingToDo, "Patch %s is currently applied", s.Label(goal))
	}
	if _, err := c.next(); err != nil {
		return 0, c.withStatus(nothingToDo, err)
	}
	switch {
	case s.NeedsRefresh(s.Top()):
		return 0, c.refuse("The topmost patch %s needs to be refreshed first.", s.Label(s.Top()))
	case isCount && count == 0:
		return 0, c.fail(nothingToDo, "No patch applied")
	case isCount:
		return min(count, len(s.Unapplied())), nil
	case goal != "":
		return slices.Index(quilt.Names(s.Unapplied()), goal) + 1, nil
	case c.Has("a"):
		return len(s.Unapplied()), nil
	}
	return 1, nil
}

// finishPatch tells how the push of one patch went, and refreshes it if that was asked for.
func (c *call) finishPatch(pushed *quilt.Pushed, err error) error {
	if pushed == nil {
		return err
	}
	s, name := c.stack, pushed.Entry.Name
	if pushed.Missing && err != nil {
		c.warnf("Patch %s does not exist\n", s.Label(name))
	}
	c.printf("Applying patch %s\n", s.Label(name))
	if pushed.Result != nil {
		c.printTranscript(pushed.Result, c.savesRejects())
	}
	switch {
	case pushed.Missing && err != nil:
		return failed
	case pushed.Missing:
		c.printf("Patch %s does not exist; applied empty patch\n", s.Label(name))
	case pushed.Problems != nil:
		return c.reportFailure(pushed, err == nil)
	case len(pushed.Result.Changes) == 0:
		c.printf("Patch %s appears to be empty; applied\n", s.Label(name))
	}
	c.warnAbout(pushed)
	if c.Has("refresh") && !pushed.Missing {
		if err := c.autoRefresh(); err != nil {
			return err
		}
	}
	c.endStep()
	return nil
}

// printTranscript prints GNU patch's output as quilt shows it.
func (c *call) printTranscript(result *patches.Result, rejectsSaved bool) {
	c.write(result.Transcript(patches.TranscriptOptions{
		Silent: c.Has("q"), RejectFiles: rejectsSaved, NameFailures: !c.Has("q"),
		LiteralNames: c.env("QUOTING_STYLE") == "literal",
		Paint: func(kind patches.Emphasis, text string) string {
			if kind == patches.Plain {
				return terminal.Safe(text)
			}
			return c.colors.paint(string(kind), terminal.Safe(text))
		},
	}))
}

func (c *call) warnAbout(pushed *quilt.Pushed) {
	if pushed.Patch != nil {
		for _, warning := range pushed.Patch.Warnings {
			c.tell(warning)
		}
	}
	if !c.inDebian {
		return
	}
	for _, objection := range source.PushObjections(pushed) {
		if !c.Has("refresh") || objection.Tag == finding.TagDpkgRefusesText { // a refresh mends the others
			c.tell(objection)
		}
	}
}

func (c *call) reportFailure(pushed *quilt.Pushed, forced bool) error {
	label := c.stack.Label(pushed.Entry.Name)
	switch {
	case forced:
		c.printf("Applied patch %s (forced; needs refresh)\n", label)
	case pushed.Result != nil && pushed.Result.AlreadyApplied():
		c.printf("Patch %s can be reverse-applied\n", label)
	default:
		c.printf("Patch %s does not apply (enforce with -f)\n", label)
	}
	c.explainFailure(pushed.Problems)
	c.warnAbout(pushed)
	if !forced && c.explains() && !c.hintAtLostState() && pushed.Problems[0].Tag == finding.TagHunkFailed {
		c.warnf("  to resolve by hand: %s push -f --merge\n", c.program)
	}
	return failed
}

// explainFailure prints the problems, but for a script only those that GNU patch's words do not cover.
func (c *call) explainFailure(problems finding.List) {
	const shown = 10
	for i, problem := range problems {
		if i == shown && c.explains() {
			c.warnf("and %d more\n", len(problems)-shown)
		}
		if i < shown && (c.explains() || !patches.InTranscript(problem)) {
			c.tell(problem)
		}
	}
}

// hintAtLostState says so if the tree holds patches that .pc does not know of.
func (c *call) hintAtLostState() bool {
	count, _ := c.stack.Unrecorded()
	if count > 0 {
		last := c.stack.Label(c.stack.Unapplied()[count-1].Name)
		c.warnf("The tree holds the patches up to %s, but %s/ does not record that\n", last, c.stack.PCDir())
		c.warnf("  if they were pushed here, rebuild it: %s init --rebuild\n", c.program)
	}
	return count > 0
}
