package pipeline

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
)

func command(words ...string) string { return strings.Join(lists.Map(words, quote), " ") }

// quote makes one shell word. An empty pair of quotes follows each dollar sign, because GitHub expands ${{ }}
// and GitLab $[[ ]] before any shell sees the line.
func quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.NewReplacer("'", `'\''`, "$", "$''").Replace(word) + "'"
}

// yamlScript writes a script as a literal block, which people can read, if that keeps every character.
func yamlScript(indent int, script string) string {
	if strings.ContainsFunc(script, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }) {
		return strconv.Quote(script)
	}
	return "|-" + strings.ReplaceAll("\n"+script, "\n", "\n"+strings.Repeat(" ", indent))
}

func jsonText(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}
