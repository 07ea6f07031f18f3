package repair

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
)

// headWithoutRange is a file's two names, followed at once by a line of a hunk.
var headWithoutRange = memo.Regexp(`(?m)^[ \t]*--- \S.*\n[ \t]*\+\+\+ (\S+).*\n(?:[ \t]*\r?\n)*[ \t]*[^@\s]`)

// CheckWhole refuses a diff that has lost an "@@" line, since the lines below it would be taken for text and passed
// over. text is what p was restored from, with any lines above it that may belong to it.
func CheckWhole(p *patches.Patch, text []byte) error {
	lost := func(file string) error { return damaged(p.Name, `a hunk of %s has lost its "@@" line`, file) }
	for _, found := range headWithoutRange().FindAllSubmatch(text, mostHeads) {
		if !slices.ContainsFunc(p.Files, func(f *patches.File) bool { return bytes.Contains(f.Text, found[0]) }) {
			return lost(string(found[1]))
		}
	}
	for i, f := range p.Files {
		after := p.Trailer
		if i+1 < len(p.Files) {
			after = p.Files[i+1].Before
		}
		if len(f.Hunks) > 0 && continuesHunk(string(after)) {
			return lost(f.Target(0))
		}
	}
	return nil
}

// mostHeads bounds the look-alikes that CheckWhole looks for within hunks.
const mostHeads = 100

// continuesHunk reports whether the text after a hunk goes on with lines of context, and then one that is changed.
func continuesHunk(text string) bool {
	context := false
	for line := range strings.Lines(text) {
		switch {
		case line[0] == ' ' || line[0] == '\t':
			context = context || !allBlank(line) || len(line) == len(" \n")
		case allBlank(line):
		default:
			return context && plaintext.HasAnyPrefix(line, "+", "-") && !strings.HasPrefix(line, "--")
		}
	}
	return false
}
