package quiltcli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/internal/getopt"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

var backupOption = &cli.BoolFlag{Name: "backup", Usage: "keep the old patch file as NAME~"}

var refreshOptions = slices.Concat(formatOptions, []cli.Flag{
	optional("z", "put the new edits into a new patch on top, called `NAME`"),
	&cli.BoolFlag{Name: "f", Usage: "refresh a patch even if later patches change its files too"},
	&cli.BoolFlag{Name: "diffstat", Usage: "add a table of the changed files to the header, or renew it"},
	backupOption,
	&cli.BoolFlag{Name: "strip-trailing-whitespace", Usage: "remove blanks from the ends of added lines and in the files"},
})

func init() {
	register(command{run: refresh, takes: aPatch, needs: writing, find: appliedPatch, Command: &cli.Command{
		Name:  "refresh",
		Usage: "write the changes to a patch's files into the patch",
		ArgsUsage: "[-p n|-p ab] [-u|-U num|-c|-C num] [-z[new_name]] [-f] [--no-timestamps] [--no-index] " +
			"[--diffstat] [--sort] [--backup] [--strip-trailing-whitespace] [patch]",
		Description: `The patch keeps its header, any text between and after its diffs, its renames and its changes
to the executable bit. In a Debian package, the options -p ab --no-timestamps --no-index are the default, unless gpudeb
runs through a link named quilt.` + example("refresh"),
		Flags: refreshOptions,
	}})
}

func refresh(c *call) error {
	s, name := c.stack, c.patch
	options, err := c.refreshOptions(c.Options)
	if err != nil {
		return err
	}
	if !c.Has("z") {
		return c.refreshOne(name, options)
	}
	if name != s.Top() {
		return c.fail(failed, "Can only refresh the topmost patch with -z currently")
	}
	fork := cmp.Or(c.newPatchName(c.Value("z")), quilt.ForkName(name))
	refreshed, err := s.RefreshAsFork(fork, options)
	if err != nil {
		return err
	}
	c.tellRendered(refreshed, options.StripBlanks)
	c.printf("Fork of patch %s created as %s\n", s.Label(name), s.Label(fork))
	return nil
}

func (c *call) refreshOptions(given getopt.Options) (quilt.RefreshOptions, error) {
	format, err := c.format(given, "refresh")
	options := quilt.RefreshOptions{Format: format, Force: given.Has("f"), Backup: given.Has("backup")}
	options.StripBlanks = given.Has("strip-trailing-whitespace")
	if given.Has("diffstat") {
		options.Diffstat = c.diffstat
	}
	return options, err
}

// autoRefresh refreshes the top patch for push and pop, with the user's default arguments.
func (c *call) autoRefresh() error {
	if c.automatic == nil {
		words, err := c.words("QUILT_REFRESH_ARGS")
		if err != nil {
			return err
		}
		given, err := getopt.Parse(words, manual.Getopt(refreshOptions)...)
		if err != nil {
			return fmt.Errorf("QUILT_REFRESH_ARGS: %w", err)
		}
		options, err := c.refreshOptions(given.Options)
		if err != nil {
			return err
		}
		c.automatic = &options
	}
	return c.refreshOne(c.stack.Top(), *c.automatic)
}

func (c *call) refreshOne(name string, options quilt.RefreshOptions) error {
	refreshed, err := c.stack.Refresh(name, options)
	if err != nil {
		return err
	}
	if options.Backup {
		c.backedUp = c.stack.PatchFile(name)
	}
	c.tellRendered(refreshed, options.StripBlanks)
	switch label := c.stack.Label(name); {
	case refreshed.Unchanged:
		c.printf("Patch %s is unchanged\n", label)
	case refreshed.Empty:
		c.printf("Nothing in patch %s\n", label)
	default:
		c.printf("Refreshed patch %s\n", label)
	}
	return nil
}

func (c *call) tellRendered(rendered *quilt.Rendered, stripped bool) {
	for _, warning := range rendered.Warnings {
		c.tell(warning)
	}
	for _, blanks := range rendered.Blanks {
		lines := "lines " + strings.ReplaceAll(strings.Trim(fmt.Sprint(blanks.Lines), "[]"), " ", ",")
		if len(blanks.Lines) == 1 {
			lines = strings.Replace(lines, "lines", "line", 1)
		}
		if stripped {
			c.warnf("Removing trailing whitespace from %s of %s\n", lines, blanks.File)
		} else {
			c.warnf("Warning: trailing whitespace in %s of %s\n", lines, blanks.File)
		}
	}
}

func (c *call) diffstat(diffs []byte, style quilt.Style) ([]byte, error) {
	options, err := c.words("QUILT_DIFFSTAT_OPTS")
	if err != nil {
		return nil, err
	}
	strip := "-p1"
	if style == quilt.StyleBare {
		strip = "-p0"
	}
	return tool.Tool{Name: "diffstat", Package: "diffstat"}.Filter(c.ctx, diffs, append(options, strip)...)
}
