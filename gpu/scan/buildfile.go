package scan

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// buildLanguage is how a build file marks its conditions.
type buildLanguage int

const (
	notBuildFile buildLanguage = iota
	keywords                   // if ... endif, as in make, CMake, Meson and the shell
	indentation                // as in Python
	presets                    // CMake's, of which a build takes one or none
	macros                     // it can define macros, but only its indentation shows its logic
	script                     // likewise, but it may have nothing to do with the build
	binding                    // a source in another language that calls C
)

func buildLanguageOf(name string) buildLanguage {
	base := strings.ToLower(path.Base(name))
	switch extension := path.Ext(base); {
	case isSource(name):
	case strings.HasPrefix(base, "makefile"), isAnyOf(base, "gnumakefile cmakelists.txt meson.build rules"),
		isAnyOf(extension, ".mk .mak .make .cmake .pro .pri"), base == "meson_options.txt":
		return keywords
	case base == "cmakepresets.json":
		return presets
	case base == "setup.py":
		return indentation
	case isAnyOf(extension, ".in .ac .m4 .bzl .bazel .gn"), base == "sconstruct":
		return macros
	case isAnyOf(extension, ".pyx .pxd .pxi .cuf"):
		return unlessAside(name, binding)
	case isAnyOf(extension, ".sh .bash .rb .lua .gyp .gypi .nix .spec .cfg .toml .options .bazelrc"),
		isAnyOf(base, "configure build build.rs makevars rakefile sconscript wscript justfile"):
		return unlessAside(name, script)
	case !isAnyOf(extension, ".py .pl .jl .js .m .r .yml .yaml .go .rs .f90"):
	case strings.Contains(name, "/") && !containsAny(strings.ToLower(name), buildHints):
	case isAnyOf(extension, ".go .rs .f90"):
		return unlessAside(name, binding)
	default:
		return unlessAside(name, script)
	}
	return notBuildFile
}

// buildHints are in the paths of the few files, of a language that a project may have thousands in, that are read.
const buildHints = "setup build compil config install make cuda nvcc gpu hip rocm jit backend ext load"

// unlessAside leaves out examples, tests and what is for a CI service.
func unlessAside(name string, language buildLanguage) buildLanguage {
	if IsExample(name) || isUnder(name, "test tests benchmarks .github .ci .circleci ci") {
		return notBuildFile
	}
	return language
}

type buildRegexps struct {
	flag, cmakeList, list, items, word, number, standard, assigned, werror *regexp.Regexp
	option, hostCompiler, compilerName, presetValue, oldDirectory          *regexp.Regexp
	versionTest, and, or, andOr, not                                       *regexp.Regexp
}

var buildPatterns = sync.OnceValue(func() (p buildRegexps) {
	const item = `(?:(?:sm_|compute_)?[0-9]{1,2}\.?[0-9][af]?|gfx[0-9a-f]+)\b(?:-real|-virtual|\+PTX|:\w+[+-])*`
	p.flag = regexp.MustCompile(
		`(?:arch|code|architecture|amdgpu-target)(?:=|["', ]+)[\\"'\[]*((?:(?:sm_|compute_|gfx)[0-9a-f]+,?)+)\b`)
	p.cmakeList = regexp.MustCompile(
		`(?:CUDA_ARCHITECTURES|CUDAARCHS)(?::STRING)?[ \t=:"']+((?:[0-9]{2,3}[af]?(?:-real|-virtual)?[ ;\\"']*)+)`)
	p.list = regexp.MustCompile(`(?i)(?:(?:cuda|gpu|nvcc|sm|hip|rocm)_?\w*(?:arch|target)\w*|capabilit\w+|compute_caps?|` +
		`gencodes?|\b(?:sms|ccs|ccaps?|(?:default_|all_|supported_)?arch(?:e?s|itectures?|_list|_bin|_ptx)?)\b)` +
		`(?::STRING)?(?:%w)?[\s=:?+"'\[\](){]+((?:` + item + `[ ;,\\"']*)+)`)
	p.items = regexp.MustCompile(`^["']?(?:` + item + `[ ;,\\"')\]]*)+$`)
	p.word = regexp.MustCompile(`(?:gfx)?[0-9][0-9a-f]+`)
	p.number = regexp.MustCompile(`[0-9]\.?[0-9]`)
	p.standard = regexp.MustCompile(
		`(?i)(?:std[= "',:]+(?:c|gnu)\+\+|(?:cuda|hip|cxx)_std_|(?:CUDA|HIP|CXX)_STANDARD(?::STRING)?[ =:"]+)(\d[\dxyza])\b`)
	p.assigned = regexp.MustCompile(`^(?:set\s*\(\s*|export\s+)?\w*[0-9]\w*[\s:+?=]`)
	p.werror = regexp.MustCompile(`(?m)-Werror(?:[ =]all-warnings|=deprecated|["',;)>]|\s+[-$\\]|\s*$)|` +
		`werror\s*=\s*true|COMPILE_WARNING_AS_ERROR (?:ON|TRUE)`)
	p.option = regexp.MustCompile(`[\s"'=;]--?([a-zA-Z][\w-]{3,})(?:[= ]([a-z][a-z-]+)\b)?`)
	p.hostCompiler = regexp.MustCompile(`(?:-ccbin|--compiler-bindir|CUDA_HOST_COMPILER|CUDAHOSTCXX|NVCC_CCBIN)` +
		`(?::\w+)?[\s=:?,"']+([^\s"',;]+)`)
	p.compilerName = regexp.MustCompile(`(?:^|[/-])(gcc|g\+\+|clang|clang\+\+)-([0-9]+)\)?$`)
	p.presetValue = regexp.MustCompile(`("\w+")\s*:\s*\{(?:\s*"type"\s*:\s*"\w+"\s*,)?\s*"value"`)
	p.oldDirectory = regexp.MustCompile(`(?i:/opt/rocm[\w.-]*|rocm_?(?:path|root|home|dir)\w*[})]?)/` +
		`(hip|hsa|rccl|miopen|(?:hip|roc)(?:blas|fft|rand|solver|sparse|prim|cub|thrust))(?:[/"'\s);]|$)`)
	p.versionTest = regexp.MustCompile(`(?i)([\w.]*(?:ver|major)\w*)(?:\(\))?[\s"'})\]]*` +
		`([<>=!]=|[<>]|-(?:ge|gt|le|lt|eq|ne)\b|(?:VERSION_)?(?:GREATER|LESS)(?:_EQUAL)?|(?:VERSION_)?EQUAL)` +
		`\s*(?:[a-z][\w.:]*\()?[("'\[]*(\d+)(?:(?:\.|,\s*)(\d+))?(?:(?:\.|,\s*)(\d+))?`)
	p.and = regexp.MustCompile(`\s(?:AND|and|&&|-a)\s`)
	p.or = regexp.MustCompile(`\s(?:OR|or|\|\||-o)\s`)
	p.andOr = regexp.MustCompile(p.and.String() + "|" + p.or.String())
	p.not = regexp.MustCompile(`(?i)\b(?:not|unless)\b|![^=]`)
	return p
})

// buildLine is a line of a build file, without its comment.
type buildLine struct {
	text        string
	statement   string // the first of the lines that backslashes join it to
	lead        string // if the line holds only targets, the one that begins their list
	number      int
	conditional bool // it stands under some condition
	chosen      bool // and that may test a version or a target, and is not known to hold
}

// withoutComment knows #, and whole lines that other languages' marks begin.
func (f *file) withoutComment(line string) string {
	code, _, _ := strings.Cut(line, "#")
	text := strings.TrimLeft(code, " \t")
	if f.language != keywords && plaintext.HasAnyPrefix(text, "//", "dnl ", "% ", "! ") ||
		strings.HasPrefix(text, "--") && f.hasExtension(".lua") {
		return ""
	}
	return code
}

// buildLines yields the lines that are not conditions themselves. Plain tests of the toolchain's version are decided.
func buildLines(f *file, t gpu.Toolchain, yield func(buildLine)) {
	type condition struct {
		indent   int
		choosing bool
		settled  bool // an earlier branch is, or may be, chosen by a version or a target
	}
	var open []condition
	indented := f.language != keywords && f.language != presets
	number, statement, lead, continued := 0, "", "", false
	content := f.text
	if f.language == presets {
		content = withPlainValues(content)
	}
	for raw := range strings.Lines(content) {
		number++
		code := f.withoutComment(raw)
		text := strings.TrimSpace(code)
		if text == "" || indented && isAnyOf(text, "then do {") {
			continue
		}
		if !continued {
			statement = text
		}
		continued = strings.HasSuffix(text, `\`)
		indent := len(code) - len(strings.TrimLeft(code, " \t"))
		opening := cmp.Or(strings.TrimLeft(text, "} "), text)
		keyword := strings.ToLower(opening[:clex.TokenSize(opening)])
		continues := isAnyOf(keyword, "else elif elseif elsif")
		for indented && len(open) > 0 &&
			(indent < open[len(open)-1].indent || indent == open[len(open)-1].indent && !continues) {
			open = open[:len(open)-1]
		}
		inherited := len(open) > 0 && open[len(open)-1].choosing
		switch {
		case indented && isAnyOf(keyword, "if unless case when switch match"),
			isAnyOf(keyword, "if ifeq ifneq ifdef ifndef") && (!strings.HasPrefix(raw, "\t") || !strings.Contains(text, "then")):
			choosing, settles := f.judgeCondition(text, t)
			open = append(open, condition{indent, inherited || choosing, inherited || settles})
		case continues && len(open) > 0:
			choosing, settles := f.judgeCondition(text, t)
			last := &open[len(open)-1]
			last.choosing, last.settled = last.settled || choosing, last.settled || settles
		case keyword == "endif" && len(open) > 0:
			open = open[:len(open)-1]
		default:
			line := buildLine{text: text, statement: statement, number: number,
				conditional: len(open) > 0 || f.language != keywords, chosen: inherited}
			if strings.ContainsAny(text[:1], `"'0123456789sg`) && buildPatterns().items.MatchString(text) {
				line.lead = lead
			} else {
				lead = text
			}
			yield(line)
		}
	}
}

// judgeCondition says whether to pass over a branch, and whether to pass over those that follow it.
func (f *file) judgeCondition(text string, t gpu.Toolchain) (this, later bool) {
	patterns := buildPatterns()
	if !mayChoose(text) || !slices.ContainsFunc(patterns.andOr.Split(text, -1), f.termMayChoose) {
		return false, false
	}
	if !strings.ContainsAny(text, digits) || patterns.or.MatchString(text) ||
		plaintext.HasAnyPrefix(text, "ifeq", "ifneq") {
		return true, true
	}
	terms := patterns.and.Split(text, -1)
	if len(terms) > 1 && containsAny(strings.ReplaceAll(strings.ToLower(text), " ", ""), "not( !( unless") {
		return true, true
	}
	holding := 0
	for _, term := range terms {
		switch holds, known := f.testsVersion(term, t); {
		case known && !holds:
			return true, false
		case known:
			holding++
		case f.termMayChoose(term):
			this = true
		}
	}
	return this, this || holding == len(terms)
}

const digits = "0123456789"

// mayChoose reports whether a condition may be about a version or a target.
func mayChoose(text string) bool {
	return containsAny(strings.ToLower(text), "ver major minor arch target capab sm_ gfx shell less greater") ||
		strings.ContainsAny(text, digits) && buildPatterns().number.MatchString(text)
}

// termMayChoose is like mayChoose, but leaves out a test of whether the user has set a variable.
func (f *file) termMayChoose(term string) bool {
	const syntax = "if elif elseif elsif else unless ifdef ifndef ifeq ifneq not defined env strequal strip origin " +
		"undefined test z n then os environ get getenv in is none"
	if !mayChoose(term) {
		return false
	}
	var names []string
	eachWord(term, func(start, end int) {
		if word := term[start:end]; !isAnyOf(strings.ToLower(word), syntax) && word != "TARGET" {
			names = append(names, word)
		}
	})
	switch {
	case len(names) != 1, containsAny(strings.ToLower(names[0]), "version _ver major minor less greater support"):
		return true
	case !strings.ContainsAny(names[0], digits), containsAny(term, "ENV{ environ getenv"):
		return false
	}
	// A name such as HAVE_SM_35 may hold what the build has found out.
	return !containsAny(term, "ifdef ifndef") || f.assigns(names[0])
}

// assigns reports whether a makefile gives a variable a value anywhere.
func (f *file) assigns(name string) bool {
	if f.assigned == nil {
		f.assigned = map[string]bool{}
		eachWord(f.text, func(start, end int) {
			if strings.HasPrefix(strings.TrimLeft(f.text[end:], " \t:+?!"), "=") {
				f.assigned[f.text[start:end]] = true
			}
		})
	}
	return f.assigned[name]
}

// testsVersion decides a comparison of the toolkit's version with a number, in any language.
func (f *file) testsVersion(term string, t gpu.Toolchain) (holds, known bool) {
	match := buildPatterns().versionTest.FindStringSubmatch(term)
	if match == nil {
		return false, false
	}
	subject, operator := strings.ToLower(match[1]), strings.TrimPrefix(strings.ToUpper(match[2]), "VERSION_")
	var numbers [3]int
	for i := range numbers {
		numbers[i], _ = strconv.Atoi(match[3+i])
	}
	tested, release := gpu.Release{Major: numbers[0], Minor: numbers[1]}, t.CUDA
	switch {
	case containsAny(subject, "driver minor cudnn torch gcc host"):
		return false, false
	case containsAny(subject, "rocm hip_ver"):
		release = t.HIP
	case containsAny(subject, "cuda nvcc ctk bare_metal"):
	case !isAnyOf(subject, "ver version") || f.language == keywords || match[4] == "" || !gpu.Known(gpu.CUDA, tested):
		return false, false
	}
	switch number := tested.Major; {
	case number >= 8000 && release == t.CUDA:
		tested = gpu.Release{Major: number / 1000, Minor: number % 1000 / 10}
	case number >= 100 && number < 200 && release == t.CUDA:
		tested = gpu.Release{Major: number / 10, Minor: number % 10}
	case number >= 20:
		return false, false
	case strings.Contains(subject, "major"):
		release.Minor = 0
	}
	order := release.Compare(tested)
	if order == 0 && (strings.HasSuffix(subject, "toolkit_version") || strings.HasSuffix(subject, "compiler_version")) {
		order = 1 // these have a third number
	}
	for relation, spellings := range map[int]string{
		-1: "< <= != -LT -LE -NE LESS LESS_EQUAL",
		0:  "== <= >= -EQ -LE -GE EQUAL LESS_EQUAL GREATER_EQUAL",
		1:  "> >= != -GT -GE -NE GREATER GREATER_EQUAL",
	} {
		holds = holds || relation == order && isAnyOf(operator, spellings)
	}
	return holds != buildPatterns().not.MatchString(term), !release.IsZero() && (release != tested || numbers[2] == 0)
}

// withPlainValues joins a variable that has the form "NAME": {"type": "STRING", "value": "x"} with its value,
// on the value's line.
func withPlainValues(presets string) string {
	pattern := buildPatterns().presetValue
	return pattern.ReplaceAllStringFunc(presets, func(typed string) string {
		return strings.Repeat("\n", strings.Count(typed, "\n")) + pattern.FindStringSubmatch(typed)[1]
	})
}
