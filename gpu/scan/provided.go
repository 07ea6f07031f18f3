package scan

import (
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// This file finds the missing names that a project makes up for by declaring them itself.

// declaredType returns the name before the i-th token, if the two read as "Type const *name" or "vector<Type> name".
func (u *unit) declaredType(i int) string {
	if !slices.Contains([]string{";", ",", ")", "=", "[", "{", "(", ":"}, u.word(i+1)) {
		return ""
	}
	const mostQualifiers = 6
	at := i - 1
	for i-at < mostQualifiers && slices.Contains([]string{"*", "&", ">", ">>", "const"}, u.word(at)) {
		at--
	}
	if !clex.IsName(u.word(at)) || u.tokens[at].scope != u.tokens[i].scope || u.tested[at] ||
		isAnyOf(u.word(at), "return else do case auto new delete sizeof throw if elif") {
		return ""
	}
	return u.word(at)
}

// declares reports whether the i-th token reads as the name of a new function, variable, type or enumerator.
func (u *unit) declares(i int) bool {
	before, after := u.word(i-1), u.word(i+1)
	switch {
	case u.scopeOf(i).directive == "if", u.tested[i]:
		return false
	case isAnyOf(before, "struct class union enum namespace"):
		return isAnyOf(after, "{ : ;")
	case before == "using":
		return after == "="
	case before == "}":
		return after == ";"
	case before == "*" && u.word(i-2) == "(":
		return after == ")" && u.word(i+2) == "("
	case (before == "{" || before == ",") && isAnyOf(after, "= , }"):
		return u.isInEnum(i)
	}
	return u.declaredType(i) != "" && (clex.IsName(before) || after != ")" && after != "," && u.beginsDeclaration(i))
}

func (u *unit) isInEnum(i int) bool {
	const longestHead = 6 // enum class Name : unsigned int {
	at := i
	for at > 0 && i-at < 2*maxSteps && u.word(at) != "{" && u.word(at) != ";" {
		at--
	}
	for head := at - 1; head >= at-longestHead && !isAnyOf(u.word(head), "{ } ; ="); head-- {
		if u.word(head) == "enum" {
			return u.word(at) == "{"
		}
	}
	return false
}

// beginsDeclaration tells "T *name" from "x = y * name" by what stands before it in the statement.
func (u *unit) beginsDeclaration(i int) bool {
	const farthest = 12
	for at := i - 1; at >= max(0, i-farthest) && !isAnyOf(u.word(at), "; { }"); at-- {
		if u.tokens[at].scope == u.tokens[i].scope && isAnyOf(u.word(at), "= ( , return") {
			return false
		}
	}
	return true
}

// findDeclared fills c.declared for the names among the hits.
func (c *checker) findDeclared(hits []hit) {
	names := map[string][]hit{} // one hit for each word, by its last part
	for _, h := range hits {
		last := h.word[strings.LastIndex(h.word, ":")+1:]
		isNew := !slices.ContainsFunc(names[last], func(known hit) bool { return known.word == h.word })
		if isNew && h.rule.isLiftedByDeclaring() {
			names[last] = append(names[last], h)
		}
	}
	plain, qualified := map[string]bool{}, &wordSet{}
	for last, hits := range names {
		for _, h := range hits {
			if h.word == last || h.match == maybe {
				plain[last] = true
			} else {
				qualified.add(last)
			}
		}
	}
	extending := c.project.sourcesWhere(func(f *file) bool {
		return qualified.words != nil && c.project.skims[f].extends && qualified.holdsAny(f.text)
	})
	for _, f := range slices.Concat(c.project.mentioning(plain), extending) {
		c.project.withUnit(f, func(u *unit) {
			var open []string // for each open brace, the library's namespace that it opens, if any
			for i, t := range u.tokens {
				switch t.text {
				case "{":
					open = append(open, u.libraryOpenedAt(i))
				case "}":
					open = open[:max(0, len(open)-1)]
				}
				for _, h := range names[t.text] {
					root, _, _ := strings.Cut(h.word, "::")
					if u.declares(i) && (plain[t.text] || slices.Contains(open[:min(len(open), maxNesting)], root)) {
						c.declared[h.word] = max(c.declared[h.word], c.compiled(u.scopeOf(i).guard, h.rule.minArch))
					}
				}
			}
		})
	}
}

// libraryOpenedAt gives "cuda" for the brace of "namespace cuda {" and of "namespace mine::cuda::more {".
func (u *unit) libraryOpenedAt(brace int) (library string) {
	for at := brace - 1; clex.IsName(u.word(at)); at -= 2 {
		if isLibraryNamespace(u.word(at)) {
			library = u.word(at)
		}
		if u.word(at-1) == "namespace" {
			return library
		} else if u.word(at-1) != "::" {
			break
		}
	}
	return ""
}

// bundled names a header by which a project's own copy of a library is known.
var bundled = map[string]string{
	"cub": "cub/cub.cuh", "thrust": "thrust/version.h", "libcu++": "cuda/std/__cccl/version.h",
	"hipcub": "hipcub/hipcub.hpp", "rocprim": "rocprim/rocprim.hpp", "nvtx": "nvToolsExt.h", "nvml": "nvml.h",
}

// checkBundledCUB finds a project's own CUB beside the toolkit's Thrust, which from CUDA 11 on insists on its own.
func (c *checker) checkBundledCUB() finding.List {
	own := c.project.headers(bundled["cub"])
	if c.toolchain.CUDA.Before(cuda11) || len(own) == 0 || c.project.hasHeader(bundled["thrust"]) ||
		c.project.mayDefine("THRUST_IGNORE_CUB_VERSION_CHECK") {
		return nil
	}
	for _, f := range c.project.sources {
		if !strings.HasPrefix(f.name, path.Dir(own[0].name)) &&
			slices.ContainsFunc(c.project.skims[f].includes, func(name string) bool { return path.Dir(name) == "thrust" }) {
			return finding.List{finding.Warnf("bundled-cub", "Thrust, which %s includes, refuses any CUB but its own in CUDA %s",
				f.name, c.toolchain.CUDA).At(own[0].name, 1).Remedyf("take this copy off the include path")}
		}
	}
	return nil
}

// notProvided gives the chance that the project does not make up for a missing word by defining it.
func (c *checker) notProvided(h hit) chance {
	if h.rule.isAboutDefining() {
		return certain // supplying it is the fault
	}
	if _, done := c.provided[h.word]; !done {
		c.provided[h.word] = c.supplies(h)
	}
	return c.provided[h.word].not()
}

func (c *checker) supplies(h hit) chance {
	fact := h.rule.fact
	if c.project.inBuildFiles("D"+h.word) || h.rule.shape == header && c.project.hasHeader(h.word) ||
		fact != nil && c.project.hasHeader(bundled[fact.Part.Name]) {
		return certain
	}
	sure := c.declared[h.word]
	for _, m := range c.project.definitions(h.word, nil) {
		// A macro that maps CUDA to HIP is not in force under CUDA.
		if h.rule.toolkit == gpu.HIP || len(m.body) == 0 || !strings.HasPrefix(strings.ToLower(m.body[0].text), "hip") {
			sure = max(sure, c.compiled(m.guard, h.rule.minArch))
		}
	}
	if sure == likely {
		return certain
	}
	return sure
}
