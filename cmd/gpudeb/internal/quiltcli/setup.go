package quiltcli

import (
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/quilt/setup"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{run: setUp, takes: justOne, Command: &cli.Command{
		Name:      "setup",
		Usage:     "make a tree from the archives and patches that a series or spec file names",
		ArgsUsage: "[-d path-prefix] [-v] [--sourcedir dir] [--fuzz=N] [--slow|--fast] {specfile|seriesfile}",
		Description: `A series names each archive in a comment "# Source: FILE", and the directory where the patches
apply in "# Patchdir: DIR". An RPM spec file is read and never run, so its %prep section may hold only %setup,
%autosetup, %patch and %autopatch. No existing file is replaced.` + example("setup -d work series"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "d", Usage: "make the tree below `DIR`"},
			&cli.StringFlag{Name: "sourcedir", Usage: "find the archives and patches in `DIR`"},
			&cli.BoolFlag{Name: "v", Usage: "has no effect; it is accepted because quilt has it"},
			&cli.StringFlag{Name: "fuzz", Usage: "`N` has no effect, because setup applies no patch"},
			&cli.BoolFlag{Name: "slow", Usage: "has no effect; it is accepted because quilt has it"},
			&cli.BoolFlag{Name: "fast", Usage: "has no effect; it is accepted because quilt has it"},
		},
	}})
}

func setUp(c *call) error {
	recipe, err := setup.Read(c.args[0])
	if err != nil {
		return err
	}
	return recipe.Run(c.ctx, setup.Options{
		SourceDir:   c.Value("sourcedir"),
		Destination: c.Value("d"),
		Stack:       quilt.Options{Patches: c.env("QUILT_PATCHES"), Series: c.env("QUILT_SERIES"), PC: c.env("QUILT_PC")},
		Unpacking:   func(archive string) { c.printf("Unpacking archive %s\n", archive) },
		Taken: func(path string) {
			kind := "File"
			if files.IsDir(path) {
				kind = "Directory"
			}
			c.warnf("%s %s exists\nTrying alternative patches and series names...\n", kind, path)
		},
	})
}
