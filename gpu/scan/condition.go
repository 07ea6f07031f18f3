package scan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// chance is how sure it is that something holds. "And" is the lesser of two chances, and "or" the greater.
type chance int

const (
	never    chance = iota
	doubtful        // it needs a macro that nothing in the project defines
	maybe
	likely // it needs a macro that another file defines
	certain
)

func (c chance) not() chance { return certain - c }

// value is the result of a preprocessor expression. truth is the chance that it is not 0, known or not.
type value struct {
	number int64
	known  bool
	truth  chance
}

func exactly(number int64) value {
	if number == 0 {
		return value{known: true, truth: never}
	}
	return value{number: number, known: true, truth: certain}
}

func byChance(truth chance) value {
	switch truth {
	case never:
		return exactly(0)
	case certain:
		return exactly(1)
	}
	return value{truth: truth}
}

func boolean(b bool) value {
	if b {
		return exactly(1)
	}
	return exactly(0)
}

var unknown = value{truth: maybe}

// maxSteps bounds the work on one condition, macros included. A longer one counts as depending on the configuration.
const maxSteps = 2000

// expression evaluates the condition of an #if.
type expression struct {
	pass   *pass
	unit   *unit
	line   int32
	tokens []token
	steps  int
}

func (e *expression) peek() string {
	if len(e.tokens) == 0 {
		return ""
	}
	return e.tokens[0].text
}

func (e *expression) next() string {
	text := e.peek()
	e.steps++
	if text != "" {
		e.tokens = e.tokens[1:]
	}
	return text
}

func (e *expression) accept(text string) bool { return e.peek() == text && e.next() == text }

func (e *expression) evaluate() chance {
	result := e.conditional()
	if len(e.tokens) > 0 || e.steps > maxSteps {
		return maybe
	}
	return result.truth
}

func (e *expression) conditional() value {
	condition := e.binary(1)
	if e.steps > maxSteps || !e.accept("?") {
		return condition
	}
	then := e.conditional()
	e.accept(":")
	switch otherwise := e.conditional(); condition.truth {
	case certain:
		return then
	case never:
		return otherwise
	}
	return unknown
}

func precedence(operator string) int {
	if operator == "" {
		return 0
	}
	levels := []string{" || ", " && ", " | ", " ^ ", " & ", " == != ", " < <= > >= ", " << >> ", " + - ", " * / % "}
	return 1 + slices.IndexFunc(levels, func(level string) bool { return strings.Contains(level, " "+operator+" ") })
}

func (e *expression) binary(lowest int) value {
	left := e.unary()
	for level := precedence(e.peek()); level >= lowest && e.steps <= maxSteps; level = precedence(e.peek()) {
		operator := e.next()
		left = apply(operator, left, e.binary(level+1))
	}
	return left
}

func apply(operator string, left, right value) value {
	a, b := left.number, right.number
	switch {
	case operator == "&&":
		return byChance(min(left.truth, right.truth))
	case operator == "||":
		return byChance(max(left.truth, right.truth))
	case !left.known || !right.known, b == 0 && (operator == "/" || operator == "%"):
		return unknown
	}
	comparisons := map[string]bool{"==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}
	if holds, compares := comparisons[operator]; compares {
		return boolean(holds)
	}
	divisor := cmp.Or(b, 1) // it is 0 only for the other operators
	number, known := map[string]int64{
		"+": a + b, "-": a - b, "*": a * b, "/": a / divisor, "%": a % divisor, "|": a | b, "<<": a << uint64(b),
	}[operator]
	if !known {
		return unknown
	}
	return exactly(number)
}

func (e *expression) unary() value {
	if e.steps > maxSteps {
		return unknown
	}
	switch text := e.next(); {
	case text == "!":
		return byChance(e.unary().truth.not())
	case text == "-", text == "+":
		return apply(text, exactly(0), e.unary())
	case text == "(":
		inner := e.conditional()
		e.accept(")")
		return inner
	case text == "defined":
		bracketed := e.accept("(")
		name := e.next()
		if bracketed {
			e.accept(")")
		}
		return byChance(e.pass.lookUp(name, e.unit, e.line).defined)
	case text == "__has_include":
		return e.hasInclude()
	case clex.IsName(text):
		return e.name(text)
	default:
		number, err := strconv.ParseInt(strings.TrimRight(text, "uUlL"), 0, 64)
		if err != nil {
			return unknown
		}
		return exactly(number)
	}
}

// name expands a macro where its one definition is known.
func (e *expression) name(text string) value {
	meaning := e.pass.lookUp(text, e.unit, e.line)
	var arguments [][]token
	if e.peek() == "(" {
		var size int
		arguments, size = splitArguments(e.tokens)
		e.tokens = e.tokens[size:]
	}
	m := meaning.macro
	switch {
	case m == nil && arguments == nil:
		return meaning.value
	case m == nil || len(m.parameters) != countArguments(arguments) && len(m.parameters) != len(arguments) ||
		len(m.body) == 0 || len(m.body)+len(e.tokens) > maxSteps:
		return unknown
	}
	expanded := m.expand(arguments)
	if expanded == nil {
		return unknown
	}
	e.tokens = append(expanded, e.tokens...)
	return e.unary()
}

// expand puts arguments into the macro's body. The result is nil if it would be longer than maxSteps.
func (m *macro) expand(arguments [][]token) []token {
	var expanded []token
	for _, t := range m.body {
		switch at := slices.Index(m.parameters, t.text); {
		case at < 0:
			expanded = append(expanded, t)
		case at < len(arguments):
			expanded = append(expanded, arguments[at]...)
			if m.variadic && at == len(m.parameters)-1 {
				for _, further := range arguments[at+1:] {
					expanded = append(append(expanded, token{text: ","}), further...)
				}
			}
		}
		if len(expanded) > maxSteps {
			return nil
		}
	}
	return expanded
}

// hasInclude evaluates __has_include for the headers that some releases lack.
func (e *expression) hasInclude() value {
	arguments, size := splitArguments(e.tokens)
	e.tokens = e.tokens[size:]
	included := ""
	for _, t := range slices.Concat(arguments...) {
		included += strings.Trim(t.text, `<>"`)
	}
	for _, fact := range api.Facts()[included] {
		release := e.pass.toolchain.Release(fact.Part.Toolkit)
		if lacks, sure := fact.Lacks(release); fact.Kind == api.Header && sure && !release.IsZero() {
			return boolean(!lacks)
		}
	}
	return unknown
}

// splitArguments reads the bracketed list at the start of tokens, and gives its length in tokens.
// If the list does not end within maxSteps, there are no arguments.
func splitArguments(tokens []token) (arguments [][]token, size int) {
	depth, start := 0, 1
	for i, t := range tokens[:min(len(tokens), maxSteps)] {
		switch t.text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth == 0 || (depth == 1 && t.text == ",") {
			arguments, start = append(arguments, tokens[min(start, i):i]), i+1
		}
		if depth == 0 {
			return arguments, i + 1
		}
	}
	return nil, min(len(tokens), 1)
}
