package repair_test

import (
	"html"
	"regexp"
	"strings"
)

// damages are the ways in which the tests harm a diff.
var damages = []struct {
	name  string
	apply func(string) string
}{
	{"first space lost", replacing(`(?m)^ `, "")},
	{"leading space lost", replacing(`(?m)^[ \t]+`, "")},
	{"trailing space lost", replacing(`(?m)[ \t]+(\r?)$`, "$1")},
	{"list archive", chain(replacing(`(?m)^[ \t]+|[ \t\r]+$`, ""), replacing(`\n\n+`, "\n"))},
	{"tabs to stops of 8", expandTabs},
	{"tabs to 4 spaces", replacing(`\t`, "    ")},
	{"entities", html.EscapeString},
	{"no-break spaces", chain(replacing(`(?m)^ `, "\u00a0"), replacing(`  `, "\u00a0 "))},
	{"runs collapsed", replacing(`[ \t]+`, " ")},
	{"joined", replacing(`\n`, " ")},
	{"joined and collapsed", replacing(`\s+`, " ")},
	{"wrapped", replacing(`(?m)^([-+ ][^-+\n].{55,74}) (\S.{20,})$`, "$1\n$2")},
	{"padded", replacing(`(\r?\n)`, "  $1")},
	{"CRLF", replacing(`\r?\n`, "\r\n")},
	{"CR lost", replacing(`\r\n`, "\n")},
}

func replacing(pattern, with string) func(string) string {
	compiled := regexp.MustCompile(pattern)
	return func(text string) string { return compiled.ReplaceAllString(text, with) }
}

func chain(first, second func(string) string) func(string) string {
	return func(text string) string { return second(first(text)) }
}

func expandTabs(text string) string {
	var out strings.Builder
	column := 0
	for _, c := range []byte(text) {
		switch c {
		case '\t':
			out.WriteString(strings.Repeat(" ", 8-column%8))
			column += 8 - column%8
		case '\n':
			out.WriteByte(c)
			column = 0
		default:
			out.WriteByte(c)
			column++
		}
	}
	return out.String()
}
