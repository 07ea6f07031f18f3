package probe_test

import (
	"fmt"

	"github.com/gpudeb/gpudeb/gpu/probe"
)

func ExampleRoot() {
	result, err := probe.Root("testdata/root")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(result.CUDA[0].Release, result.CUDA[0].Layout, result.CUDA[0].Include)
	// Output: 12.4 debian /usr/include
}
