package source_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/gpudeb/gpudeb/source"
)

func ExampleLoad() {
	pkg, err := source.Load(context.Background(), "../examples/saxpy", source.Options{CacheDir: os.TempDir()})
	if err != nil {
		log.Fatal(err)
	}
	cuda, err := pkg.Packaging.Variant("cuda")
	fmt.Println(pkg.Name, pkg.Format, cuda.Source, cuda.Binaries, err)
	// Output: saxpy 3.0 (quilt) saxpy-cuda [saxpy-cuda] <nil>
}
