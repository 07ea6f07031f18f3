package control

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/suggest"
)

// architectures lists those of Debian, its ports and Ubuntu.
func architectures() []string {
	return strings.Fields(`amd64 arm64 ppc64el riscv64 loong64 s390x i386 armhf armel mips64el mipsel
		alpha hppa ia64 m68k powerpc ppc64 sh4 sparc64 x32 hurd-i386 hurd-amd64 kfreebsd-amd64 kfreebsd-i386`)
}

func checkArchitecture(word string) finding.List {
	if len(matching([]string{word})) > 0 {
		return nil
	}
	hint := suggest.Hint(word, append(architectures(), "linux-any"))
	inDebian := map[string]string{"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64el"}
	if inDebian[word] != "" {
		hint = "did you mean " + inDebian[word] + "?"
	}
	return finding.List{finding.Errorf("unknown-architecture", "%.80q is not an architecture to narrow to", word).
		Remedyf("%s", hint)}
}

// matching returns the known architectures that any of the names or wildcards stands for.
func matching(patterns []string) []string {
	return slices.DeleteFunc(architectures(), func(arch string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return relation.MatchArch(arch, pattern) })
	})
}

// narrow returns what a binary's Architecture field and a variant's have in common, in their own words where it can.
func narrow(own, variant []string) []string {
	if len(variant) == 0 || slices.Equal(own, []string{"all"}) {
		return own
	}
	allowed := matching(variant)
	common := slices.DeleteFunc(matching(own), func(arch string) bool { return !slices.Contains(allowed, arch) })
	if slices.Equal(common, allowed) {
		return variant
	}
	if len(common) > 0 && slices.Equal(common, matching(own)) {
		return own
	}
	return common
}
