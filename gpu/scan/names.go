package scan

import (
	"cmp"
	"slices"
	"strings"
)

// This file finds what a word stands for: through namespaces, the project's aliases, and macros that make calls.

const (
	maxQualifiers  = 2 // as in cuda::std::span
	maxAliasChain  = 4
	maxCallMacros  = 3 // how many macros may hand a function's name on
	maxDefinitions = 8 // of one macro, that are tried
)

// namespaces is what a file makes of the libraries' namespaces.
type namespaces struct {
	renamed map[string]string // by "namespace cg = cooperative_groups"
	used    []string          // by "using namespace cub"
}

func namespacesOf(u *unit) namespaces {
	n := namespaces{renamed: map[string]string{}}
	for i, t := range u.tokens {
		switch {
		case !isLibraryNamespace(t.text) || u.word(i+1) != ";":
		case u.word(i-1) == "=" && u.word(i-3) == "namespace":
			n.renamed[u.word(i-2)] = t.text
		case u.word(i-1) == "namespace" && u.word(i-2) == "using" && !slices.Contains(n.used, t.text):
			n.used = append(n.used, t.text)
		}
	}
	return n
}

// qualified returns the i-th token with its namespace, if that is a library's. Where only "using namespace" suggests
// one, the name may come from anywhere else.
func (m *matcher) qualified(i int) (name string, sure chance) {
	name, at := m.word(i), i
	for i-at < 2*maxQualifiers && m.word(at-1) == "::" && m.tokens[at-1].touches {
		at -= 2
		name = cmp.Or(m.spaces.renamed[m.word(at)], m.word(at)) + "::" + name
	}
	if at < i {
		root, _, _ := strings.Cut(name, "::")
		return name, boolean(isLibraryNamespace(root) && (m.word(at-1) != "::" || !m.tokens[at-1].touches)).truth
	}
	for _, namespace := range m.spaces.used {
		if isTelling(name) && m.word(i-1) != "." && m.word(i-1) != "->" && watched().has(namespace+"::"+name) {
			return namespace + "::" + name, maybe
		}
	}
	return name, never
}

// findAliases fills c.aliases, and returns the files that use any.
func (c *checker) findAliases() []*file {
	wanted := map[string]bool{}
	var definers, users []*file
	for _, f := range c.project.sources {
		for _, word := range c.project.skims[f].aliased {
			if c.owners[word] || slices.ContainsFunc(c.rulesFor(word), (*rule).followsAliases) {
				wanted[word], definers = true, append(definers, f)
			}
		}
	}
	for round := 0; round < maxAliasChain && len(wanted) > 0; round++ {
		found := map[string]bool{}
		for _, f := range slices.Compact(definers) {
			c.project.withUnit(f, func(u *unit) {
				for i, t := range u.tokens {
					if !wanted[t.text] {
						continue
					}
					alias := u.aliasOf(i)
					if alias != "" && alias != t.text && c.aliases[alias] == "" && c.compiled(u.scopeOf(i).guard, 0) != never {
						c.aliases[alias], found[alias] = cmp.Or(c.aliases[t.text], t.text), true
					}
				}
			})
		}
		wanted, definers = found, c.project.mentioning(found)
		users = append(users, definers...)
	}
	return users
}

// aliasOf returns the other name that a macro, a typedef or a using gives the i-th token.
func (u *unit) aliasOf(i int) string {
	before := i - 1
	for u.word(before) == "struct" || u.word(before) == "::" {
		before--
	}
	switch m := u.scopeOf(i).macro; {
	case m != nil && m.parameters == nil && len(m.body) == i-before && u.word(before) == m.name:
		return m.name
	case u.word(before) == "typedef" && u.word(i+2) == ";":
		return u.word(i + 1)
	case u.word(before) == "=" && u.word(before-2) == "using" && u.word(i+1) == ";":
		return u.word(before - 1)
	}
	return ""
}

// argumentsOf returns the arguments that the i-th of some tokens is called with, or nil. The call may be made by
// a macro that is given the name, as in CHECK(name, (a, b)) and CHECK(name, a, b).
func (m *matcher) argumentsOf(tokens []token, i, depth int) [][]token {
	if i+1 < len(tokens) && tokens[i+1].text == "(" {
		arguments, _ := splitArguments(tokens[i+1:])
		return arguments
	}
	open := enclosingBracket(tokens, i)
	if open < 1 || depth == 0 || i+1 == len(tokens) || tokens[i+1].text != "," {
		return nil
	}
	given, _ := splitArguments(tokens[open:])
	definitions := m.project.definitions(tokens[open-1].text, nil)
	for _, definition := range definitions[:min(len(definitions), maxDefinitions)] {
		expanded := definition.expand(given)
		for at, t := range expanded {
			if t.text != tokens[i].text || at > 0 && expanded[at-1].text == "#" {
				continue
			}
			if arguments := m.argumentsOf(expanded, at, depth-1); arguments != nil {
				return arguments
			}
			if at+1 < len(expanded) && expanded[at+1].text == "," {
				break // following every further mention could take exponential time
			}
		}
	}
	return nil
}

// enclosingBracket finds the nearby round bracket that the i-th token stands in, or gives -1.
func enclosingBracket(tokens []token, i int) int {
	const farthest = 40
	depth := 0
	for at := i - 1; at >= max(0, i-farthest); at-- {
		switch tokens[at].text {
		case ")":
			depth++
		case "(":
			depth--
		}
		if depth < 0 {
			return at
		}
	}
	return -1
}

// countArguments gives -1 where the commas do not tell: a template's may be among them, or a macro or a pack may
// stand for several arguments.
func countArguments(arguments [][]token) int {
	if len(arguments) == 1 && len(arguments[0]) == 0 {
		return 0
	}
	for _, argument := range arguments {
		angles := 0
		for i, t := range argument {
			angles += strings.Count(t.text, "<") - strings.Count(strings.TrimPrefix(t.text, "->"), ">")
			if t.text == "__VA_ARGS__" || t.text == "#" || t.text == "." && i+1 == len(argument) {
				return -1
			}
		}
		if angles > 0 {
			return -1
		}
	}
	return len(arguments)
}

// findPasters fills c.pasters, and returns the files that use any.
func (c *checker) findPasters() []*file {
	names := map[string]bool{}
	for _, f := range c.project.sources {
		if !c.project.skims[f].pastes {
			continue
		}
		c.project.withUnit(f, func(u *unit) {
			for name, definitions := range u.macros {
				for _, m := range definitions {
					if m.pastesVendorName() && len(c.pasters[name]) < maxDefinitions && c.compiled(m.guard, 0) != never {
						c.pasters[name], names[name] = append(c.pasters[name], m), true
					}
				}
			}
		})
	}
	return c.project.mentioning(names)
}

func (m *macro) pastesVendorName() bool {
	for i := 1; i < len(m.body); i++ {
		if m.body[i].text == "##" && isVendorPrefix(m.body[i-1].text) && m.parameters != nil {
			return true
		}
	}
	return false
}

// pastedHits finds the missing names that the macro at the i-th token pastes together, as GPU(ThreadExit) may.
func (c *checker) pastedHits(u *unit, i int) []hit {
	if u.word(i+1) != "(" || u.tested[i] {
		return nil
	}
	var hits []hit
	for _, m := range c.pasters[u.word(i)] {
		if m.unit.file != u.file && !m.unit.isHeader() {
			continue
		}
		arguments, _ := splitArguments(u.tokens[i+1:])
		expanded := m.expand(arguments)
		for at := 0; at < len(expanded); at++ {
			word, first := expanded[at].text, at
			for ; at+2 < len(expanded) && expanded[at+1].text == "##"; at += 2 {
				word += expanded[at+2].text
			}
			for _, r := range c.rulesFor(word) {
				if at > first && r.shape == anywhere && r.fact != nil {
					where := place{u.file, u.tokens[i].line, u.scopeOf(i)}
					hits = append(hits, hit{place: where, rule: r, word: word, match: c.compiled(m.guard, 0)})
				}
			}
		}
	}
	return hits
}
