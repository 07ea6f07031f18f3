package scan

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
)

// buildLanguage is how a build file marks its conditions.
type buildLanguage int

const (
	notBuildFile buildLanguage = iota
	keywords                   // if ... endif, as in make, CMake, Meson and the shell
	indentation                // as in Python
	wordsOnly                  // it can define macros, but its logic is not read
)

func buildLanguageOf(name string) buildLanguage {
	base := strings.ToLower(path.Base(name))
	switch extension := path.Ext(base); {
	case strings.HasPrefix(base, "makefile"), isAnyOf(base, "gnumakefile cmakelists.txt meson.build rules"),
		isAnyOf(extension, ".mk .mak .cmake .pro .pri"):
		return keywords
	case base == "setup.py":
		return indentation
	case isAnyOf(extension, ".in .ac .m4 .bzl .bazel .gn"), isAnyOf(base, "make.inc sconstruct"):
		return wordsOnly
	}
	return notBuildFile
}

type buildRegexps struct{ flag, cmakeList, word, choosing, standard, assigned *regexp.Regexp }

var buildPatterns = sync.OnceValue(func() (p buildRegexps) {
	p.flag = regexp.MustCompile(
		`(?:arch|code|architecture|amdgpu-target)(?:=|["', ]+)[\\"'\[]*((?:(?:sm_|compute_|gfx)[0-9a-f]+,?)+)\b`)
	p.cmakeList = regexp.MustCompile(
		`CUDA_ARCHITECTURES(?::STRING)?[ \t="']+((?:[0-9]{2,3}[af]?(?:-real|-virtual)?[ ;\\"']*)+)`)
	p.word = regexp.MustCompile(`(?:gfx)?[0-9][0-9a-f]+`)
	p.choosing = regexp.MustCompile(
		`(?i)ver|major|minor|arch|target|capab|sm_|gfx|shell|less|greater|[0-9]{2}|[0-9]\.[0-9]`)
	p.standard = regexp.MustCompile(
		`(?i)(?:nvcc|cuda).*(?:-std[= ]c\+\+|CUDA_STANDARD )(11|14|20)\b|CUDA_STANDARD[ =](11|14|20)\b`)
	p.assigned = regexp.MustCompile(`^(?:set\s*\(\s*|export\s+)?\w*[0-9]\w*[\s:+=]|\?=`)
	return p
})

// buildLine is a line of a build file, without its comment.
type buildLine struct {
	text        string
	statement   string // the first of the lines that backslashes join it to
	number      int
	conditional bool // it stands under some condition
	chosen      bool // and that may test a version or a target
}

// buildLines yields the lines that are not conditions themselves.
func buildLines(f *file, yield func(buildLine)) {
	type condition struct {
		indent   int
		choosing bool
	}
	var open []condition
	python := buildLanguageOf(f.name) == indentation
	number, statement, continued := 0, "", false
	for raw := range strings.Lines(f.text) {
		number++
		code, _, _ := strings.Cut(raw, "#")
		text := strings.TrimSpace(code)
		if text == "" {
			continue
		}
		if !continued {
			statement = text
		}
		continued = strings.HasSuffix(text, `\`)
		indent := len(code) - len(strings.TrimLeft(code, " \t"))
		keyword := strings.ToLower(text[:tokenSize(text)])
		continues := slices.Contains([]string{"else", "elif", "elseif"}, keyword)
		for python && len(open) > 0 &&
			(indent < open[len(open)-1].indent || indent == open[len(open)-1].indent && !continues) {
			open = open[:len(open)-1]
		}
		inherited := len(open) > 0 && open[len(open)-1].choosing
		switch {
		case isAnyOf(keyword, "if ifeq ifneq ifdef ifndef") &&
			(python || !strings.HasPrefix(raw, "\t") || !strings.Contains(text, "then")):
			open = append(open, condition{indent, inherited || buildPatterns().choosing.MatchString(text)})
		case continues && len(open) > 0:
			open[len(open)-1].choosing = inherited || buildPatterns().choosing.MatchString(text)
		case keyword == "endif" && len(open) > 0:
			open = open[:len(open)-1]
		default:
			yield(buildLine{text: text, statement: statement, number: number,
				conditional: len(open) > 0 || python, chosen: inherited})
		}
	}
}

func (c *checker) checkBuildFiles() finding.List {
	var findings finding.List
	usesThrust := sync.OnceValue(func() bool {
		return slices.ContainsFunc(c.project.sources, func(f *file) bool { return containsAny(f.text, "<thrust/ <cub/") })
	})
	for _, f := range c.project.buildFiles {
		if buildLanguageOf(f.name) == wordsOnly || c.ctx.Err() != nil ||
			!containsAny(f.text, "sm_ compute_ gfx CUDA nvcc NVCC __HIP_PLATFORM_") {
			continue
		}
		oldMacros := c.unreadPlatformMacros(f)
		buildLines(f, func(line buildLine) {
			if line.chosen || len(findings) > maxHits {
				return
			}
			all := slices.Concat(c.checkTargets(line), c.checkStandard(line, usesThrust), c.checkPlatform(line, oldMacros))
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

// checkTargets finds the targets in compiler options that the release does not have.
func (c *checker) checkTargets(line buildLine) finding.List {
	if !containsAny(line.text, "sm_ compute_ gfx ARCHITECTURES") {
		return nil
	}
	patterns := buildPatterns()
	toolkit, release := c.toolchain.Compiles()
	// A default can be overridden, and a variable such as CUDA12_FLAGS is one of several to choose from.
	optional := patterns.assigned.MatchString(line.statement)
	var findings finding.List
	flags := patterns.flag.FindAllStringSubmatch(line.text, -1)
	for _, match := range slices.Concat(flags, patterns.cmakeList.FindAllStringSubmatch(line.text, -1)) {
		for _, target := range patterns.word.FindAllString(match[1], -1) {
			if isDigit(target[0]) {
				target = "sm_" + target
			}
			for _, problem := range gpu.CheckTarget(toolkit, release, target) {
				if problem.Tag != finding.TagTargetDropped && (problem.Tag != finding.TagTargetTooNew || optional) {
					continue
				}
				if optional || line.conditional {
					problem.Severity = finding.Warning
				}
				findings = append(findings, problem)
			}
		}
	}
	return findings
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
		return len(c.rules[old]) == 0 || strings.Contains(f.text, modernPlatformMacro(old))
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
