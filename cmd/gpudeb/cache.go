package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/urfave/cli/v2"
)

const cacheLimitVariable = "GPUDEB_CACHE_LIMIT"

func cacheCommand() *cli.Command {
	return &cli.Command{
		Name:      "cache",
		Usage:     "show and trim the cached layers and downloads",
		ArgsUsage: "list|prune",
		Description: `The cache is $XDG_CACHE_HOME/gpudeb. All of it may be deleted.
A build that adds to it trims it to ` + cacheLimitVariable + `, by default 30GB.

Example:
   gpudeb cache list`,
		Subcommands: []*cli.Command{cacheListCommand(), cachePruneCommand()},
	}
}

func cacheListCommand() *cli.Command {
	return &cli.Command{
		Name:      "list",
		Usage:     "show what the cache holds, the last used first",
		ArgsUsage: " ",
		Description: `Downloads and indexes are summed up in a line each. --json lists them all, and each layer's packages.

Example:
   gpudeb cache list --json`,
		Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			store, _, err := openCache(c)
			if err != nil {
				return err
			}
			entries, err := store.List()
			if err != nil {
				return err
			}
			return showEntries(c, entries, "in "+store.Dir())
		},
	}
}

func cachePruneCommand() *cli.Command {
	return &cli.Command{
		Name:      "prune",
		Usage:     "remove what killed runs left, and trim the cache to its limit",
		ArgsUsage: " ",
		Description: `Downloaded packages go first, then whatever has been unused for longest.
What a running build uses stays.

Example:
   gpudeb cache prune --limit 10GB --unused-days 30`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "all", Usage: "remove everything"},
			&cli.StringFlag{Name: "limit", Usage: "trim to this `SIZE`, such as 10GB",
				DefaultText: "$" + cacheLimitVariable + ", or 30GB"},
			&cli.UintFlag{Name: "unused-days", Usage: "also remove what has been unused for `N` days", DefaultText: "never"},
			&cli.BoolFlag{Name: "dry-run", Usage: "only show what would be removed"},
			jsonFlag(),
		},
		Action: pruneCache,
	}
}

func pruneCache(c *cli.Context) error {
	store, limit, err := openCache(c)
	if err == nil && c.IsSet("limit") {
		limit, err = parseLimit("--limit", c.String("limit"))
	}
	if err != nil {
		return err
	}
	const day, century = 24 * time.Hour, 36500
	days := min(c.Uint("unused-days"), century)
	removed, err := store.Prune(c.Context, cache.PruneOptions{
		Limit: limit, UnusedFor: time.Duration(days) * day, DryRun: c.Bool("dry-run"),
		All: c.Bool("all") || c.IsSet("unused-days") && days == 0,
	})
	if err != nil {
		return err
	}
	if c.Bool("dry-run") {
		return showEntries(c, removed, "would be removed")
	}
	return showEntries(c, removed, "removed")
}

func openCache(c *cli.Context) (store *cache.Cache, limit int64, err error) {
	if c.Args().Present() {
		return nil, 0, usageErrorf(c, "unexpected argument %q", c.Args().First())
	}
	where, err := layerCache(c)
	store = cache.Open(where.Dir)
	store.RemoveAll = jail.RemoveAll
	return store, where.Limit, err
}

// layerCache is the user's cache, with the limit that the environment sets and the images of layersFlag.
func layerCache(c *cli.Context) (where layers.Cache, err error) {
	where.Images = c.StringSlice("layers")
	for _, name := range where.Images {
		if err := layers.CheckImageName(name); err != nil {
			return where, usageErrorf(c, "--layers: %v", err)
		}
	}
	where.Dir, err = cacheDir()
	if limit := os.Getenv(cacheLimitVariable); err == nil && limit != "" {
		where.Limit, err = parseLimit(cacheLimitVariable, limit)
	}
	return where, err
}

func parseLimit(name, text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	// A bare number is far more often a forgotten unit than a count of bytes.
	if err != nil || size > 0 && strings.Trim(text, "0123456789., ") == "" {
		return 0, fmt.Errorf("%s is %q, which is not a size with a unit, such as 20GB", name, text)
	}
	return int64(max(1, min(size, math.MaxInt64))), nil
}

func showEntries(c *cli.Context, entries []cache.Entry, fate string) error {
	total := cache.TotalSize(entries)
	return show(c, map[string]any{"entries": entries, "size": total}, func(w io.Writer) {
		if len(entries) > 0 {
			printTable(w, func(w io.Writer) { printEntries(w, entries) })
		}
		fmt.Fprintln(w, humanize.Bytes(uint64(total)), fate)
	})
}

func printEntries(w io.Writer, entries []cache.Entry) {
	row := func(e cache.Entry, packages string) {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", e.Kind, e.Name, e.Suite, packages,
			humanize.Bytes(uint64(e.Size)), humanize.Time(e.Used))
	}
	fmt.Fprintln(w, "KIND\tNAME\tSUITE\tPACKAGES\tSIZE\tLAST USED")
	files := map[string][]cache.Entry{}
	for _, e := range entries {
		switch {
		case e.Suite != "":
			row(e, fmt.Sprint(len(e.Packages)))
		case e.Kind == cache.CompilerCache || e.Kind == cache.FailedBuild || e.Kind == cache.Broken:
			row(e, "")
		default:
			files[e.Kind] = append(files[e.Kind], e)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(files)) {
		group := files[kind]
		last := slices.MaxFunc(group, func(a, b cache.Entry) int { return a.Used.Compare(b.Used) })
		last.Name, last.Size = english.Plural(len(group), "item", ""), cache.TotalSize(group)
		row(last, "")
	}
}
