package quiltcli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: importPatches, Command: &cli.Command{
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

// imported is a file that was read before the stack was locked, as it may be a pipe.
type imported struct {
	given string
	info  fs.FileInfo
	data  []byte
}

func importPatches(c *call) error {
	_, isCount := asCount(cmp.Or(c.value("p"), "1"))
	keep := quilt.KeepHeader(c.value("d"))
	switch {
	case len(c.args) == 0, !isCount && c.value("p") != "ab", !slices.Contains([]quilt.KeepHeader{quilt.KeepOnly, quilt.KeepOld, quilt.KeepAll, quilt.KeepNew}, keep):
		return errUsage
	case len(c.args) > 1 && c.has("P"):
		return c.fail(failed, "Option `-P' can only be used when importing a single patch")
	}
	var sources []imported
	for _, given := range c.args {
		source, err := readImported(given)
		if errors.Is(err, fs.ErrNotExist) {
			return c.fail(failed, "Patch %s does not exist", given)
		} else if err != nil {
			return err
		}
		sources = append(sources, source)
	}
	s, err := c.open(writing | noSeries)
	if err != nil {
		return err
	}
	before := s.Next()
	for _, source := range sources {
		if err := s.Tree().Atomically(func() error { return c.importOne(source, before) }); err != nil {
			return err
		}
		s.Init()
	}
	return nil
}

func readImported(given string) (imported, error) {
	source := imported{given: given}
	file, err := os.Open(given)
	if err != nil {
		return source, err
	}
	defer file.Close()
	if source.info, err = file.Stat(); err == nil {
		source.data, err = readInput(given, file)
	}
	return source, err
}

func (c *call) importOne(source imported, before string) error {
	s := c.stack
	name := cmp.Or(c.newPatchName(c.value("P")), filepath.Base(source.given))
	if err := s.CheckName(name); err != nil {
		return err
	}
	inSeries := s.Series().Index(name) >= 0
	stored, _ := os.Stat(s.PatchFile(name))
	switch inPlace := stored != nil && os.SameFile(stored, source.info); {
	case s.IsApplied(name):
		return c.fail(failed, "Patch %s is applied", s.Label(name))
	case inPlace && inSeries:
		return c.fail(failed, "Patch %s already exists in series.", s.Label(name))
	case inPlace:
		c.printf("Importing patch %s\n", s.Label(name))
	case s.HasPatch(name) && !c.has("f"):
		return c.fail(failed, "Patch %s exists. Replace with -f.", s.Label(name))
	default:
		if err := c.store(source, name); err != nil {
			return err
		}
	}
	if inSeries {
		return nil
	}
	var options []string
	if c.has("p") {
		options = append(options, "-p"+c.value("p"))
	}
	if c.has("R") {
		options = append(options, "-R")
	}
	return s.Insert(name, options, before)
}

func (c *call) store(source imported, name string) error {
	s := c.stack
	text, err := s.Decompress(source.given, source.data)
	if err != nil {
		return err
	}
	if s.HasPatch(name) {
		if err = s.ReplacePatch(name, text, quilt.KeepHeader(c.value("d"))); err == nil {
			c.warnf("Replacing patch %s with new version\n", s.Label(name))
		}
		return err
	}
	if path.Ext(name) == path.Ext(source.given) {
		err = s.Tree().Save(s.PatchFile(name), source.data)
	} else {
		err = s.WritePatch(name, text)
	}
	if err == nil {
		c.printf("Importing patch %s (stored as %s)\n", source.given, s.Label(name))
	}
	return err
}
