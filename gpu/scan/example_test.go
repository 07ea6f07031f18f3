package scan_test

import (
	"context"
	"fmt"
	"testing/fstest"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/scan"
)

func Example() {
	ctx := context.Background()
	tree, err := scan.Read(ctx, fstest.MapFS{"main.cu": {Data: []byte("int main() {\n  cudaThreadSynchronize();\n}\n")}})
	if err != nil {
		fmt.Println(err)
		return
	}
	findings, _ := tree.Check(ctx, gpu.Toolchain{Toolkit: gpu.CUDA, CUDA: gpu.Release{Major: 13}})
	fmt.Println(findings)
	// Output:
	// main.cu:2: cudaThreadSynchronize is not in CUDA 13.0: it went in 13.0
	//   use cudaDeviceSynchronize
}
