package builder_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpudeb/gpudeb/builder"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/sandbox"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/source"
)

// This backports a package from the archive. It downloads a toolkit, so the tests only compile it.
func ExampleBuild() {
	ctx, cache := context.Background(), "/var/cache/my-builder"
	client, err := archive.New(ctx, archive.Options{CacheDir: cache})
	if err != nil {
		log.Fatal(err)
	}
	pkg, err := source.Load(ctx, "gpu-burn/trixie", source.Options{Archive: client, CacheDir: cache})
	if err != nil {
		log.Fatal(err)
	}
	options := plan.Options{Archive: client, Suites: []string{"bookworm"}, Out: "out"}
	made, err := plan.Make(ctx, pkg, options)
	if err != nil {
		log.Fatal(err)
	}
	results, err := builder.Build(ctx, pkg, made, builder.Options{Plan: options, Sandbox: sandbox.Builder{Cache: sandbox.Cache{Dir: cache}}})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Println(r.ID, r.Version, r.Status)
	}
}
