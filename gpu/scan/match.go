package scan

import (
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
)

// matcher decides whether the words of one file stand as the rules say.
type matcher struct {
	*unit
	toolkit gpu.Toolkit
	types   map[string][]string // the types that each name seems to be declared with
	holds   map[string]bool     // whether the file holds a text, once asked
}

func newMatcher(u *unit, toolkit gpu.Toolkit) *matcher {
	m := &matcher{unit: u, toolkit: toolkit, types: map[string][]string{}, holds: map[string]bool{}}
	for i, t := range u.tokens {
		if !isName(t.text) {
			continue
		}
		typeName := m.declaredType(i)
		if typeName != "" && len(m.types[t.text]) < 16 && !slices.Contains(m.types[t.text], typeName) {
			m.types[t.text] = append(m.types[t.text], typeName)
		}
	}
	return m
}

func (m *matcher) mentions(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		if _, asked := m.holds[text]; !asked {
			m.holds[text] = strings.Contains(m.text, text)
		}
		return m.holds[text]
	})
}

// declaredType returns the name before the i-th token, if the two read as "Type const *name" or "vector<Type> name".
func (m *matcher) declaredType(i int) string {
	if !slices.Contains([]string{";", ",", ")", "=", "[", "{", "(", ":"}, m.word(i+1)) {
		return ""
	}
	const mostQualifiers = 6
	at := i - 1
	for i-at < mostQualifiers && slices.Contains([]string{"*", "&", ">", ">>", "const"}, m.word(at)) {
		at--
	}
	if !isName(m.word(at)) || m.tokens[at].scope != m.tokens[i].scope || m.tested[at] ||
		isAnyOf(m.word(at), "return else do case auto new delete sizeof throw if elif") {
		return ""
	}
	return m.word(at)
}

// match gives the chance that the i-th token, which is one of a rule's words, is what the rule is about.
// For a member whose struct this file does not show, it also names the variable, which another file may declare.
func (m *matcher) match(r *rule, i int) (c chance, variable string) {
	where := m.scopeOf(i)
	switch {
	case r.shape == platformTest:
		return m.platformTest(i), ""
	case r.shape == header:
		return boolean(where.directive == "include").truth, ""
	case m.tested[i], where.directive == "include",
		where.macro != nil && slices.Contains(where.macro.parameters, m.word(i)):
		return never, ""
	case r.shape == member:
		return m.member(r, i)
	case m.word(i-1) == "." || m.word(i-1) == "->" || m.word(i-1) == "##" || m.word(i+1) == "##" ||
		(m.word(i-1) == "::" && m.tokens[i-1].touches):
		return never, ""
	case r.toolkit == gpu.CUDA && (r.shape == template || r.minArch > 0) && !m.isCUDA():
		return never, "" // HIP and others have these words too
	}
	return m.matchCode(r, i), ""
}

func (m *matcher) matchCode(r *rule, i int) chance {
	var arguments [][]token
	if m.word(i+1) == "(" && r.shape != anywhere {
		arguments, _ = splitArguments(m.tokens[i+1:])
	}
	switch r.shape {
	case called:
		return boolean(arguments != nil).truth
	case calledWith:
		return boolean(len(arguments) == r.count).truth
	case calledOnDevice:
		return m.deviceNumber(arguments, r.count)
	case template:
		return boolean(m.isTemplateVariable(i)).truth
	case constantContext:
		return boolean(m.needsConstant(i)).truth
	}
	return certain
}

// isCUDA reports whether the file is CUDA source, rather than HIP or plain C++.
func (m *matcher) isCUDA() bool {
	if m.toolkit != gpu.CUDA || strings.Contains(path.Base(m.name), ".hip") {
		return m.hasExtension(".cu", ".cuh") && !m.mentions("hip/hip_")
	}
	if m.mentions("hip/hip_") {
		return m.mentions("<cuda", `"cuda`, "__CUDACC__", "__CUDA_ARCH__") || m.hasExtension(".cu", ".cuh")
	}
	return m.hasExtension(".cu", ".cuh") || m.mentions("cuda", "CUDA", "__device__", "__global__")
}

// isTemplateVariable reports whether the tokens read as "word<...> name" or "word<...> &name".
func (m *matcher) isTemplateVariable(i int) bool {
	const longest = 24
	if m.word(i+1) != "<" {
		return false
	}
	for at := i + 2; at < i+longest; at++ {
		switch word := m.word(at); {
		case word == ">":
			return isName(m.word(at+1)) || m.word(at+1) == "&" || m.word(at+1) == "*"
		case word == "" || (word != "," && word != "::" && word != "##" && !isWordByte(word[0])):
			return false
		}
	}
	return false
}

func (m *matcher) needsConstant(i int) bool {
	const longest = 40
	for at := i - 1; at >= max(0, i-longest) && !slices.Contains([]string{";", "{", "}"}, m.word(at)); at-- {
		if m.word(at) == "constexpr" || m.word(at) == "static_assert" || m.word(at) == "__shared__" {
			return true
		}
	}
	return false
}

// deviceNumber judges whether the n-th argument is a device's number rather than a cudaMemLocation.
func (m *matcher) deviceNumber(arguments [][]token, n int) chance {
	const mostArguments = 4
	if len(arguments) < n || len(arguments) > mostArguments || len(arguments[n-1]) == 0 {
		return never
	}
	argument := arguments[n-1]
	word, lower := argument[len(argument)-1].text, strings.ToLower(argument[len(argument)-1].text)
	switch {
	case len(arguments) < mostArguments, isDigit(word[0]), word == "cudaCpuDeviceId",
		slices.Contains(m.types[word], "int"):
		return certain
	case word == "}", slices.Contains(m.types[word], "cudaMemLocation"), strings.Contains(lower, "loc"):
		return never
	}
	return maybe
}

func (m *matcher) member(r *rule, i int) (chance, string) {
	if m.word(i-1) != "." && m.word(i-1) != "->" {
		return never, ""
	}
	variable := m.variableBefore(i - 1)
	isAlias := func(name string) bool { return strings.Contains(name, "DeviceProp") && !isVendorType(name) }
	switch types := m.types[variable]; {
	case slices.Contains(types, r.owner):
		return certain, ""
	case slices.ContainsFunc(types, isAlias):
		return maybe, "" // a project's own alias, such as gpuDeviceProp_t
	case len(types) > 0:
		return never, ""
	case !m.mentions(string(r.toolkit)):
		return never, variable
	case strings.Contains(strings.ToLower(variable), "prop") || m.mentions(r.owner):
		return maybe, variable
	}
	return never, variable
}

func isVendorType(name string) bool {
	return strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "hip")
}

// variableBefore finds x in "x.", "x[i]." and "x(i)->".
func (m *matcher) variableBefore(dot int) string {
	const longest = 40
	depth := 0
	for at := dot - 1; at >= max(0, dot-longest); at-- {
		switch word := m.word(at); {
		case word == "]" || word == ")":
			depth++
		case word == "[" || word == "(":
			depth--
		case depth <= 0:
			return word
		}
	}
	return ""
}

// platformTest judges an old platform macro. Beside its new spelling it is harmless.
func (m *matcher) platformTest(i int) chance {
	const longest = 100
	old, where := m.word(i), m.scopeOf(i)
	modern := modernPlatformMacro(old)
	switch {
	case where.directive != "if":
		return never
	case slices.ContainsFunc(m.tokens[max(0, i-longest):min(len(m.tokens), i+longest)], func(t token) bool {
		return t.text == modern && t.scope == m.tokens[i].scope
	}):
		return never
	case m.mentions(modern), (old == "__HIP_PLATFORM_NVCC__") != (m.toolkit == gpu.HIPNVIDIA):
		return maybe
	}
	return certain
}

func modernPlatformMacro(old string) string {
	return strings.NewReplacer("HCC", "AMD", "NVCC", "NVIDIA").Replace(old)
}
