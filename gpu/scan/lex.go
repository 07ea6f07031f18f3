package scan

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// token is a name, a number, a punctuator, or an #include's <header>. A literal keeps its quotes.
type token struct {
	text    string
	line    int32
	scope   uint32 // its index in the unit's scopes
	touches bool   // no space parts it from a word before it
}

// isAnyOf reports whether text is one of some words, which spaces separate.
func isAnyOf(text, words string) bool {
	return text != "" && strings.Contains(" "+words+" ", " "+text+" ")
}

// containsAny reports whether text holds one of some parts, which spaces separate.
func containsAny(text, parts string) bool {
	return slices.ContainsFunc(strings.Fields(parts), func(part string) bool { return strings.Contains(text, part) })
}

// appendLine appends the tokens of the next logical line.
func appendLine(tokens []token, l *clex.Lexer) []token {
	l.Line(func(text string, line int32, touches bool) bool {
		tokens = append(tokens, token{text: text, line: line, touches: touches})
		return len(tokens) < MaxTokens
	})
	return tokens
}

// eachWord calls visit with the place of each run of letters, digits and underscores, comments and strings included.
func eachWord(text string, visit func(start, end int)) {
	for i := 0; i < len(text); i++ {
		if start := i; clex.IsWordByte(text[i]) {
			for i < len(text) && clex.IsWordByte(text[i]) {
				i++
			}
			visit(start, i)
		}
	}
}
