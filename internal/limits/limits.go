// Package limits holds the bounds on gpudeb's input, which docs/limits.md lists, and the way to refuse what passes one.
// A search that gives up after so many steps keeps that number beside its algorithm.
package limits

import (
	"io"

	"github.com/dustin/go-humanize"

	"github.com/gpudeb/gpudeb/finding"
)

// Sizes, in bytes.
const (
	// Text bounds a file that people edit, such as debian/control, a series, a quiltrc or a source file to scan.
	Text = 16 << 20
	// File bounds what is held in memory whole: a patch, a file to patch, a mailbox, a stored plan, all of debian/.
	File = 256 << 20
	// Binary bounds what is only streamed: a program or an unpacked .deb.
	Binary = 64 << 30
	// Expansion is how many times its own size a tarball may expand to. Any tarball may expand to twice File.
	Expansion = 500
)

// Counts.
const (
	// Lines bounds the lines of a patch, a mailbox or a file to patch.
	Lines = 4_000_000
	// Entries bounds what programs make in bulk: the files of an archive, the tokens of a source, values in JSON.
	Entries = 1_000_000
	// Items bounds the parts of what people write: hunks, patches in a series, mails, lines and relations in a header.
	Items = 250_000
	// Choices bounds what multiplies the work: variants, the relations in one Toolkit field, targets in one binary.
	Choices = 256
	// Depth bounds nesting: directories, MIME parts, symbolic links.
	Depth = 100
)

// TooLarge refuses something, such as "the file", for its size in bytes.
func TooLarge(what string, limit int64) finding.Finding {
	return finding.Errorf(finding.TagTooLarge, "%s is larger than the limit of %s", what, humanize.IBytes(uint64(limit)))
}

// TooMany refuses things, such as "hunks", for their number.
func TooMany(things string, limit int) finding.Finding {
	return finding.Errorf(finding.TagTooLarge, "there are more %s than the limit of %d", things, limit)
}

// ReadAll reads the file called name from r. It stops with a finding once it has read more than limit.
func ReadAll(name string, r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, TooLarge("the file", limit).At(name, 0)
	}
	return data, err
}
