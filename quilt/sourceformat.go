package quilt

import (
	"os"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// SourceFormatQuilt is the only source format whose series dpkg-source applies.
const SourceFormatQuilt = "3.0 (quilt)"

const sourceFormatFile = "debian/source/format"

// SourceFormat returns the format of a Debian source tree.
func (s *Stack) SourceFormat() (string, error) {
	stated, err := s.tree.ReadThrough(sourceFormatFile)
	if err != nil || stated == nil {
		return "1.0", err
	}
	return strings.TrimSpace(plaintext.Clean(string(stated.Data))), nil
}

// RequireQuiltFormat fails, saying that what needs it, unless dpkg-source would apply the series.
func (s *Stack) RequireQuiltFormat(what string) error {
	format, err := s.SourceFormat()
	if err != nil || format == SourceFormatQuilt {
		return err
	}
	return finding.Errorf("source-format", "%s needs the source format %s, and this package has %.40s", what, SourceFormatQuilt, format).
		At(sourceFormatFile, 0)
}

// HasUpstream reports whether the tree holds more than debian/ and hidden files.
func (s *Stack) HasUpstream() bool {
	entries, _ := os.ReadDir(s.tree.Dir())
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != "debian" && !strings.HasPrefix(e.Name(), ".") })
}
