package verify

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/internal/lists"
)

func checkTargets(_ context.Context, b build) (finding.List, error) {
	return Targets(b.job.Toolchain, b.code.Files), nil
}

// Targets compares the device code in a cell's packages with the cell's toolchain.
func Targets(toolchain gpu.Toolchain, files []devicecode.File) finding.List {
	toolkit, release := toolchain.Compiles()
	isForeign := func(f devicecode.File) bool { return !slices.Contains(f.Toolkits(), toolkit) }
	own := lists.Without(files, isForeign)
	switch {
	case toolkit == "":
		return unexpected(files)
	case len(toolchain.Targets) > 0 && len(own) == 0:
		return finding.List{finding.Errorf("no-device-code",
			"the variant declares targets, but its packages hold no %s device code", toolkit.Title()).
			Remedyf("see in the log whether the build found the toolkit; if no device code is needed, remove Targets")}
	case len(toolchain.Targets) > 0:
		return missing(toolchain.Targets, own)
	case toolkit == gpu.CUDA:
		return leftOnDefault(release, own)
	}
	return nil
}

func unexpected(files []devicecode.File) finding.List {
	var findings finding.List
	for _, file := range files {
		findings = append(findings, finding.Errorf("unexpected-device-code",
			"holds device code (%s) in a variant with no toolkit", held(file)).At(file.Name(), 0).
			Remedyf("leave the file out of this variant, or give the variant a Toolkit in debian/variants"))
	}
	return findings
}

// missing wants machine code for each target in each program and library. Loose files hold one target each and their
// program chooses among them, so there a target is met by any file of the directory that runs on it.
func missing(targets []string, files []devicecode.File) finding.List {
	var places []string
	unmet := map[string][]string{}
	for _, file := range files {
		if file.Loose {
			file.Path = path.Dir(file.Path)
		}
		place := file.Name()
		if _, seen := unmet[place]; !seen {
			places, unmet[place] = append(places, place), slices.Clone(targets)
		}
		unmet[place] = slices.DeleteFunc(unmet[place], func(target string) bool { return meets(file, target) })
	}
	var findings finding.List
	for _, place := range places {
		if lacking := unmet[place]; len(lacking) > 0 {
			findings = append(findings, finding.Errorf("target-missing",
				"has no code for %s, which the variant declares", strings.Join(lacking, " ")).At(place, 0).
				Remedyf("look for prebuilt code, a static library, or a build that clears its environment"))
		}
	}
	return findings
}

func meets(file devicecode.File, target string) bool {
	fit, _ := file.Fit(target)
	if file.Loose {
		return fit != gpu.NoFit
	}
	// An AMD target without features stands for any: gfx90a is met by gfx90a:xnack-.
	named := slices.ContainsFunc(file.Code, func(code string) bool { return strings.HasPrefix(code+":", target+":") })
	return named && fit == gpu.Native
}

func leftOnDefault(cuda gpu.Release, files []devicecode.File) finding.List {
	facts, known := gpu.LookUpCUDA(cuda)
	var findings finding.List
	for _, file := range files {
		if known && held(file) == facts.DefaultTarget {
			findings = append(findings, finding.Warnf("default-target",
				"has code only for %s, nvcc's default, so other GPUs must compile its PTX when it starts",
				facts.DefaultTarget).At(file.Name(), 0).Remedyf("set Targets in debian/variants"))
		}
	}
	return findings
}

func held(file devicecode.File) string {
	return strings.Join(gpu.SortTargets(slices.Concat(file.Code, file.PTX)), " ")
}
