// Package clex splits C and C++ into logical lines of tokens, without comments.
package clex

import "strings"

// IsWordByte reports whether b may be part of a name or a number.
func IsWordByte(b byte) bool { return wordBytes[b] }

var wordBytes = func() (table [256]bool) {
	for _, b := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_" {
		table[b] = true
	}
	return table
}()

// IsDigit reports whether b is a decimal digit.
func IsDigit(b byte) bool { return '0' <= b && b <= '9' }

// IsName reports whether a token is an identifier or a keyword.
func IsName(token string) bool {
	return token != "" && IsWordByte(token[0]) && !IsDigit(token[0]) && IsWordByte(token[len(token)-1])
}

// Lexer reads a text from its start.
type Lexer struct {
	Text string
	at   int
	line int32
}

// More reports whether any text is left.
func (l *Lexer) More() bool { return l.at < len(l.Text) }

// Line passes the tokens of the next logical line to yield, until that returns false. A token is a name, a number,
// a punctuator, a literal with its quotes, or an #include's <header>. touches says that it directly follows a word.
func (l *Lexer) Line(yield func(token string, line int32, touches bool) bool) {
	var opening [2]string
	for count := 0; l.More(); {
		rest := l.Text[l.at:]
		if rest[0] == '\n' {
			l.advance(1)
			return
		}
		if rest[0] <= ' ' {
			l.at++
			continue
		}
		size := ignoredSize(rest)
		if size == 0 {
			size = TokenSize(rest)
			if count < len(opening) {
				opening[count] = rest[:size]
			} else if count == len(opening) && rest[0] == '<' && opening == [2]string{"#", "include"} {
				size = quotedSize(rest, '>')
			}
			count++
			if !yield(rest[:size], l.line+1, l.at > 0 && IsWordByte(l.Text[l.at-1])) {
				return
			}
		}
		l.advance(size)
	}
}

func (l *Lexer) advance(size int) {
	l.line += int32(strings.Count(l.Text[l.at:l.at+size], "\n"))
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

// TokenSize measures the token that text starts with.
func TokenSize(text string) int {
	if text[0] == '"' || text[0] == '\'' {
		return quotedSize(text, text[0])
	}
	size := 0
	for size < len(text) && (IsWordByte(text[size]) ||
		IsDigit(text[0]) && text[size] == '\'' && size+1 < len(text) && IsWordByte(text[size+1])) {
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
