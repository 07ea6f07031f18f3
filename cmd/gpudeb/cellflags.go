package main

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/redact"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/source"
	"github.com/urfave/cli/v2"
)

// cellFlags are the flags of the commands that work on a package's cells. planOptions reads them.
func cellFlags() []cli.Flag {
	return append(targetFlags(),
		&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true,
			Usage: "results are in `OUT`/SUITE/VARIANT", DefaultText: "SOURCE-build beside the tree"},
		&cli.StringFlag{Name: "orig", TakesFile: true, Usage: "the upstream tarball, or its directory, is `PATH`"},
		&cli.StringFlag{Name: "ref", Usage: "take the git `COMMIT`, such as a tag, in place of the working tree"},
		&cli.BoolFlag{Name: "official",
			Usage: "use the version and distribution of an official backport; implies --backports"},
		&cli.IntFlag{Name: "counter", Usage: "set the version's counter to `N`", DefaultText: "the next free one"},
		&cli.IntFlag{Name: "build-number", DefaultText: "none",
			Usage: "give versions of their own to the CI pipeline with the number `N`"},
	)
}

// targetFlags are the part of cellFlags that chooses cells and their packages.
func targetFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "suite", Usage: "the `SUITE` to build for", DefaultText: "this machine's"},
		&cli.StringSliceFlag{Name: "variant", Usage: "a `VARIANT` of debian/variants, or base", DefaultText: "all"},
		&cli.StringFlag{Name: "arch", Usage: "the Debian architecture `ARCH`", DefaultText: "this machine's"},
		&cli.StringSliceFlag{Name: "profile", Aliases: []string{"P"},
			Usage: "turn on a build `PROFILE`, such as nocheck", DefaultText: "$DEB_BUILD_PROFILES"},
		&cli.BoolFlag{Name: "backports", Usage: "take from the suite's backports what the suite itself lacks"},
		&cli.StringFlag{Name: "mirror",
			Usage: "the archive's `URI`, perhaps after apt's [options]", DefaultText: "that of this machine's apt"},
		&cli.StringSliceFlag{Name: "extra-repository", Usage: "add a repository, given as a `LINE` of sources.list"},
		&cli.StringSliceFlag{Name: "extra-repository-key", TakesFile: true,
			Usage: "trust the OpenPGP key in `FILE` for extra repositories and --mirror"},
		&cli.StringSliceFlag{Name: "extra-package", TakesFile: true,
			Usage: "offer a .deb, or a directory of them, at `PATH` as a build dependency"},
		&cli.StringFlag{Name: "repo", TakesFile: true,
			Usage: "the apt repository `DIR` of your own builds, which supplies build dependencies and raises counters"},
		&cli.BoolFlag{Name: "refresh", Usage: "fetch the indexes even if the cached ones are recent"},
		&cli.BoolFlag{Name: "offline", Usage: "use only what is cached, however old"},
	}
}

// packageName is the command's PACKAGE argument.
func packageName(c *cli.Context) string { return cmp.Or(c.Args().First(), ".") }

// planOptions reads cellFlags.
func planOptions(c *cli.Context, sink progress.Sink) (options plan.Options, err error) {
	options = plan.Options{
		Suites: listed(c, "suite"), Variants: listed(c, "variant"), Profiles: listed(c, "profile"),
		Out: c.String("output"), Repo: c.String("repo"), Orig: c.String("orig"), Ref: c.String("ref"),
		Official: c.Bool("official"), Backports: c.Bool("backports"), Progress: sink,
		Allow: listed(c, "allow"), Counter: c.Int("counter"), BuildNumber: c.Int("build-number"),
		Typed: typedForBackport(c), Draft: c.Bool("draft"),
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
	case c.NArg() > 1 && !strings.HasSuffix(c.Command.ArgsUsage, "...]"):
		return options, usageErrorf(c, "expected one package, but got %d arguments: %s",
			c.NArg(), strings.Join(c.Args().Slice(), " "))
	case c.IsSet("counter") && options.Counter < 1:
		return options, usageErrorf(c, "--counter begins at 1")
	case c.Bool("refresh") && c.Bool("offline"):
		return options, usageErrorf(c, "--refresh and --offline exclude each other")
	}
	origin, err := originOptions(c, sink)
	options.CacheDir, options.Archive = origin.CacheDir, origin.Archive
	return options, err
}

// originOptions reads those of targetFlags that say where packages come from.
func originOptions(c *cli.Context, sink progress.Sink) (source.Options, error) {
	dir, err := cacheDir()
	if err != nil {
		return source.Options{}, err
	}
	client, err := archive.New(c.Context, archive.Options{
		CacheDir: dir, Arch: c.String("arch"), Mirror: c.String("mirror"), Repo: c.String("repo"),
		ExtraRepositories: c.StringSlice("extra-repository"), ExtraKeys: c.StringSlice("extra-repository-key"),
		ExtraPackages: c.StringSlice("extra-package"), Refresh: c.Bool("refresh"), Offline: c.Bool("offline"),
		Progress: sink,
	})
	return source.Options{CacheDir: dir, Archive: client, Progress: sink}, err
}

// flagsNamed returns some of a list of flags.
func flagsNamed(flags []cli.Flag, names ...string) []cli.Flag {
	return slices.DeleteFunc(flags, func(flag cli.Flag) bool { return !slices.Contains(names, flag.Names()[0]) })
}

// typedForBackport returns the part of the command line that the plan does not know, for the command that it advises.
func typedForBackport(c *cli.Context) []string {
	typed := []string{packageName(c)}
	for _, flag := range []string{"arch", "mirror", "orig", "ref"} {
		if value := c.String(flag); value != "" {
			typed = append(typed, "--"+flag, redact.Text(value))
		}
	}
	for _, flag := range []string{"extra-repository", "extra-repository-key", "extra-package"} {
		for _, value := range c.StringSlice(flag) {
			typed = append(typed, "--"+flag, redact.Text(value))
		}
	}
	return typed
}

// listed returns the words of a flag that may be repeated.
func listed(c *cli.Context, flag string) []string { return words(c.StringSlice(flag)...) }

// words splits values at commas and white space, so that "--suite bookworm,trixie" names two suites.
func words(values ...string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(values, " "), ",", " "))
}
