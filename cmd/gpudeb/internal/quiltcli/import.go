package quiltcli

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: importPatches, takes: atLeastOne, Command: &cli.Command{
		Name:        "import",
		Usage:       "copy patch files into the series, to be pushed next",
		ArgsUsage:   "[-p num] [-R] [-P patch] [-f] [-d {o|a|n}] patchfile ...",
		Description: example("import ../fix-paths.patch"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "p", Usage: "strip `N` directories from the patch's file names (default: 1)"},
			&cli.BoolFlag{Name: "R", Usage: "note in the series that the patch applies in reverse"},
			&cli.StringFlag{Name: "P", Usage: "store the patch under this `NAME`"},
			&cli.BoolFlag{Name: "f", Usage: "replace a patch of the same name"},
			&cli.StringFlag{Name: "d", Usage: "when replacing, keep this `HEADER`: o for the old, n for the new, a for both"},
		},
	}})
}

func importPatches(c *call) error {
	_, isCount := asCount(cmp.Or(c.Value("p"), "1"))
	options := quilt.ImportOptions{Replace: c.Has("f"), Keep: quilt.KeepHeader(c.Value("d"))}
	keeps := []quilt.KeepHeader{quilt.KeepOnly, quilt.KeepOld, quilt.KeepAll, quilt.KeepNew}
	switch {
	case !isCount && c.Value("p") != "ab", !slices.Contains(keeps, options.Keep):
		return errUsage
	case len(c.args) > 1 && c.Has("P"):
		return c.fail(failed, "Option `-P' can only be used when importing a single patch")
	}
	if c.Has("p") {
		options.SeriesOptions = []string{"-p" + c.Value("p")}
	}
	if c.Has("R") {
		options.SeriesOptions = append(options.SeriesOptions, "-R")
	}
	incoming, err := quilt.ReadIncoming(c.args...)
	if err != nil {
		return err
	}
	s, err := c.open(writing | noSeries)
	if err != nil {
		return err
	}
	options.Before = s.Next()
	for _, file := range incoming {
		name := cmp.Or(c.newPatchName(c.Value("P")), filepath.Base(file.Path))
		how, err := s.Import(file, name, options)
		switch {
		case err != nil:
			return err
		case how == quilt.ImportedInPlace:
			c.printf("Importing patch %s\n", s.Label(name))
		case how == quilt.ImportedOverOld:
			c.warnf("Replacing patch %s with new version\n", s.Label(name))
		default:
			c.printf("Importing patch %s (stored as %s)\n", file.Path, s.Label(name))
		}
	}
	return nil
}
