package quilt

import (
	"bytes"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
)

// Header returns the text before a patch's first diff.
func (s *Stack) Header(name string) ([]byte, error) {
	p, err := s.Patch(name)
	if p == nil {
		return nil, err
	}
	header, _ := splitHeader(p)
	return header, nil
}

// SetHeader replaces a patch's header, and leaves its diffs as they are.
func (s *Stack) SetHeader(name string, header []byte) error {
	p, err := s.Patch(name)
	if p == nil {
		return err
	}
	return s.WritePatch(name, withHeader(p, header))
}

func withHeader(p *patches.Patch, header []byte) []byte {
	_, diffs := splitHeader(p)
	return slices.Concat(plaintext.Terminated(header, "\n"), diffs)
}

// splitHeader also finds the end of the header before a diff in a format that cannot be applied.
func splitHeader(p *patches.Patch) (header, diffs []byte) {
	end := 0
	for line := range bytes.Lines(p.Header) {
		if len(p.Files) == 0 && (bytes.HasPrefix(line, []byte("diff -")) || bytes.HasPrefix(line, []byte("Index: "))) {
			break
		}
		end += len(line)
	}
	return p.Header[:end:end], p.Bytes()[end:]
}

var diffstatPattern = memo.Regexp(`(?m)(?:^#? .* \| +(?:\d|Bin|binary).*\n)*^#? +\d+ files? changed(?:, .*)?\r?\n`)

// StripDiffstat returns a header without its table of changed files.
func StripDiffstat(header []byte) []byte { return diffstatPattern().ReplaceAll(header, nil) }

// withDiffstat puts a table of changed files in place of the header's own, or after the header.
func withDiffstat(header, table []byte) []byte {
	at := diffstatPattern().FindIndex(header)
	if at == nil {
		return slices.Concat(plaintext.Terminated(header, "\n"), []byte("---\n"), table, []byte("\n"))
	}
	var prefix, marked []byte
	if header[at[0]] == '#' {
		prefix = []byte("#")
	}
	for line := range bytes.Lines(table) {
		marked = append(append(marked, prefix...), line...)
	}
	return slices.Concat(header[:at[0]], marked, header[at[1]:])
}

// KeepHeader says which header a patch has after a new version replaces it.
type KeepHeader string

// The values are those of quilt import -d.
const (
	KeepOnly KeepHeader = ""  // whichever there is; two different ones are an error
	KeepOld  KeepHeader = "o" // the old version's
	KeepNew  KeepHeader = "n" // the new version's
	KeepAll  KeepHeader = "a" // the old, a line of dashes, and the new
)

// ReplacePatch gives an unapplied patch a new version.
func (s *Stack) ReplacePatch(name string, text []byte, keep KeepHeader) error {
	oldHeader, err := s.Header(name)
	if err != nil {
		return err
	}
	p, _ := patches.Parse(name, text) // one that does not parse is kept whole, and push explains it
	oldText, newText := StripDiffstat(oldHeader), StripDiffstat(p.Header)
	switch {
	case keep == KeepOld, keep == KeepOnly && len(newText) == 0:
		text = withHeader(p, oldHeader)
	case keep == KeepAll:
		text = withHeader(p, slices.Concat(oldText, []byte("---\n"), p.Header))
	case keep == KeepOnly && len(oldText) > 0 && !bytes.Equal(oldText, newText):
		const message = "Patch headers differ:\n%sPlease use -d {o|a|n} to specify which patch header(s) to keep."
		return finding.Errorf("headers-differ", message, patches.Diff(oldText, newText, patches.DiffOptions{Context: 3}))
	}
	return s.WritePatch(name, text)
}
