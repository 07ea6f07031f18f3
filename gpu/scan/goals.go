package scan

import (
	"fmt"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/suggest"
)

// Goals makes a toolchain for each goal such as "cuda=13.0" or "rocm=6.4", with those of the targets that are
// its vendor's. The findings tell of unknown releases, and of targets that a release lacks.
func Goals(goals, targets []string) ([]gpu.Toolchain, finding.List, error) {
	for _, target := range targets {
		if problems := gpu.CheckTargetName(target); problems != nil {
			return nil, nil, problems
		}
	}
	var toolchains []gpu.Toolchain
	var findings finding.List
	for _, goal := range goals {
		toolchain, err := parseGoal(goal)
		if err != nil {
			return nil, nil, err
		}
		toolchain.Targets = lists.Without(targets, func(target string) bool {
			return toolchain.Toolkit == gpu.HIPNVIDIA || target != gpu.AllMajor && gpu.ToolkitOf(target) != toolchain.Toolkit
		})
		toolchain, problems := toolchain.Resolve()
		for i, problem := range problems {
			if problem.Tag == finding.TagUnknownToolkitRelease && problem.Severity == finding.Warning {
				problems[i] = problem.Remedyf("only what earlier releases dropped is reported")
			}
		}
		toolchains, findings = append(toolchains, toolchain), append(findings, problems...)
	}
	return toolchains, findings, nil
}

func parseGoal(goal string) (gpu.Toolchain, error) {
	name, version, paired := strings.Cut(strings.ToLower(goal), "=")
	if !paired {
		return gpu.Toolchain{}, fmt.Errorf("%q is not a toolkit and a release, such as cuda=13.0", goal)
	}
	release, err := gpu.ParseRelease(version)
	switch name {
	case "cuda":
		return gpu.Toolchain{Toolkit: gpu.CUDA, CUDA: release}, err
	case "rocm", "hip":
		return gpu.Toolchain{Toolkit: gpu.HIP, HIP: release}, err
	case "hip-nvidia":
		return gpu.Toolchain{Toolkit: gpu.HIPNVIDIA, HIP: release}, err
	}
	hint := suggest.Hint(name, []string{"cuda", "rocm", "hip-nvidia"})
	return gpu.Toolchain{}, fmt.Errorf("cannot scan for %q; %s", name, hint)
}
