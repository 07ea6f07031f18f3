package scan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
)

// standard is a line of a build file that asks for a standard of C++.
type standard struct {
	file   *file
	line   buildLine
	year   string // in two digits
	forGPU bool   // the line is plainly about the GPU's compiler
}

func standardsIn(f *file, line buildLine) (standards []standard) {
	if !containsAny(line.text, "std STANDARD") {
		return nil
	}
	for _, match := range buildPatterns().standard.FindAllStringSubmatch(line.text, maxDefinitions) {
		year := cmp.Or(map[string]string{"98": "03", "0x": "11", "1y": "14", "1z": "17", "2a": "20"}[match[1]], match[1])
		forGPU := containsAny(strings.ToLower(line.statement+line.text), "nvcc cuda hip")
		standards = append(standards, standard{f, line, year, forGPU})
	}
	return standards
}

// checkStandards gives warnings, since a later option may overrule any. The standard for C++ counts too if none is
// set for the GPU, since CMake and most makefiles hand it on.
func (c *checker) checkStandards(standards []standard) (findings finding.List) {
	toolkit, release := c.toolchain.Compiles()
	ownStandard := slices.ContainsFunc(standards, func(s standard) bool { return s.forGPU })
	library := ""
	if slices.ContainsFunc(standards, func(s standard) bool { return s.year < "17" }) {
		library = c.needingCXX17()
	}
	for _, s := range standards {
		var found finding.Finding
		switch facts := lacking(api.Option, "std=c++"+s.year, c.toolchain); {
		case s.line.chosen, !s.forGPU && ownStandard:
			continue
		case s.year < "17" && library != "":
			found = finding.Warnf("c++-standard", "%s does not compile as C++%s in %s %s",
				library, s.year, toolkit.Title(), release).Remedyf("use C++17")
		case len(facts) > 0:
			_, when := facts[0].Change(c.toolchain.CUDA)
			found = finding.Warnf("c++-standard", "nvcc has no C++%s in CUDA %s: it %s", s.year, c.toolchain.CUDA, when).
				Remedyf("use an older standard, or build with a newer toolkit")
		default:
			continue
		}
		findings = append(findings, found.At(s.file.name, s.line.number))
	}
	return findings
}

// needingCXX17 names a library that the project includes, and whose headers refuse older standards with an #error.
func (c *checker) needingCXX17() string {
	var libraries map[string]string
	switch toolkit, release := c.toolchain.Compiles(); {
	case c.project.hasHeader(bundled["thrust"]):
	case toolkit == gpu.CUDA && !release.Before(cuda13):
		libraries = map[string]string{"thrust": "Thrust", "cub": "CUB", "cuda": "libcu++"}
	case toolkit == gpu.HIP && !release.Before(rocm7):
		libraries = map[string]string{"thrust": "rocThrust", "hipcub": "hipCUB", "rocprim": "rocPRIM"}
	}
	for _, f := range c.project.sources {
		for _, included := range c.project.skims[f].includes {
			// The headers of libcu++ have no extension, unlike those in a project's own directory cuda.
			dir, _, _ := strings.Cut(included, "/")
			if libraries[dir] != "" && (dir == "cuda") != strings.Contains(included, ".") {
				return libraries[dir]
			}
		}
	}
	return ""
}
