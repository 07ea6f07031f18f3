package scan

import (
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
	for start, end := 0, 0; end <= len(words); end++ {
		if end == len(words) || words[end] == ' ' {
			if words[start:end] == text {
				return text != ""
			}
			start = end + 1
		}
	}
	return false
}

// containsAny reports whether text holds one of some parts, which spaces separate.
func containsAny(text, parts string) bool {
	for part := range strings.SplitSeq(parts, " ") {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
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
			i = wordEnd(text, i)
			visit(start, i)
		}
	}
}

func wordEnd(text string, at int) int {
	for at < len(text) && clex.IsWordByte(text[at]) {
		at++
	}
	return at
}
