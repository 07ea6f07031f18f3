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
	*checker
	types   map[string][]string // the types that each name seems to be declared with
	holds   map[string]bool     // whether the file holds a text, once asked
	spaces  namespaces
	onGPU   []bool              // for each token, whether it is in a function that runs only on the GPU; made on first use
	depths  []int32             // for each token, how many braces are open; made on first use
	spelled map[string][]string // like types, but with stars, and "" for what is not plain; made on first use
}

func (c *checker) newMatcher(u *unit) *matcher {
	m := &matcher{
		unit: u, checker: c, types: map[string][]string{}, holds: map[string]bool{}, spaces: namespacesOf(u),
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
func (m *matcher) match(r *rule, i int, qualified bool) (c chance, variable string) {
	where := m.scopeOf(i)
	switch {
	case r.shape == platformTest:
		return m.platformTest(i), ""
	case r.shape == header:
		return boolean(where.directive == "include").truth, ""
	case r.shape == assembled: // a string outside asm() may be a program for another compiler
		return boolean(m.word(i)[0] == '"' && m.isCUDA() && m.isInAssembly(i)).truth, ""
	case r.shape == defined:
		return boolean(where.macro != nil && m.tested[i]).truth, ""
	case m.tested[i], where.directive == "include",
		where.macro != nil && slices.Contains(where.macro.parameters, m.word(i)):
		return never, ""
	case r.shape == member:
		return m.member(r, i)
	case r.fact != nil && where.directive == "if": // where a missing macro is 0, which is often meant
		return boolean(r.fact.Part.Name == api.Compiler && !strings.HasPrefix(m.word(i), "__builtin")).truth, ""
	case qualified:
	case m.word(i-1) == "." || m.word(i-1) == "->" || m.word(i-1) == "##" || m.word(i+1) == "##" ||
		(m.word(i-1) == "::" && m.tokens[i-1].touches):
		return never, ""
	case r.toolkit == gpu.CUDA && (r.shape == template || r.shape == calledInKernel) && !m.isCUDA():
		return never, "" // HIP and others have these words too
	case isIntrinsic(m.word(i)) || r.shape == halfOperator:
		return min(m.isGPUCode(r.toolkit), m.matchCode(r, i)), ""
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
	case calledWithType:
		return m.passesType(r.fact, arguments)
	case calledWithMask:
		return boolean(len(arguments) > 1 && m.isNarrow(arguments[0], maxAliasChain)).truth
	case calledInKernel:
		return boolean(arguments != nil && m.runsOnGPU(i)).truth
	case template:
		return boolean(m.isTemplateVariable(i)).truth
	case constantContext:
		return boolean(m.needsConstant(i) && m.types["warpSize"] == nil).truth
	case redefined, halfOperator:
		return boolean(m.redefines(i)).truth
	}
	return certain
}

// isCUDA reports whether the file is CUDA source, rather than HIP or plain C++.
func (m *matcher) isCUDA() bool {
	if m.toolchain.Toolkit != gpu.CUDA || strings.Contains(path.Base(m.name), ".hip") {
		return m.hasExtension(".cu", ".cuh") && !m.mentions("hip/hip_")
	}
	if m.mentions("hip/hip_") {
		return m.mentions("<cuda", `"cuda`, "__CUDACC__", "__CUDA_ARCH__") || m.hasExtension(".cu", ".cuh")
	}
	return m.hasExtension(".cu", ".cuh") || m.mentions("cuda", "CUDA", "__device__", "__global__")
}

// isGPUCode gives the chance that the file is for a toolkit's compiler. Other compilers have __names of their own.
// A project that has no sources of HIP's own may build its CUDA ones with HIP.
func (m *matcher) isGPUCode(toolkit gpu.Toolkit) chance {
	switch {
	case toolkit == gpu.CUDA:
		return boolean(m.isCUDA()).truth
	case m.hasExtension(".hip") || strings.Contains(m.name, ".hip.") || m.mentions("hip/hip_", "__HIP", "__AMDGCN"):
		return certain
	case m.hasExtension(".cu", ".cuh") && !m.project.hasHIPSources():
		return maybe
	}
	return never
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

func (m *matcher) isInAssembly(i int) bool {
	open := enclosingBracket(m.tokens, i)
	return open > 0 && (strings.Contains(m.word(open-1), "asm") || strings.Contains(m.word(open-2), "asm"))
}

func (m *matcher) needsConstant(i int) bool {
	const longest = 40
	before, after := m.word(i-1), m.word(i+1)
	if (before == "<" || before == ",") && after == ">" && isAnyOf(m.word(i+2), "( :: ; <<") {
		return true // the last argument of a template
	}
	for at := i - 1; at >= max(0, i-longest) && !isAnyOf(m.word(at), "; { }"); at-- {
		if m.tokens[at].scope != m.tokens[i].scope || m.word(at) == "constexpr" && m.word(at-1) == "if" && m.closes(at+1, i) {
			break
		}
		if isAnyOf(m.word(at), "constexpr static_assert __shared__ __launch_bounds__") {
			return true
		}
	}
	return false
}

// closes reports whether the bracket at one token is closed before another.
func (m *matcher) closes(bracket, before int) bool {
	arguments, _ := splitArguments(m.tokens[bracket:before])
	return arguments != nil
}

// redefines reports whether the i-th token names a function or an operator that the file defines outside any braces,
// for no types but the language's and the toolkit's.
func (m *matcher) redefines(i int) bool {
	const longestOperator = 2
	bracket := i + 1
	for m.word(i) == "operator" && bracket-i <= longestOperator && m.word(bracket) != "(" {
		bracket++
	}
	if m.word(bracket) != "(" || m.scopeOf(i).directive != "" {
		return false
	}
	parameters, size := splitArguments(m.tokens[bracket:])
	if m.word(bracket+size) != "{" || m.word(i) == "operator" && !isAnyOf(m.word(i+1), "+ - * / == != < > <= >=") {
		return false
	}
	for _, parameter := range parameters {
		at := slices.IndexFunc(parameter, func(t token) bool { return t.text != "const" })
		switch {
		case at < 0:
		case m.word(i) == "operator" && !isHalf(parameter[at].text):
			return false
		case !api.IsNumber(parameter[at].text) && !isHalf(parameter[at].text) &&
			!isAnyOf(parameter[at].text, "void half2 __half2 nv_bfloat16 __nv_bfloat16 nv_bfloat162 __nv_bfloat162"):
			return false
		}
	}
	return m.isOutsideBraces(i)
}

func isHalf(word string) bool { return word == "half" || word == "__half" }

func (m *matcher) isOutsideBraces(i int) bool {
	if m.depths == nil {
		depth := int32(0)
		for _, t := range m.tokens {
			switch t.text {
			case "{":
				depth++
			case "}":
				depth--
			}
			m.depths = append(m.depths, depth)
		}
	}
	return m.depths[i] == 0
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
	case m.mentions(modern), (old == "__HIP_PLATFORM_NVCC__") != (m.toolchain.Toolkit == gpu.HIPNVIDIA):
		return maybe
	}
	return certain
}

func modernPlatformMacro(old string) string {
	return strings.NewReplacer("HCC", "AMD", "NVCC", "NVIDIA").Replace(old)
}
