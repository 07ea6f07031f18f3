package gpu_test

import (
	"fmt"

	"github.com/gpudeb/gpudeb/gpu"
)

func Example() {
	toolchain, findings := gpu.Toolchain{
		Variant: "cuda",
		Toolkit: gpu.CUDA,
		CUDA:    gpu.Release{Major: 11, Minor: 8},
		Targets: []string{"sm_100", "sm_80"},
	}.Resolve()
	fmt.Println(findings)

	filled, _ := toolchain.Fill("config.h.in", []byte(`#define CAPABILITIES {{.GPU_CUDA_CAPABILITIES | join "," | quote}}`))
	fmt.Println(string(filled))
	fmt.Println(gpu.Runs("sm_86", []string{"sm_80"}, nil), gpu.Runs("sm_90", []string{"sm_80"}, []string{"sm_80"}))
	// Output:
	// CUDA 11.8 cannot compile for sm_100: the first release that can is 12.8
	//   remove sm_100, or build with CUDA 12.8 or later
	// #define CAPABILITIES "8.0,10.0"
	// native ptx
}
