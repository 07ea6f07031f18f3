package sandbox_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/gpudeb/gpudeb/builder/sandbox"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
)

func ExampleBuilder_Build() {
	ctx, cache := context.Background(), sandbox.Cache{Dir: "/var/cache/builds"}
	client, err := archive.New(ctx, archive.Options{CacheDir: cache.Dir})
	if err != nil {
		log.Fatal(err)
	}
	suite, err := archive.LookupSuite("trixie")
	if err != nil {
		log.Fatal(err)
	}
	target, err := client.Target(suite)
	if err != nil {
		log.Fatal(err)
	}
	result, err := sandbox.Builder{Cache: cache}.Build(ctx, sandbox.Request{
		Dsc: "saxpy-cuda_1.0-1.dsc", Target: target, Out: "out", Log: os.Stderr,
		Depends: relation.Names("debhelper", "nvidia-cuda-toolkit"),
		Toolkit: relation.Names("nvidia-cuda-toolkit"),
	})
	fmt.Println(result.Changes, err)
}

func ExampleParseBackend() {
	_, err := sandbox.ParseBackend("sbuld")
	fmt.Println(err)
	// Output: unknown backend "sbuld"; did you mean sbuild?
}
