package gpu

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// settings is all that a build is told of its toolchain. The toolkits' descriptors fill it in.
type settings struct {
	description variables // our own, which say what the toolchain is; each is always there, if only empty
	environment variables // those that dpkg, the compilers and CMake read by themselves
	cmake       variables
	bazel       variables // those of the cuda_configure and rocm_configure rules, which many Bazel projects share
	macros      variables // those that the toolkits' own headers ask for

	compiler     string
	targetFlags  []string // the targets as the compiler's options
	cmakeTargets []string // the targets as CMake spells them
	includeFlags []string
	libraries    []string

	wrapped bool // gpu-targets.pl has the last word on the compiler's options
	// installed pairs the variables that hold a release with the distribution's package that tells it.
	// The compiling toolkit's is first.
	installed       variables
	forOtherRelease []byte // what gpu.mk does if that is not the planned release
}

func (t Toolchain) settings(wrapped bool) settings {
	s := settings{wrapped: wrapped}
	compiling, release := t.Compiles()
	s.environment.addWords("DEB_BUILD_PROFILES", t.Profile)
	for _, d := range descriptors {
		d.configure(&s, t, d.Toolkit == compiling)
	}
	defines := lists.Map(s.macros, func(m variable) string { return strings.TrimSuffix("-D"+m.name+"="+m.value(), "=1") })

	var common variables
	common.text("GPU_VARIANT", t.Variant)
	common.text("GPU_TOOLKIT", cmp.Or(string(t.Toolkit), "none"))
	common.text("GPU_TOOLKIT_VERSION", release.String())
	common.list("GPU_TARGETS", t.Targets...)
	common.text("GPU_COMPILER", s.compiler)
	common.list("GPU_TARGET_FLAGS", s.targetFlags...)
	common.list("GPU_CPPFLAGS", append(defines, s.includeFlags...)...)
	common.list("GPU_LIBS", s.libraries...)
	s.description = append(common, s.description...)
	for _, name := range slices.Sorted(maps.Keys(t.Packages)) {
		s.description.text(PackageVariable(name), t.Packages[name])
	}
	return s
}

// variable is one setting. A format writes it only if it has a value.
type variable struct {
	name  string
	words []string
	list  bool // CMake and templates get a list, and the other formats words with spaces between
	merge mergeRule
}

func (v variable) value() string { return strings.Join(v.words, " ") }

// mergeRule says what becomes of a value that the environment holds already.
type mergeRule int

const (
	replace     mergeRule = iota
	addWords              // ours come after the words that are there
	firstInPath           // our directory comes first
)

type variables []variable

func (v *variables) text(name, value string) {
	*v = append(*v, variable{name: name, words: []string{value}})
}

func (v *variables) list(name string, words ...string) {
	*v = append(*v, variable{name: name, words: words, list: true})
}

func (v *variables) addWords(name string, words ...string) {
	*v = append(*v, variable{name: name, words: words, merge: addWords})
}

func (v *variables) firstInPath(name, dir string) {
	*v = append(*v, variable{name: name, words: []string{dir}, merge: firstInPath})
}

func withValues(groups ...variables) variables {
	return slices.DeleteFunc(slices.Concat(groups...), func(v variable) bool { return v.value() == "" })
}

// under joins a directory and a name, if there are both.
func under(dir, name string) string {
	if dir == "" || name == "" {
		return ""
	}
	return dir + "/" + name
}

// PackageVariable names the variable that holds a binary package's name in a cell:
// GPU_PACKAGE_LIBFOO_DEV for libfoo-dev.
func PackageVariable(name string) string {
	return "GPU_PACKAGE_" + strings.Map(func(r rune) rune {
		switch {
		case 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
			return r
		case r == '+':
			return 'X'
		}
		return '_'
	}, strings.ToUpper(name))
}
