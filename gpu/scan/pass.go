package scan

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// pass is one run of the preprocessor: for the host, or for one CUDA target.
type pass struct {
	project   *project
	toolchain gpu.Toolchain
	arch      int // 70 for sm_70, and 0 for the host
	chances   map[*guard]chance
	elsewhere map[nameInFile]meaning
	depth     int
}

type nameInFile struct {
	name string
	file *file
}

// meaning is what is known of a name in a condition.
type meaning struct {
	defined chance
	value   value
	macro   *macro // its one definition, which takes the place of value
}

func definedAs(number int) meaning { return meaning{defined: certain, value: exactly(int64(number))} }

func definedByChance(c chance) meaning {
	if c == certain {
		return meaning{defined: c, value: value{truth: c}}
	}
	return meaning{defined: c, value: byChance(c)}
}

func definedIf(b bool) meaning { return meaning{defined: boolean(b).truth, value: boolean(b)} }

// holds gives the chance that the lines under a guard are compiled.
func (p *pass) holds(g *guard) chance {
	if g == nil {
		return certain
	}
	if c, done := p.chances[g]; done {
		return c
	}
	if g.depth > maxNesting || p.depth > 2*maxNesting || len(g.condition) == 0 {
		return maybe
	}
	p.chances[g] = maybe // for conditions that depend on each other
	p.depth++
	c := p.holds(g.outer)
	if c != never {
		own := (&expression{pass: p, unit: g.unit, line: g.condition[0].line, tokens: g.condition}).evaluate()
		if g.negated && own == maybe && testsToolkitFeature(g.condition) {
			own = never // the fallback for older toolkits
		} else if g.negated {
			own = own.not()
		}
		c = min(c, own)
	}
	p.depth--
	p.chances[g] = c
	return c
}

// testsToolkitFeature reports whether a condition is one macro such as HAVE_CUDA_POINTER_TYPE, which configure sets.
func testsToolkitFeature(condition []token) bool {
	names := lists.Without(condition, func(t token) bool { return isAnyOf(t.text, "defined ( )") })
	return len(names) == 1 && containsAny(names[0].text, "HAVE_CUDA HAS_CUDA HAVE_HIP HAS_HIP")
}

// lookUp finds what a name means at a line: by the file's directives so far, the toolchain, or the rest of the project.
func (p *pass) lookUp(name string, u *unit, line int32) meaning {
	const latest = 32 // directives further back are rarely the ones in force
	own := u.macros[name]
	end, _ := slices.BinarySearchFunc(own, line, func(m *macro, line int32) int { return int(m.line - line) })
	for _, m := range slices.Backward(own[max(0, end-latest):end]) {
		switch c := p.holds(m.guard); {
		case c == never:
		case c < likely:
			return definedByChance(maybe)
		case m.undefines:
			return definedIf(false)
		default:
			return meaning{defined: certain, value: unknown, macro: m}
		}
	}
	if builtIn, ok := p.builtIn(name, u.file); ok {
		return builtIn
	}
	key := nameInFile{name, u.file}
	if _, done := p.elsewhere[key]; !done {
		p.elsewhere[key] = p.definedElsewhere(name, u, end > 0)
	}
	return p.elsewhere[key]
}

// definedElsewhere judges a name by the other sources and the build files.
// ruledOut says that this file would have defined it under another toolchain.
func (p *pass) definedElsewhere(name string, u *unit, ruledOut bool) meaning {
	const manyDefinitions = 200
	if len(p.project.definers[name]) > manyDefinitions {
		return definedByChance(maybe)
	}
	definitions := p.project.definitions(name, u.file)
	ruledOut = ruledOut || len(definitions) > 0
	best := never
	definitions = slices.DeleteFunc(definitions, func(m *macro) bool {
		best = max(best, p.holds(m.guard))
		return p.holds(m.guard) == never
	})
	switch alias := slices.IndexFunc(definitions, namesToolkitVersion); {
	case alias >= 0:
		return meaning{defined: likely, macro: definitions[alias]}
	case best >= likely:
		result := meaning{defined: likely, value: unknown}
		differs := func(m *macro) bool { return !sameBody(m, definitions[0]) }
		if !p.project.configures(name) && !slices.ContainsFunc(definitions, differs) {
			result.macro = definitions[0]
		}
		return result
	case p.project.configures(name) || best == maybe:
		return definedByChance(maybe)
	case ruledOut && best == never:
		return definedIf(false)
	case strings.HasPrefix(name, "__") && len(u.macros[name]) == 0: // the compiler's own, unless it guards this header
		return definedByChance(maybe)
	}
	return definedByChance(doubtful)
}

// namesToolkitVersion reports whether a macro is a project's own name for the toolkit's version.
func namesToolkitVersion(m *macro) bool {
	return len(m.body) == 1 && isAnyOf(m.body[0].text, "CUDA_VERSION CUDART_VERSION HIP_VERSION")
}

func sameBody(a, b *macro) bool {
	return slices.EqualFunc(a.body, b.body, func(x, y token) bool { return x.text == y.text })
}
