package scan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

func (c *checker) checkBuildFiles() finding.List {
	var findings finding.List
	usesThrust := sync.OnceValue(func() bool {
		return slices.ContainsFunc(c.project.sources, func(f *file) bool { return containsAny(f.text, "<thrust/ <cub/") })
	})
	for _, f := range c.project.buildFiles {
		if !f.drivesGPUBuild() || c.ctx.Err() != nil {
			continue
		}
		oldMacros := c.unreadPlatformMacros(f)
		buildLines(f, c.toolchain.CUDA, func(line buildLine) {
			if line.chosen || len(findings) > maxHits {
				return
			}
			all := slices.Concat(c.checkTargets(line), c.checkStandard(line, usesThrust), c.checkPlatform(line, oldMacros),
				c.checkLibraries(line), c.checkOptions(line), c.checkHostCompiler(f, line))
			for _, found := range all {
				findings = append(findings, found.At(f.name, line.number))
			}
		})
		if len(findings) > maxHits {
			return tooManyHits(f)
		}
	}
	return findings
}

func (f *file) drivesGPUBuild() bool {
	return buildLanguageOf(f.name) != wordsOnly &&
		containsAny(f.text, "sm_ compute_ gfx CUDA cuda nvcc NVCC nvTools -ccbin __HIP_PLATFORM_")
}

// namedTarget is a target in a build file.
type namedTarget struct {
	name   string
	listed bool // in a variable of the project's own, which the build may filter
}

func targetsIn(text string) []namedTarget {
	if !containsAny(text, "sm_ compute_ gfx ARCH arch SMS TARGET CAPABILIT capabilit") ||
		containsAny(text, "REMOVE_ITEM filter-out") {
		return nil
	}
	patterns := buildPatterns()
	var targets []namedTarget
	for _, pattern := range []*regexp.Regexp{patterns.flag, patterns.cmakeList, patterns.list} {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			for _, name := range patterns.word.FindAllString(strings.ReplaceAll(match[1], ".", ""), -1) {
				if clex.IsDigit(name[0]) {
					name = "sm_" + name
				}
				if !slices.ContainsFunc(targets, func(t namedTarget) bool { return t.name == name }) && len(targets) < maxTargets {
					targets = append(targets, namedTarget{name, pattern == patterns.list})
				}
			}
		}
	}
	return targets
}

// maxTargets bounds those of one line.
const maxTargets = 100

// checkTargets finds the targets in compiler options that the release does not have.
func (c *checker) checkTargets(line buildLine) finding.List {
	toolkit, release := c.toolchain.Compiles()
	var findings finding.List
	for _, target := range targetsIn(line.text) {
		// A default can be overridden, and a variable such as CUDA12_FLAGS is one of several to choose from.
		optional := buildPatterns().assigned.MatchString(line.statement)
		for _, problem := range gpu.CheckTarget(toolkit, release, target.name) {
			if problem.Tag != finding.TagTargetDropped && (problem.Tag != finding.TagTargetTooNew || optional) {
				continue
			}
			if optional || line.conditional || target.listed {
				problem.Severity = finding.Warning
			}
			findings = append(findings, problem)
		}
	}
	return findings
}

func (line buildLine) chance() chance {
	if line.conditional {
		return maybe
	}
	return certain
}

// checkLibraries finds -lNAME and CMake's CUDA::NAME for a library that the release does not have.
// Any other mention may be a search that is allowed to fail.
func (c *checker) checkLibraries(line buildLine) finding.List {
	var findings finding.List
	if !containsAny(line.text, "-l CUDA LIB lib") {
		return nil
	}
	for _, match := range buildPatterns().library.FindAllStringSubmatch(line.text, -1) {
		for _, fact := range lacking(api.Library, strings.TrimPrefix(match[1], "lib"), c.toolchain) {
			sure := line.chance()
			if !strings.HasPrefix(match[0], "-l") && !strings.HasPrefix(match[0], "CUDA::") {
				sure = maybe
			}
			findings = append(findings, describeFact(fact, "lib"+fact.Word, c.toolchain, sure))
		}
	}
	return findings
}

// checkOptions finds options that nvcc does not have. They may be meant for another program, so they get warnings.
func (c *checker) checkOptions(line buildLine) finding.List {
	if !containsAny(strings.ToLower(line.statement), "nvcc cuda_flags cudaflags") {
		return nil
	}
	var findings finding.List
	for _, match := range buildPatterns().option.FindAllStringSubmatch(line.text, -1) {
		for _, fact := range lacking(api.Option, match[1], c.toolchain) {
			findings = append(findings, describeFact(fact, "nvcc's option "+match[0][1:], c.toolchain, maybe))
		}
	}
	return findings
}

// checkHostCompiler finds a host compiler that is named outright, or through a variable of the same file.
func (c *checker) checkHostCompiler(f *file, line buildLine) finding.List {
	if !containsAny(line.text, "ccbin CCBIN bindir HOST") || c.toolchain.CUDA.IsZero() {
		return nil
	}
	match := buildPatterns().hostCompiler.FindStringSubmatch(line.text)
	if match == nil {
		return nil
	}
	named, sure := match[1], line.chance()
	if strings.HasPrefix(named, "$") {
		named, sure = cmp.Or(f.variable(strings.Trim(named, "$(){}")), named), maybe
	}
	parts := buildPatterns().compilerName.FindStringSubmatch(named)
	if parts == nil || strings.Contains(f.text, "allow-unsupported-compiler") {
		return nil
	}
	compiler := gpu.Compiler{Family: gpu.GCC}
	if strings.HasPrefix(parts[1], gpu.Clang) {
		compiler.Family = gpu.Clang
	}
	compiler.Major, _ = strconv.Atoi(parts[2])
	findings := gpu.Toolchain{CUDA: c.toolchain.CUDA, HostCompiler: compiler}.Check()
	for i := range findings {
		findings[i].Message = "nvcc is given " + parts[1] + "-" + parts[2] + ", but " + findings[i].Message
	}
	if sure < likely || strings.Contains(line.statement, "?=") {
		return findings.AsWarnings()
	}
	return findings
}

// variable returns the last word of the last assignment to a variable of make or CMake.
func (f *file) variable(name string) string {
	if f.variables == nil {
		f.variables = map[string]string{}
		buildLines(f, gpu.Release{}, func(line buildLine) {
			words := strings.FieldsFunc(line.text, func(r rune) bool { return strings.ContainsRune(" \t=:?()\"'", r) })
			if len(words) > 2 && (words[0] == "export" || strings.EqualFold(words[0], "set")) {
				words = words[1:]
			}
			if len(words) > 1 && !line.chosen {
				f.variables[words[0]] = words[len(words)-1]
			}
		})
	}
	return f.variables[name]
}

func (c *checker) checkStandard(line buildLine, usesThrust func() bool) finding.List {
	cuda := c.toolchain.CUDA
	if cuda.IsZero() || (!strings.Contains(line.text, "std") && !strings.Contains(line.text, "STANDARD")) {
		return nil
	}
	match := buildPatterns().standard.FindStringSubmatch(line.text)
	if match == nil {
		return nil
	}
	switch standard := match[1] + match[2]; {
	case standard == "20" && cuda.Before(cuda12):
		return finding.List{finding.Warnf("c++-standard", "nvcc has no C++20 in CUDA %s: it came in %s", cuda, cuda12).
			Remedyf("use C++17")}
	case standard != "20" && !cuda.Before(cuda13) && usesThrust():
		return finding.List{finding.Warnf("c++-standard", "Thrust and CUB do not compile as C++%s in CUDA %s",
			standard, cuda).Remedyf("use C++17")}
	}
	return nil
}

var oldPlatformMacros = []string{"__HIP_PLATFORM_HCC__", "__HIP_PLATFORM_NVCC__"}

// unreadPlatformMacros lists the old platform macros that the release ignores and whose new spelling a file lacks.
func (c *checker) unreadPlatformMacros(f *file) []string {
	return slices.DeleteFunc(slices.Clone(oldPlatformMacros), func(old string) bool {
		return len(c.rulesFor(old)) == 0 || strings.Contains(f.text, modernPlatformMacro(old))
	})
}

func (c *checker) checkPlatform(line buildLine, oldMacros []string) finding.List {
	var findings finding.List
	for _, old := range oldMacros {
		if strings.Contains(line.text, old) {
			findings = append(findings, c.platformUnread(old))
		}
	}
	return findings
}

// platformUnread is a warning because hipcc sets the new macro by itself.
func (c *checker) platformUnread(old string) finding.Finding {
	message := fmt.Sprintf("the headers of ROCm %s do not read %s, and stop unless hipcc is the compiler",
		c.toolchain.HIP, old)
	return report("old-hip-platform-macro", maybe, message).Remedyf("define %s", modernPlatformMacro(old))
}

// IsAboutTarget reports whether a finding is about a target that a build file asks for.
func IsAboutTarget(f finding.Finding) bool {
	return f.Tag == finding.TagTargetDropped || f.Tag == finding.TagTargetTooNew
}
