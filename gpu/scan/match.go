package scan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// matcher decides whether the words of one file stand as the rules say.
type matcher struct {
	*unit
	toolkit gpu.Toolkit
	project *project
	aliases map[string]string   // see checker
	types   map[string][]string // the types that each name seems to be declared with
	holds   map[string]bool     // whether the file holds a text, once asked
	spaces  namespaces
	onGPU   []bool // for each token, whether it is in a function that runs only on the GPU; made on first use
}

func (c *checker) newMatcher(u *unit) *matcher {
	m := &matcher{
		unit: u, toolkit: c.toolchain.Toolkit, project: c.project, aliases: c.aliases,
		types: map[string][]string{}, holds: map[string]bool{}, spaces: namespacesOf(u),
	}
	for i, t := range u.tokens {
		if !clex.IsName(t.text) {
			continue
		}
		typeName := m.declaredType(i)
		typeName = cmp.Or(m.aliases[typeName], typeName)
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
	case r.fact != nil && where.directive == "if": // where a missing macro is 0, which is often meant
		return boolean(r.fact.Part.Name == api.Compiler).truth, ""
	case r.fact != nil && strings.Contains(r.fact.Word, "::"):
		return certain, ""
	case m.word(i-1) == "." || m.word(i-1) == "->" || m.word(i-1) == "##" || m.word(i+1) == "##" ||
		(m.word(i-1) == "::" && m.tokens[i-1].touches):
		return never, ""
	case r.toolkit == gpu.CUDA && (r.shape == template || r.shape == calledInKernel || r.minArch > 0) && !m.isCUDA(),
		r.fact != nil && strings.HasPrefix(r.fact.Word, "__") && !m.isGPUCode(r.toolkit):
		return never, "" // HIP and others have these words too
	}
	return m.matchCode(r, i), ""
}

func (m *matcher) matchCode(r *rule, i int) chance {
	var arguments [][]token
	if r.shape != anywhere {
		arguments = m.argumentsOf(m.tokens, i, maxCallMacros)
	}
	switch r.shape {
	case called:
		return boolean(arguments != nil).truth
	case calledWith:
		return boolean(arguments != nil && countArguments(arguments) == r.count).truth
	case calledInKernel:
		return boolean(arguments != nil && m.runsOnGPU(i)).truth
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

// isGPUCode reports whether the file may be for a toolkit's compiler. Other compilers have __names of their own.
func (m *matcher) isGPUCode(toolkit gpu.Toolkit) bool {
	if toolkit == gpu.CUDA {
		return m.isCUDA()
	}
	return m.hasExtension(".hip") || m.mentions("hip/hip_", "__HIP", "__AMDGCN")
}

// runsOnGPU reports whether the i-th token is in the body of a kernel, or of a function that is only __device__.
func (m *matcher) runsOnGPU(i int) bool {
	if m.onGPU == nil {
		m.onGPU = make([]bool, len(m.tokens))
		depth, device, host := 0, false, false
		for at, t := range m.tokens {
			switch {
			case m.scopeOf(at).directive != "":
				continue
			case t.text == "{" && (depth > 0 || device && !host):
				depth++
			case t.text == "}" && depth > 0:
				depth--
			}
			if t.text == ";" || t.text == "{" || t.text == "}" {
				device, host = false, false
			}
			device, host = device || t.text == "__global__" || t.text == "__device__", host || t.text == "__host__"
			if t.text == "__global__" { // kernels do not nest, so branches of an #if have left a brace open
				depth = 0
			}
			m.onGPU[at] = depth > 0
		}
	}
	return m.onGPU[i]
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
			return clex.IsName(m.word(at+1)) || m.word(at+1) == "&" || m.word(at+1) == "*"
		case word == "" || (word != "," && word != "::" && word != "##" && !clex.IsWordByte(word[0])):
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
	case len(arguments) < mostArguments, clex.IsDigit(word[0]), word == "cudaCpuDeviceId", word == "CU_DEVICE_CPU",
		slices.Contains(m.types[word], "int"), slices.Contains(m.types[word], "CUdevice"):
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
	isAlias := func(name string) bool {
		return strings.Contains(name, "DeviceProp") && strings.Contains(r.owner, "DeviceProp") && !isVendorType(name)
	}
	switch types := m.types[variable]; {
	case slices.Contains(types, r.owner):
		return certain, ""
	case slices.ContainsFunc(types, isAlias):
		return maybe, "" // a project's own alias, such as gpuDeviceProp_t
	case len(types) > 0, !isTelling(m.word(i)):
		return never, ""
	case !m.mentions(string(r.toolkit)):
		return never, variable
	case strings.Contains(strings.ToLower(variable), "prop") && strings.Contains(r.owner, "DeviceProp"),
		m.mentions(r.owner):
		return maybe, variable
	}
	return never, variable
}

func isVendorType(name string) bool {
	return strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "hip") || strings.HasPrefix(name, "CU")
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
