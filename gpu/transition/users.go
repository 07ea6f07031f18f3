package transition

import (
	"context"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
)

// findUsers returns the suite's own release of a toolkit, and the newest version of each source that is built with it.
func findUsers(
	ctx context.Context, client *archive.Client, suite archive.Suite, toolkit gpu.Toolkit,
) (now gpu.Toolchain, users []archive.Source, err error) {
	target, err := client.Target(suite)
	if err != nil {
		return now, nil, err
	}
	index, err := target.Index(ctx)
	if err != nil {
		return now, nil, err
	}
	sources, err := client.SourcesIn(ctx, suite)
	if err != nil {
		return now, nil, err
	}
	needs := toolkit.Descriptor().Needs
	versions := index.Lookup(needs[0].Package)
	if len(versions) == 0 {
		return now, nil, finding.Errorf("toolkit-unavailable", "%s has no %s for %s", suite, needs[0].Package, index.Arch()).
			Remedyf("name a suite that has %s, or scan its packages one by one as NAME/SUITE", toolkit.Title())
	}
	now = gpu.Toolchain{Toolkit: toolkit}.WithReleases(map[string]string{needs[0].Name: versions[0].Version})
	b := bringers{index: index, needs: needs, known: map[string]bool{}}
	for _, name := range sources.Names() {
		found := sources.Lookup(name)
		if len(found) > 0 && b.anyOf(found[0].BuildDepends.Reduce(index.Arch(), nil)) {
			users = append(users, found[0])
		}
	}
	return now, users, nil
}

// bringers finds the packages that are part of a toolkit, and the development packages that depend on those.
type bringers struct {
	index *archive.Index
	needs []gpu.Need
	known map[string]bool
}

// anyOf looks at the first of each set of alternatives, as a build daemon does.
func (b bringers) anyOf(depends relation.List) bool {
	return slices.ContainsFunc(depends, func(either relation.Alternatives) bool { return b.brings(either[0].Name) })
}

func (b bringers) brings(name string) bool {
	if brings, done := b.known[name]; done {
		return brings
	}
	b.known[name] = slices.ContainsFunc(b.needs, func(need gpu.Need) bool { return need.MetBy(name) })
	if !b.known[name] && strings.HasSuffix(name, "-dev") {
		versions := b.index.Lookup(name)
		b.known[name] = len(versions) > 0 && b.anyOf(versions[0].Depends)
	}
	return b.known[name]
}
