package scan

import (
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// maxNesting bounds #if within #if and #elif after #elif. What lies deeper counts as depending on the configuration.
const maxNesting = 1000

// unit is a parsed source file.
type unit struct {
	*file
	tokens []token
	scopes []scope
	macros map[string][]*macro
	kept   int          // the tokens of its macros and conditions, which outlive the others
	tested map[int]bool // the tokens that #ifdef or defined() asks about, which are not expanded
}

// scope is where a token stands.
type scope struct {
	guard     *guard
	macro     *macro // whose body holds it
	directive string // "if" for any condition, "include", "define", or "" in code
}

// guard is one condition that must hold for some lines to be compiled. A nil guard always holds.
type guard struct {
	outer     *guard
	condition []token
	negated   bool // the lines come in a later branch
	unit      *unit
	depth     int
}

// macro is a #define or an #undef.
type macro struct {
	name       string
	parameters []string // nil unless it is like a function
	variadic   bool     // its last parameter takes all further arguments
	body       []token
	undefines  bool
	line       int32
	guard      *guard
	unit       *unit
}

// unitParser follows the directives of a file.
type unitParser struct {
	*unit
	current *guard
	open    []struct{ outer, rest *guard } // for each open #if: what holds after #endif, and in its next branch
}

func parseUnit(f *file) *unit {
	p := unitParser{unit: &unit{file: f, macros: map[string][]*macro{}, tested: map[int]bool{}, scopes: []scope{{}}}}
	p.tokens = make([]token, 0, min(len(f.text)/6, MaxTokens))
	for l := (&clex.Lexer{Text: f.text}); l.More() && len(p.tokens) < MaxTokens; {
		first := len(p.tokens)
		p.tokens = appendLine(p.tokens, l)
		if line := p.tokens[first:]; len(line) > 1 && line[0].text == "#" {
			p.scopes = append(p.scopes, p.directive(first))
			p.kept += len(p.tokens) - first
			p.mark(first)
			p.scopes = append(p.scopes, scope{guard: p.current})
		} else {
			p.mark(first)
		}
	}
	return p.unit
}

func (p *unitParser) mark(first int) {
	for i := first; i < len(p.tokens); i++ {
		p.tokens[i].scope = uint32(len(p.scopes) - 1)
	}
}

// directive acts on the directive that starts at a token, and returns the scope of its own tokens.
func (p *unitParser) directive(first int) scope {
	keyword, arguments := p.tokens[first+1].text, p.tokens[first+2:]
	switch keyword {
	case "if", "ifdef", "ifndef":
		p.open = append(p.open, struct{ outer, rest *guard }{p.current, p.current})
		return p.branch(first)
	case "elif", "elifdef", "elifndef", "else":
		if len(p.open) > 0 {
			return p.branch(first)
		}
	case "endif":
		if last := len(p.open) - 1; last >= 0 {
			p.current, p.open = p.open[last].outer, p.open[:last]
		}
	case "include":
		return scope{guard: p.current, directive: keyword}
	case "define", "undef":
		if len(arguments) > 0 {
			p.tested[first+2] = true
			if p.isIncludeGuard(first) {
				p.current = nil
			}
			defined := p.define(keyword == "undef", slices.Clone(arguments))
			return scope{guard: p.current, directive: "define", macro: defined}
		}
	}
	p.tokens = p.tokens[:first] // such as #error and #pragma, whose words are not code
	return scope{}
}

func (p *unitParser) branch(first int) scope {
	keyword, condition := p.tokens[first+1], slices.Clone(p.tokens[first+2:])
	chain := &p.open[len(p.open)-1]
	reached := chain.rest
	p.current = reached
	if keyword.text == "else" {
		p.tokens = p.tokens[:first]
		return scope{}
	}
	for i := first + 2; i < len(p.tokens); i++ {
		if strings.HasSuffix(keyword.text, "def") || p.word(i-1) == "defined" ||
			(p.word(i-1) == "(" && p.word(i-2) == "defined") {
			p.tested[i] = true
		}
	}
	if strings.HasSuffix(keyword.text, "def") {
		condition = []token{{text: "defined", line: keyword.line}, {text: p.word(first + 2), line: keyword.line}}
	}
	depth, negated := 1, strings.HasSuffix(keyword.text, "ndef")
	if reached != nil {
		depth += reached.depth
	}
	p.current = &guard{outer: reached, condition: condition, negated: negated, unit: p.unit, depth: depth}
	chain.rest = &guard{outer: reached, condition: condition, negated: !negated, unit: p.unit, depth: depth}
	return scope{guard: reached, directive: "if"}
}

// isIncludeGuard reports whether the #define at a token completes an "#ifndef X" with which the file begins.
func (p *unitParser) isIncludeGuard(first int) bool {
	return first == 3 && p.word(1) == "ifndef" && p.word(2) == p.word(first+2)
}

func (p *unitParser) define(undefines bool, tokens []token) *macro {
	name := tokens[0]
	m := &macro{name: name.text, body: tokens[1:], undefines: undefines, line: name.line, guard: p.current, unit: p.unit}
	end := slices.IndexFunc(m.body, func(t token) bool { return t.text == ")" })
	if end > 0 && m.body[0].text == "(" && m.body[0].touches {
		m.parameters = []string{}
		for _, t := range m.body[1:end] {
			if clex.IsName(t.text) {
				m.parameters = append(m.parameters, t.text)
			}
		}
		m.variadic = m.body[end-1].text == "."
		if m.variadic && (end < 4 || !clex.IsName(m.body[end-4].text)) {
			m.parameters = append(m.parameters, "__VA_ARGS__")
		}
		m.body = m.body[end+1:]
	}
	p.macros[m.name] = append(p.macros[m.name], m)
	return m
}

// word returns the i-th token's text, or "" outside the file.
func (u *unit) word(i int) string {
	if i < 0 || i >= len(u.tokens) {
		return ""
	}
	return u.tokens[i].text
}

func (u *unit) scopeOf(i int) scope { return u.scopes[u.tokens[i].scope] }

func (f *file) isHeader() bool {
	return !f.hasExtension(".cu", ".c", ".cc", ".cpp", ".cxx", ".c++", ".hip")
}

// hasExtension reports whether the file's name ends in any of the extensions.
func (f *file) hasExtension(extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(f.name)))
}
