// Package suggest finds the valid spelling that a mistyped word was probably meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the valid word closest to word, ignoring letter case, or "" if none is close.
func Nearest(word string, valid []string) string {
	const longestWord = 200
	if len(word) > longestWord {
		return ""
	}
	word = strings.ToLower(word)
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, candidate := range valid {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Hint returns "did you mean X?" if a valid word is close, and otherwise lists the valid words.
func Hint(word string, valid []string) string {
	if nearest := Nearest(word, valid); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return "choose from: " + strings.Join(valid, ", ")
}
