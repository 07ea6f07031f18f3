package devicecode_test

import (
	"context"
	"fmt"

	"github.com/gpudeb/gpudeb/gpu/devicecode"
)

func ExampleInspect() {
	report, err := devicecode.Inspect(context.Background(), nil, "testdata/cuda11.fatbin")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(report.Files[0].Code, report.Files[0].PTX)
	fmt.Println(report.Fit("sm_75"), report.Fit("sm_90"), report.Fit("sm_60"))
	// Output:
	// [sm_35 sm_70] [sm_70]
	// native ptx no
}
