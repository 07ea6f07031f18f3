package relation

import (
	"slices"
	"strings"
)

// Archs is a list of architectures and wildcards, as in "[linux-any]", "[!i386 !armel]" or an Architecture field.
type Archs []string

// Match reports whether the list admits arch. The empty list admits all.
// In a list that mixes plain and negated items, the first that matches decides, as in dpkg.
func (a Archs) Match(arch string) bool {
	otherwise := len(a) == 0
	for _, item := range a {
		pattern, negated := strings.CutPrefix(item, "!")
		if MatchArch(arch, strings.ToLower(pattern)) {
			return !negated
		}
		otherwise = otherwise || negated
	}
	return otherwise
}

// MatchArch reports whether arch is the given architecture, or fits it as a wildcard such as "linux-any" or "any-arm".
func MatchArch(arch, pattern string) bool {
	if arch == pattern || pattern == "any" {
		return true
	}
	have, parts := tuple(arch), strings.Split(pattern, "-")
	if !slices.Contains(parts, "any") {
		return have == tuple(pattern)
	}
	if len(parts) > len(have) || arch == "all" {
		return false
	}
	for i, part := range parts {
		if part != "any" && part != have[len(have)-len(parts)+i] {
			return false
		}
	}
	return true
}

// tuple returns an architecture's ABI, C library, kernel and CPU. A test compares it with dpkg-architecture.
func tuple(arch string) [4]string {
	abi, libc, kernel, cpu := "base", "gnu", "linux", arch
	if hyphen := strings.LastIndexByte(arch, '-'); hyphen >= 0 {
		kernel, cpu = arch[:hyphen], arch[hyphen+1:]
	}
	if before, after, found := strings.Cut(kernel, "-"); found {
		libc, kernel = before, after
	}
	switch cpu {
	case "armel":
		abi, cpu = "eabi", "arm"
	case "armhf":
		abi, cpu = "eabihf", "arm"
	case "x32":
		abi, cpu = "x32", "amd64"
	case "arm64ilp32":
		abi, cpu = "ilp32", "arm64"
	case "powerpcspe":
		abi, cpu = "spe", "powerpc"
	}
	if rest, n32 := strings.CutPrefix(cpu, "mipsn32"); n32 {
		abi, cpu = "abin32", "mips64"+rest
	} else if strings.HasPrefix(cpu, "mips64") {
		abi = "abi64"
	}
	return [4]string{abi, libc, kernel, cpu}
}
