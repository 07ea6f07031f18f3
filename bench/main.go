// Command bench times gpudeb beside its peers in one run, and prints a Markdown table per topic.
//
//	bench [-heavy] [-gpudeb PATH] [-work DIR] [TOPIC...]
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// topics holds the benchmarks by name.
var topics = map[string]func(*session){
	"quilt": benchQuilt, "pick": benchPick, "rebase": benchRebase, "rebase-git": benchRebaseInGit,
	"plan": benchPlan, "source": benchSource, "route": benchRoute, "backport": benchBackport,
	"build": benchBuild, "rebuild": benchRebuild, "fresh": benchFresh, "test": benchTest,
	"inspect": benchInspect, "scan": benchScan, "report": benchReport,
}

func main() {
	cache, err := os.UserCacheDir()
	check(err)
	gpudeb := flag.String("gpudeb", "bin/gpudeb", "the `binary` to time")
	work := flag.String("work", filepath.Join(cache, "gpudeb-bench"), "`directory` for inputs, kept between runs")
	heavy := flag.Bool("heavy", false, "also run the benchmarks that take many minutes or download gigabytes")
	flag.Parse()

	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(topics))
	}
	binary, err := filepath.Abs(*gpudeb)
	check(err)
	for _, name := range names {
		run, known := topics[name]
		if !known {
			check(fmt.Errorf("no topic %q; choose from %v", name, slices.Sorted(maps.Keys(topics))))
		}
		s := &session{gpudeb: binary, dir: filepath.Join(*work, name), heavy: *heavy}
		check(os.MkdirAll(s.dir, 0o755))
		fmt.Printf("\n### %s\n\n| Job | gpudeb | Memory | Peer | Peer's time | Ratio |\n|---|--:|--:|---|--:|--:|\n", name)
		run(s)
	}
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
