package quilt

import (
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
)

// explain returns a failed result's findings, each with the applied patches that changed the lines in question.
func (s *Stack) explain(result *patches.Result) finding.List {
	const explained = 10
	spans := map[int][]string{} // by the hunk's line in the patch
	for _, f := range result.Files {
		for i, h := range f.Hunks {
			if h.Status != patches.Failed || len(spans) >= explained {
				continue
			}
			span := h.Closest
			if span.Count == 0 {
				span = patches.Span{Line: int(f.File.Hunks[i].OrigStartLine), Count: int(f.File.Hunks[i].OrigLines)}
			}
			spans[f.File.Hunks[i].Line] = s.changersOf(path.Clean(f.Name), span.Line-1, span.Line-1+span.Count)
		}
	}
	findings := result.Findings()
	for i, f := range findings {
		if earlier := spans[f.Line]; earlier != nil {
			findings[i].Message += "\n" + strings.Join(earlier, ", ") + " changed those lines earlier"
		}
	}
	return findings
}

// changersOf lists the applied patches that changed a file's present lines from start up to end, counted from 0.
func (s *Stack) changersOf(file string, start, end int) []string {
	current, _ := s.Read(file)
	after := patches.SplitLines(current.Content())
	var changers []string
	for _, patch := range slices.Backward(s.applied) {
		if !s.Tracks(patch, file) {
			continue
		}
		original, _ := s.original(patch, file)
		before := patches.SplitLines(blob(original).Content())
		oldStart, oldEnd, touched := start, end, false
		for _, e := range patches.Edits(before, after) {
			if e.New >= end {
				break
			}
			oldEnd = e.OldEnd + max(0, end-e.NewEnd)
			if e.NewEnd <= start {
				oldStart = e.OldEnd + start - e.NewEnd
				continue
			}
			touched = true
			if e.New < start {
				oldStart = e.Old
			}
		}
		if touched {
			changers = append(changers, patch)
		}
		after, start, end = before, oldStart, oldEnd
	}
	slices.Reverse(changers)
	return changers
}
