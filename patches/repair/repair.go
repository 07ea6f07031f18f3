// Package repair restores a unified diff that a mail program, a list archive or a web page has damaged.
//
// Such damage changes white space and leaves the words. So the work has three steps:
//
//  1. Read each hunk by its words and its counts, taking the old side from the target file.
//  2. Learn what kind of damage was done, by comparing those lines with the ones received.
//  3. Undo it in the added lines, which the tree cannot supply. Where an index line names the blob before and after,
//     search the likely spellings for the one that has its hash. Elsewhere accept only a single plausible spelling.
package repair

import (
	"bytes"
	"html"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/patches"
)

// Certainty says how far a result can be trusted.
type Certainty string

const (
	// Intact diffs showed no damage. They need not apply.
	Intact Certainty = "intact"
	// Proven repairs give every file the hash that its index line names.
	Proven Certainty = "proven"
	// Consistent diffs, repaired or not, fit the tree, but white space inside or after an added line
	// may differ from the original.
	Consistent Certainty = "consistent"
)

// The tags of the findings that refuse a diff.
const (
	TagAmbiguous = "repair-ambiguous"
	TagDamaged   = "patch-damaged"
	TagPresent   = "patch-already-present"
)

// GuessStrip as Options.Strip chooses the level at which the tree has the most of the diff's files.
const GuessStrip = -1

// Options says what is known about a diff.
type Options struct {
	// Strip is the number of leading path components to drop, as patch's -p.
	Strip int
	// Known lists damage that the caller has already undone, such as HTML.
	Known []Damage
	// MaybeEscaped says that "&lt;" and its like may stand for the characters.
	MaybeEscaped bool
}

// Result is a diff that can be parsed.
type Result struct {
	Patch     *patches.Patch
	Strip     int
	Certainty Certainty
	Damage    []Damage
	Warnings  finding.List
}

// Diff restores text, which starts at its first file's names, against the tree that it is meant for.
// It refuses, with a finding, damage that it cannot undo in exactly one way.
func Diff(name string, text []byte, tree patches.Tree, options Options) (*Result, error) {
	asIs, err := restore(name, string(text), tree, options)
	decoded := strings.ReplaceAll(string(text), "\u00a0", " ")
	if options.MaybeEscaped {
		decoded = html.UnescapeString(decoded)
	}
	if decoded == string(text) || asIs.verified {
		return asIs.Result, err
	}
	escaped := options.MaybeEscaped && entity().Match(text)
	options.Known = append(slices.Clone(options.Known), HTML)
	other, otherErr := restore(name, decoded, tree, options)
	switch {
	case other.fits && (other.verified || !asIs.fits), otherErr != nil && escaped && !asIs.fits:
		return other.Result, otherErr
	case other.fits && escaped && !asIs.targetsUseEntities():
		return nil, ambiguous(name, "%s in the added lines may be meant, or be a web page's spelling", entity().Find(text))
	}
	return asIs.Result, err
}

var entity = memo.Regexp(`&(lt|gt|amp|quot|apos|nbsp|#\d+|#x[[:xdigit:]]+);`)

// LooksEscaped reports whether text has HTML's entities, and none of the bare characters that they replace.
func LooksEscaped(text []byte) bool {
	return !bytes.Contains(text, []byte("<")) && bytes.Contains(text, []byte("&")) &&
		!bytes.Contains(entity().ReplaceAll(text, nil), []byte("&"))
}
