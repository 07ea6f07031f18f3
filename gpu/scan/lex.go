package scan

import (
	"slices"
	"strings"
)

// token is a name, a number, a punctuator, or an #include's <header>. A literal keeps its quotes.
type token struct {
	text    string
	line    int32
	scope   uint32 // its index in the unit's scopes
	touches bool   // no space parts it from a word before it
}

func isWordByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || isDigit(b) || b == '_'
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isName(text string) bool {
	return text != "" && isWordByte(text[0]) && !isDigit(text[0]) && isWordByte(text[len(text)-1])
}

// isAnyOf reports whether text is one of some words, which spaces separate.
func isAnyOf(text, words string) bool {
	return text != "" && strings.Contains(" "+words+" ", " "+text+" ")
}

// containsAny reports whether text holds one of some parts, which spaces separate.
func containsAny(text, parts string) bool {
	return slices.ContainsFunc(strings.Fields(parts), func(part string) bool { return strings.Contains(text, part) })
}

// lexer splits C and C++ into logical lines of tokens, without comments.
type lexer struct {
	text string
	at   int
	line int32
}

// appendLine appends the tokens of the next logical line.
func (l *lexer) appendLine(tokens []token) []token {
	first := len(tokens)
	for l.at < len(l.text) && len(tokens) < MaxTokens {
		rest := l.text[l.at:]
		if rest[0] == '\n' {
			l.advance(1)
			break
		}
		if rest[0] <= ' ' {
			l.at++
			continue
		}
		size := ignoredSize(rest)
		if size == 0 {
			size = tokenSize(rest)
			if so := tokens[first:]; rest[0] == '<' && len(so) == 2 && so[0].text == "#" && so[1].text == "include" {
				size = quotedSize(rest, '>')
			}
			touches := l.at > 0 && isWordByte(l.text[l.at-1])
			tokens = append(tokens, token{text: rest[:size], line: l.line + 1, touches: touches})
		}
		l.advance(size)
	}
	return tokens
}

func (l *lexer) advance(size int) {
	l.line += int32(strings.Count(l.text[l.at:l.at+size], "\n"))
	l.at += size
}

// ignoredSize measures the comment or the line continuation that text starts with.
func ignoredSize(text string) int {
	switch {
	case strings.HasPrefix(text, "/*"):
		return sizeThrough(text, 2, "*/")
	case strings.HasPrefix(text, "//"):
		end := sizeThrough(text, 0, "\n")
		for end < len(text) && strings.HasSuffix(text[:end], "\\\n") {
			end = sizeThrough(text, end, "\n")
		}
		return len(strings.TrimSuffix(text[:end], "\n"))
	case text[0] == '\\':
		if rest := strings.TrimLeft(text[1:], " \t"); strings.HasPrefix(rest, "\n") {
			return len(text) - len(rest) + 1
		}
	}
	return 0
}

// sizeThrough measures text up to the end of the first closer after from, or all of it.
func sizeThrough(text string, from int, closer string) int {
	if at := strings.Index(text[from:], closer); at >= 0 {
		return from + at + len(closer)
	}
	return len(text)
}

func tokenSize(text string) int {
	if text[0] == '"' || text[0] == '\'' {
		return quotedSize(text, text[0])
	}
	size := 0
	for size < len(text) && (isWordByte(text[size]) ||
		isDigit(text[0]) && text[size] == '\'' && size+1 < len(text) && isWordByte(text[size+1])) {
		size++
	}
	if size == 0 {
		switch text[:min(2, len(text))] {
		case "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "->", "::", "##":
			return 2
		}
		return 1
	}
	const longestDelimiter = 16
	switch text[:size] {
	case "R", "LR", "uR", "UR", "u8R":
		opening := text[size:min(len(text), size+longestDelimiter+2)]
		if delimiter, _, raw := strings.Cut(opening, "("); raw && strings.HasPrefix(delimiter, `"`) {
			return sizeThrough(text, size+len(delimiter), ")"+delimiter[1:]+`"`)
		}
	}
	return size
}

// quotedSize measures a literal. One that is not closed, like an apostrophe in #error, ends with its line.
func quotedSize(text string, closer byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '\n':
			return i
		case closer:
			return i + 1
		}
	}
	return len(text)
}

// eachWord calls visit with the place of each run of letters, digits and underscores, comments and strings included.
func eachWord(text string, visit func(start, end int)) {
	for i := 0; i < len(text); i++ {
		if start := i; isWordByte(text[i]) {
			for i < len(text) && isWordByte(text[i]) {
				i++
			}
			visit(start, i)
		}
	}
}
