// Package redact takes the secrets out of addresses, so that they can be shown and stored.
//
// It does not use net/url, which refuses characters that apt takes in a password. A user name counts as a secret,
// since many servers take a token there. Of a query and a fragment, only what is known to be harmless stays.
package redact

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/memo"
)

// harmlessKeys name a project, commit, file, bug or attachment on the sites that patches come from.
const harmlessKeys = "a action aid att attachment_id bug bug_id commit commit_id context diff_id f filename format " +
	"func group_id h hb hp hpb id id2 l m mbox msg name p path pathrev r r1 r2 ref ref_type rev revision " +
	"start_sha view w"

var (
	// userInfo ends at the last "@" before the path, as in apt. Where the colon is followed by something other than
	// a port, a password has begun, and it is followed across slashes and spaces.
	userInfo = memo.Regexp(`://(?:[^/\s]*@)+|` +
		`://[^/\s:\[]*:(?:[^\d\s]|\d+[^\d/\s,.;:?#)>'"])[^\n@]*@(?:[^/\s]*@)*|` +
		`://[^/\s]*\[[^\s\]]*/[^\s@]*@`)
	// withParameters is an address up to its query or fragment, and those, less the punctuation around the address.
	withParameters = memo.Regexp(`(://[^\s?#]*)([?#]\S*[^\s,.;:)>\]'"])`)
	parameter      = memo.Regexp(`[?&;#][^&;#]*`)
	// anchor is the number of a bug, comment or line, or a file in a diff.
	anchor = memo.Regexp(`^(?:(?:[cLlnr]|msg|(?:issue|commit)?comment[-:_]?|note_|discussion_r)?\d{1,12}(?:-L?\d+)?|` +
		`diff-[0-9a-f]+(?:[LR]\d+)?)$`)
)

// Text returns an address, a line of sources.list or any other text without the secrets of the addresses in it.
func Text(text string) string {
	for strings.Contains(text, "://") {
		clean := withParameters().ReplaceAllStringFunc(UserInfo(text), withoutParameters)
		if clean == text {
			break
		}
		text = clean // what is left may have joined into another address
	}
	return text
}

// UserInfo is Text for the user names and passwords alone.
func UserInfo(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return userInfo().ReplaceAllLiteralString(text, "://")
}

// Holds reports whether Text would take anything out.
func Holds(text string) bool { return Text(text) != text }

func withoutParameters(address string) string {
	start := strings.IndexAny(address, "?#")
	var kept strings.Builder
	for _, one := range parameter().FindAllString(address[start:], -1) {
		separator, text := one[:1], one[1:]
		if !isHarmless(text) {
			continue
		}
		if kept.Len() == 0 && separator != "#" {
			separator = "?"
		}
		kept.WriteString(separator + text)
	}
	return address[:start] + kept.String()
}

func isHarmless(parameter string) bool {
	key, value, hasValue := strings.Cut(parameter, "=")
	if !hasValue {
		return anchor().MatchString(key)
	}
	return slices.Contains(strings.Fields(harmlessKeys), key) && !strings.Contains(value, "?")
}
