package report_test

import (
	"fmt"

	"github.com/gpudeb/gpudeb/builder/report"
	"github.com/gpudeb/gpudeb/builder/result"
)

func Example() {
	merged := report.New([]result.Result{
		{ID: "bookworm/base", Version: "1.0-1~bpo12+1", Status: result.Built, Reused: true},
		{ID: "bookworm/cuda", Version: "1.0-1~bpo12+1+cuda11.8", Status: result.Failed, Excerpt: []string{"gpu.cu(14): error: expected a ;"}},
	})
	fmt.Printf("%s%v\n", merged.Text(), merged.OK)
	// Output:
	// bookworm/cuda:
	//   | gpu.cu(14): error: expected a ;
	//
	// CELL           VERSION                 RESULT
	// bookworm/base  1.0-1~bpo12+1           reused
	// bookworm/cuda  1.0-1~bpo12+1+cuda11.8  failed
	// 2 cells: 1 built, 1 failed
	// false
}
