package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source"
	"github.com/urfave/cli/v2"
)

// cellFlags are the flags of the commands that work on a package's cells. loadCells reads them.
func cellFlags() []cli.Flag {
	return append(targetFlags(),
		&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "results are in `OUT`/SUITE/VARIANT", DefaultText: "SOURCE-build beside the tree", TakesFile: true},
		&cli.StringFlag{Name: "orig", Usage: "the upstream tarball, or a directory that holds it, is `PATH`", TakesFile: true},
		&cli.BoolFlag{Name: "official", Usage: "use the version and distribution of an official backport; implies --backports", DisableDefaultText: true},
		&cli.IntFlag{Name: "counter", Usage: "set the version's counter to `N`", DefaultText: "the next free one"},
	)
}

// targetFlags are the part of cellFlags that chooses cells and their packages.
func targetFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "suite", Usage: "the `SUITE` to build for, such as bookworm or stable", DefaultText: "this machine's"},
		&cli.StringSliceFlag{Name: "variant", Usage: "a `VARIANT` of debian/variants, or base", DefaultText: "all"},
		&cli.StringFlag{Name: "arch", Usage: "the Debian architecture `ARCH`", DefaultText: "this machine's"},
		&cli.StringSliceFlag{Name: "profile", Aliases: []string{"P"}, Usage: "turn on a build `PROFILE`, such as nocheck", DefaultText: "$DEB_BUILD_PROFILES"},
		&cli.BoolFlag{Name: "backports", Usage: "take from the suite's backports what the suite itself lacks", DisableDefaultText: true},
		&cli.StringFlag{Name: "mirror", Usage: "the archive's `URI`, perhaps after apt's [options]", DefaultText: "that of this machine's apt"},
		&cli.StringSliceFlag{Name: "extra-repository", Usage: "add a repository, given as a `LINE` of sources.list"},
		&cli.StringSliceFlag{Name: "extra-repository-key", Usage: "trust the OpenPGP key in `FILE` for extra repositories and --mirror", TakesFile: true},
		&cli.StringSliceFlag{Name: "extra-package", Usage: "offer a .deb, or a directory of them, at `PATH` as a build dependency", TakesFile: true},
		&cli.StringFlag{Name: "repo", Usage: "the apt repository `DIR` of your own builds, which supplies build dependencies and raises counters", TakesFile: true},
		&cli.BoolFlag{Name: "refresh", Usage: "fetch the indexes even if the cached ones are recent", DisableDefaultText: true},
		&cli.BoolFlag{Name: "offline", Usage: "use only what is cached, however old", DisableDefaultText: true},
	}
}

// cellJob is the package that a command was given, and the options that choose its cells.
type cellJob struct {
	Package *source.Package
	Options plan.Options
}

// loadCells reads the command's PACKAGE argument and cellFlags.
func loadCells(c *cli.Context, sink progress.Sink) (*cellJob, error) {
	options, err := planOptions(c, sink)
	if err != nil {
		return nil, err
	}
	name := "."
	if c.Args().Present() {
		name = c.Args().First()
	}
	// The target's indexes arrive while the package does. env needs only one of them, and a frozen plan has its own suites.
	ctx, cancel := context.WithCancel(c.Context)
	defer cancel()
	var prefetch sync.WaitGroup
	if c.Command.Name != "env" && !c.IsSet("plan") {
		early := options
		prefetch.Go(func() { plan.Prefetch(ctx, early) })
	}
	defer prefetch.Wait()
	pkg, err := source.Load(c.Context, name, source.Options{
		CacheDir: options.CacheDir, Orig: c.String("orig"), Archive: options.Archive, Progress: sink,
		Author:  changelog.Author(os.Getenv),
		Exclude: slices.DeleteFunc([]string{options.Out, c.String("repo")}, func(dir string) bool { return dir == "" }),
	})
	if err != nil {
		cancel()
		return nil, err
	}
	if options.Out == "" {
		options.Out = pkg.Name + "-build"
		if pkg.Tree != "" {
			options.Out = filepath.Join(filepath.Dir(pkg.Tree), options.Out)
		}
	}
	return &cellJob{Package: pkg, Options: options}, nil
}

func planOptions(c *cli.Context, sink progress.Sink) (options plan.Options, err error) {
	options = plan.Options{
		Suites: words(c.StringSlice("suite")...), Variants: words(c.StringSlice("variant")...), Profiles: words(c.StringSlice("profile")...),
		Out: c.String("output"), Official: c.Bool("official"), Backports: c.Bool("backports"), Counter: c.Int("counter"), Progress: sink,
	}
	if !c.IsSet("profile") {
		options.Profiles = words(os.Getenv("DEB_BUILD_PROFILES"))
	}
	for _, profile := range options.Profiles {
		if _, err := relation.ParseFormula("<" + profile + ">"); err != nil || strings.ContainsAny(profile, "!$<>") {
			return options, usageErrorf(c, "%q is not the name of a build profile", profile)
		}
	}
	switch {
	case c.NArg() > 1:
		return options, usageErrorf(c, "expected one package, but got %d arguments: %s", c.NArg(), strings.Join(c.Args().Slice(), " "))
	case c.IsSet("counter") && options.Counter < 1:
		return options, usageErrorf(c, "--counter begins at 1")
	case c.Bool("refresh") && c.Bool("offline"):
		return options, usageErrorf(c, "--refresh and --offline exclude each other")
	}
	if options.CacheDir, err = cacheDir(); err != nil {
		return options, err
	}
	options.Archive, err = archive.New(c.Context, archive.Options{
		CacheDir: options.CacheDir, Arch: c.String("arch"), Mirror: c.String("mirror"), Repo: c.String("repo"),
		ExtraRepositories: c.StringSlice("extra-repository"), ExtraKeys: c.StringSlice("extra-repository-key"),
		ExtraPackages: c.StringSlice("extra-package"), Refresh: c.Bool("refresh"), Offline: c.Bool("offline"), Progress: sink,
	})
	return options, err
}

// words splits values at commas and white space, so that "--suite bookworm,trixie" names two suites.
func words(values ...string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(values, " "), ",", " "))
}
