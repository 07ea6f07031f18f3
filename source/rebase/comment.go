package rebase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/quilt"
)

// dropComment deals with the comment directly above a patch that is about to leave the series. It goes too if it can
// describe nothing else. If it may also head the next patches, or a person has just written it, it stays.
func (n *session) dropComment(name string) error {
	series := n.stack.Series()
	lines := slices.Collect(strings.Lines(string(series.Bytes())))
	at := series.Entry(name).Line - 1
	first := at
	for first > 0 && n.isProse(lines[first-1]) {
		first--
	}
	if first == at {
		return nil
	}
	comment := strings.Join(lines[first:at], "")
	doubt := fmt.Sprintf("the comment %q stood above a patch that is gone", plaintext.OneLine(comment))
	n.notes = slices.DeleteFunc(n.notes, func(f finding.Finding) bool { return f.Message == doubt })
	next := series.Index(name) + 1
	headsMore := next < len(series.Entries) && series.Entries[next].Line == at+2
	if headsMore || !strings.Contains(n.old.series, comment) {
		n.notes = append(n.notes, finding.Warnf("series-comment", "%s", doubt).At(series.File, 0).
			Remedyf("remove it, unless it also describes the patches that are now below it"))
		return nil
	}
	shorter, err := quilt.ParseSeries(series.File, []byte(strings.Join(slices.Delete(lines, first, at), "")))
	if err == nil {
		*series = *shorter
	}
	return err
}

// isProse tells a comment in the series from a patch that is commented out.
func (n *session) isProse(line string) bool {
	text, isComment := strings.CutPrefix(strings.TrimSpace(strings.TrimPrefix(line, plaintext.BOM)), "#")
	first, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	return isComment && (first == "" || !n.stack.HasPatch(first))
}
