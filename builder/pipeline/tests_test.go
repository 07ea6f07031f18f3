package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/gpu"
	"go.yaml.in/yaml/v3"
)

func TestEachCellIsTestedOnARunnerOfItsVendor(t *testing.T) {
	planned := &plan.Plan{Architecture: "amd64"}
	for _, toolkit := range []gpu.Toolkit{"none", gpu.CUDA, gpu.HIP, gpu.OpenCL} {
		planned.Cells = append(planned.Cells,
			&plan.Cell{ID: "trixie/" + string(toolkit), Suite: "trixie", Toolchain: gpu.Toolchain{Toolkit: toolkit}})
	}
	for tags, want := range map[string]string{
		"":                 "[] [] [] []",
		"gpu":              "[] --gpu[gpu] --gpu[gpu] --gpu[gpu]",
		"AMD=mi210":        "[] [] --gpu[mi210] --gpu[mi210]",
		"nvidia=h100 mine": "[] --gpu[mine h100] [] --gpu[mine h100]",
	} {
		text, err := Write(GitLab, planned, Options{Test: true, GPUTags: strings.Fields(tags)})
		var jobs map[string]yaml.Node
		if err != nil || yaml.Unmarshal(text, &jobs) != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		var got []string
		for _, cell := range planned.Cells {
			var job struct {
				Tags      []string
				Variables map[string]string
			}
			node := jobs["test "+cell.ID]
			if err := node.Decode(&job); err != nil || job.Variables["CELL"] != cell.ID {
				t.Fatalf("%v\n%s", err, text)
			}
			got = append(got, fmt.Sprint(job.Variables["GPU"], job.Tags))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("with %q: got %s, want %s", tags, got, want)
		}
	}
	if _, err := Write(GitHub, planned, Options{GPUTags: []string{"intel=x"}}); err == nil {
		t.Error("an unknown vendor must be refused")
	}
}
