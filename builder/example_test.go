package builder_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpudeb/gpudeb/builder"
	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/archive"
)

// This backports a package from the archive. It downloads a toolkit, so the tests only compile it.
func ExampleBuild() {
	ctx, cache := context.Background(), "/var/cache/my-builder"
	client, err := archive.New(ctx, archive.Options{CacheDir: cache})
	if err != nil {
		log.Fatal(err)
	}
	work, err := plan.Open(ctx, "gpu-burn/trixie", plan.Options{Archive: client, CacheDir: cache, Suites: []string{"bookworm"}})
	if err != nil {
		log.Fatal(err)
	}
	results, err := builder.Build(ctx, work.Jobs, builder.Options{Cache: layers.Cache{Dir: cache}})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Println(r.ID, r.Version, r.Status)
	}
}
