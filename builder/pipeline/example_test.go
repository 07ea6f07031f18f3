package pipeline_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/gpudeb/gpudeb/builder/pipeline"
	"github.com/gpudeb/gpudeb/builder/plan"
)

func Example() {
	planned := &plan.Plan{Cells: []*plan.Cell{{ID: "trixie/base", Suite: "trixie"}, {ID: "trixie/cuda", Suite: "trixie"}}}
	config, err := pipeline.Write(pipeline.GitLab, planned, pipeline.Options{Lint: true})
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(config)) {
		if strings.HasSuffix(line, ":\n") && line[0] != ' ' && line[0] != '.' {
			fmt.Print(line)
		}
	}
	// Output:
	// lint:
	// plan:
	// "build trixie/base":
	// "build trixie/cuda":
	// report:
}
