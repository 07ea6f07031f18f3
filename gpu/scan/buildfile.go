package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// buildLanguage is how a build file marks its conditions.
type buildLanguage int

const (
	notBuildFile buildLanguage = iota
	keywords                   // if ... endif, as in make, CMake, Meson and the shell
	indentation                // as in Python
	presets                    // CMake's, of which a build takes one or none
	wordsOnly                  // it can define macros, but its logic is not read
)

func buildLanguageOf(name string) buildLanguage {
	base := strings.ToLower(path.Base(name))
	switch extension := path.Ext(base); {
	case strings.HasPrefix(base, "makefile"), isAnyOf(base, "gnumakefile cmakelists.txt meson.build rules"),
		isAnyOf(extension, ".mk .mak .make .cmake .pro .pri"), base == "meson_options.txt":
		return keywords
	case base == "cmakepresets.json":
		return presets
	case base == "setup.py":
		return indentation
	case isAnyOf(extension, ".in .ac .m4 .bzl .bazel .gn"), isAnyOf(base, "make.inc sconstruct"):
		return wordsOnly
	}
	return notBuildFile
}

type buildRegexps struct {
	flag, cmakeList, list, word, choosing, standard, assigned             *regexp.Regexp
	library, option, hostCompiler, compilerName, presetValue, versionTest *regexp.Regexp
}

var buildPatterns = sync.OnceValue(func() (p buildRegexps) {
	p.flag = regexp.MustCompile(
		`(?:arch|code|architecture|amdgpu-target)(?:=|["', ]+)[\\"'\[]*((?:(?:sm_|compute_|gfx)[0-9a-f]+,?)+)\b`)
	p.cmakeList = regexp.MustCompile(
		`(?:CUDA_ARCHITECTURES|CUDAARCHS)(?::STRING)?[ \t=:"']+((?:[0-9]{2,3}[af]?(?:-real|-virtual)?[ ;\\"']*)+)`)
	p.list = regexp.MustCompile(`(?i)\b\w*(?:(?:cuda|gpu|nvcc|sm|hip|rocm)_?\w*(?:arch|target|capabilit)\w*|` +
		`compute_capabilit\w+|\bsms\b)(?::STRING)?[\s=:?+"'\[\](]+` +
		`((?:(?:(?:sm_|compute_)?[0-9]{1,2}\.?[0-9][af]?|gfx[0-9a-f]+)\b(?:-real|-virtual|\+PTX|:\w+[+-])*[ ;,\\"']*)+)`)
	p.word = regexp.MustCompile(`(?:gfx)?[0-9][0-9a-f]+`)
	p.choosing = regexp.MustCompile(
		`(?i)ver|major|minor|arch|target|capab|sm_|gfx|shell|less|greater|[0-9]{2}|[0-9]\.[0-9]`)
	p.standard = regexp.MustCompile(
		`(?i)(?:nvcc|cuda).*(?:-std[= ]c\+\+|CUDA_STANDARD )(11|14|20)\b|CUDA_STANDARD[ =:"]+(11|14|20)\b`)
	p.assigned = regexp.MustCompile(`^(?:set\s*\(\s*|export\s+)?\w*[0-9]\w*[\s:+=]|\?=`)
	p.library = regexp.MustCompile(`(?:-l|CUDA::|\{CUDA_|\blib|[\s"'(])([a-z]\w+?)(?:_LIBRARY|_static)?\b`)
	p.option = regexp.MustCompile(`[\s"'=;]--?([a-zA-Z][\w-]{3,})`)
	p.hostCompiler = regexp.MustCompile(`(?:-ccbin|--compiler-bindir|CUDA_HOST_COMPILER|CUDAHOSTCXX|NVCC_CCBIN)` +
		`(?::\w+)?[\s=:?,"']+([^\s"',;]+)`)
	p.compilerName = regexp.MustCompile(`(?:^|[/-])(gcc|g\+\+|clang|clang\+\+)-([0-9]+)\)?$`)
	p.versionTest = regexp.MustCompile(`(?i)^\w+\s*\(\s*(NOT\s+)?[${"]*(?:CUDA\w*_VERSION(?:_STRING)?|` +
		`CMAKE_CUDA_COMPILER_VERSION)[}"]*\s+(?:VERSION_)?(\w+)\s+"?(\d+(?:\.\d+)?)(?:\.0)?"?\s*\)$`)
	p.presetValue = regexp.MustCompile(`("\w+")\s*:\s*\{(?:\s*"type"\s*:\s*"\w+"\s*,)?\s*"value"`)
	return p
})

// buildLine is a line of a build file, without its comment.
type buildLine struct {
	text        string
	statement   string // the first of the lines that backslashes join it to
	number      int
	conditional bool // it stands under some condition
	chosen      bool // and that may test a version or a target, and is not known to hold
}

// buildLines yields the lines that are not conditions themselves.
// CMake's plain tests of CUDA's version are decided, unless cuda is zero.
func buildLines(f *file, cuda gpu.Release, yield func(buildLine)) {
	type condition struct {
		indent   int
		choosing bool
		settled  bool // an earlier branch is, or may be, chosen by a version or a target
	}
	var open []condition
	python := buildLanguageOf(f.name) == indentation
	number, statement, continued := 0, "", false
	content, preset := f.text, buildLanguageOf(f.name) == presets
	if preset {
		content = withPlainValues(content)
	}
	for raw := range strings.Lines(content) {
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
		keyword := strings.ToLower(text[:clex.TokenSize(text)])
		continues := slices.Contains([]string{"else", "elif", "elseif"}, keyword)
		for python && len(open) > 0 &&
			(indent < open[len(open)-1].indent || indent == open[len(open)-1].indent && !continues) {
			open = open[:len(open)-1]
		}
		inherited := len(open) > 0 && open[len(open)-1].choosing
		switch {
		case isAnyOf(keyword, "if ifeq ifneq ifdef ifndef") &&
			(python || !strings.HasPrefix(raw, "\t") || !strings.Contains(text, "then")):
			choosing, settles := judgeBuildCondition(text, cuda)
			open = append(open, condition{indent, inherited || choosing, inherited || settles})
		case continues && len(open) > 0:
			choosing, settles := judgeBuildCondition(text, cuda)
			last := &open[len(open)-1]
			last.choosing, last.settled = last.settled || choosing, last.settled || settles
		case keyword == "endif" && len(open) > 0:
			open = open[:len(open)-1]
		default:
			yield(buildLine{text: text, statement: statement, number: number,
				conditional: len(open) > 0 || python || preset, chosen: inherited})
		}
	}
}

// judgeBuildCondition says whether to pass over a branch, and whether to pass over those that follow it.
func judgeBuildCondition(text string, cuda gpu.Release) (this, later bool) {
	if match := buildPatterns().versionTest.FindStringSubmatch(text); match != nil && !cuda.IsZero() {
		tested, _ := gpu.ParseRelease(match[3])
		order := cuda.Compare(tested)
		holds, known := map[string]bool{
			"LESS": order < 0, "LESS_EQUAL": order <= 0, "EQUAL": order == 0, "GREATER_EQUAL": order >= 0, "GREATER": order > 0,
		}[strings.ToUpper(match[2])]
		if known {
			holds = holds != (match[1] != "")
			return !holds, holds
		}
	}
	choosing := buildPatterns().choosing.MatchString(text)
	return choosing, choosing
}

// withPlainValues joins a variable that has the form "NAME": {"type": "STRING", "value": "x"} with its value,
// on the value's line.
func withPlainValues(presets string) string {
	pattern := buildPatterns().presetValue
	return pattern.ReplaceAllStringFunc(presets, func(typed string) string {
		return strings.Repeat("\n", strings.Count(typed, "\n")) + pattern.FindStringSubmatch(typed)[1]
	})
}
