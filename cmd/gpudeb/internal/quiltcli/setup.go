package quiltcli

import (
	"os"

	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/quilt/setup"
)

func init() {
	register(&Command{
		Name:     "setup",
		Synopsis: "[-d path-prefix] [-v] [--sourcedir dir] [--fuzz=N] [--slow|--fast] {specfile|seriesfile}",
		Summary:  "unpack the archives that a series or an RPM spec file names, and link the patches into the tree",
		Details: "A series names them in comments: \"# Source: FILE\", and \"# Patchdir: DIR\" for where the patches apply.\n" +
			"A spec file is read and never run, so its %prep may hold only %setup, %autosetup, %patch and %autopatch.",
		Example: "setup -d work series",
		Options: []Option{
			{Short: "d", Value: "DIR", Help: "make the tree below DIR"},
			{Long: "sourcedir", Value: "DIR", Help: "find the archives and patches in DIR"},
			{Short: "v", Help: "no effect"},
			{Long: "fuzz", Value: "N", Help: "no effect: no patch is applied yet"},
			{Long: "slow", Help: "no effect"},
			{Long: "fast", Help: "no effect"},
		},
		run: setUp,
	})
}

func setUp(c *call) error {
	if len(c.args) != 1 {
		return errUsage
	}
	recipe, err := setup.Read(c.args[0])
	if err != nil {
		return err
	}
	return recipe.Run(c.ctx, setup.Options{
		SourceDir:   c.value("sourcedir"),
		Destination: c.value("d"),
		Stack:       quilt.Options{Patches: c.env("QUILT_PATCHES"), Series: c.env("QUILT_SERIES"), PC: c.env("QUILT_PC")},
		Unpacking:   func(archive string) { c.printf("Unpacking archive %s\n", archive) },
		Taken: func(path string) {
			kind := "File"
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				kind = "Directory"
			}
			c.warnf("%s %s exists\nTrying alternative patches and series names...\n", kind, path)
		},
	})
}
