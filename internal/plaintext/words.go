package plaintext

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// OneLine returns text with one space in place of each run of white space and control characters, and none at its ends.
func OneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}

// HasAnyPrefix reports whether text begins with one of the prefixes.
func HasAnyPrefix[T ~string | ~[]byte](text T, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix {
			return true
		}
	}
	return false
}

// Digest returns 32 hexadecimal digits that stand for the values as %v prints them, to name an entry of a cache.
func Digest(values ...any) string {
	hash := sha256.New()
	for _, value := range values {
		fmt.Fprintf(hash, "%v\x00", value)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// IsName reports whether text is made of the characters that Debian's Policy allows in a package's name.
func IsName(text string) bool {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyz0123456789"
	return text != "" && strings.Contains(alphanumeric, text[:1]) && strings.Trim(text, alphanumeric+"+-.") == ""
}

// IsPackageName reports whether Policy allows text as a package's name, which has at least two characters.
func IsPackageName(text string) bool { return len(text) > 1 && IsName(text) }

// Few lists the first items, and counts the others.
func Few(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// Tally says how often each word is among the items, as in "3 built, 1 failed". The given words come first.
func Tally[T ~string](items []T, first ...T) string {
	var parts []string
	for _, kind := range lists.AppendNew(slices.Clip(first), items...) {
		if count := len(lists.Filter(items, func(item T) bool { return item == kind })); count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, kind))
		}
	}
	return strings.Join(parts, ", ")
}

// Wrap fills lines of up to width bytes with text after a prefix, and indents the later lines as far.
func Wrap(prefix, text string, width int) []string {
	lines := []string{prefix}
	for i, word := range strings.Fields(text) {
		switch last := &lines[len(lines)-1]; {
		case i == 0:
			*last += word
		case len(*last)+1+len(word) <= width:
			*last += " " + word
		default:
			lines = append(lines, strings.Repeat(" ", len(prefix))+word)
		}
	}
	return lines
}
