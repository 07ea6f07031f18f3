package patches

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
)

const (
	tagApplied   = "patch-already-applied"
	tagConflict  = "hunk-conflict"
	tagDiffers   = "file-differs"
	tagExists    = "file-exists"
	tagMalformed = "malformed-patch"
	tagMissing   = "file-missing"
	tagType      = "file-type"
)

// InTranscript reports whether a finding only explains a failure that GNU patch would have had too, and told of.
func InTranscript(f finding.Finding) bool {
	told := []string{finding.TagHunkFailed, tagApplied, tagConflict, tagDiffers, tagExists, tagMissing, tagType}
	return slices.Contains(told, f.Tag)
}

// Findings explains each failure, at its line of the patch. It is empty if the patch applied.
func (r *Result) Findings() (list finding.List) {
	if r.reverses {
		applied := finding.Errorf(tagApplied, "the patch is already there: the files have all of its changes")
		return finding.List{applied.At(r.patch.Name, 0)}
	}
	for _, f := range r.Files {
		if problem, ok := r.fileFinding(f); ok {
			list = append(list, problem.At(r.patch.Name, f.File.Line))
			continue
		}
		for i, h := range f.Hunks {
			if !h.OK() {
				list = append(list, hunkFinding(f, i+1, h).At(r.patch.Name, f.File.Hunks[i].Line))
			}
		}
	}
	return list
}

func (r *Result) fileFinding(f FileResult) (finding.Finding, bool) {
	switch {
	case f.OK():
	case f.Unsafe != nil:
		return finding.Errorf(finding.TagPathOutsideTree, "%s is outside the tree", f.Unsafe[0]), true
	case f.Problem == Missing && f.Name == "":
		name := cmp.Or(f.File.NewName, f.File.OldName, f.File.IndexName)
		return finding.Errorf(tagMissing, "-p%d leaves nothing of the name %s", r.options.Strip, name).
			Remedyf("write the names as a/PATH and b/PATH"), true
	case f.Problem == Missing || f.surprise == deletesMissing:
		return finding.Errorf(tagMissing, "there is no file %s to patch", f.Name), true
	case f.Problem == NoRename:
		return finding.Errorf(tagMissing, "there is no file %s to make %s from", f.From, f.Name), true
	case f.Problem == WrongType:
		return finding.Errorf(tagType, "%s is not a %s", f.Name, choice(f.symlink, "symbolic link", "regular file")), true
	case f.surprise == createsExisting:
		return finding.Errorf(tagExists, "the patch creates %s, which already exists", f.Name), true
	case f.Problem == NotDeleted:
		return finding.Errorf(tagDiffers, "the patch deletes %s, but expects other content there", f.Name), true
	}
	return finding.Finding{}, false
}

func hunkFinding(f FileResult, n int, h HunkResult) finding.Finding {
	switch {
	case h.Status == Conflicted:
		return finding.Errorf(tagConflict, "hunk %d conflicts with %s", n, f.Name).
			Remedyf("edit the lines between <<<<<<< and >>>>>>>")
	case h.Status == AlreadyThere:
		return finding.Errorf("hunk-already-applied", "hunk %d is already there, at line %d of %s", n, h.Places[0], f.Name)
	case h.Status == Ambiguous:
		places := strings.ReplaceAll(strings.Trim(fmt.Sprint(h.Places), "[]"), " ", ", ")
		const message = "hunk %d matches %s only with fuzz, and then in several places: lines %s"
		return finding.Errorf("hunk-ambiguous", message, n, f.Name, places)
	case h.misordered:
		return finding.Errorf(finding.TagHunkFailed, "hunk %d belongs before an earlier hunk of %s", n, f.Name).
			Remedyf("put the hunks in the order of the file")
	case h.LineEndings:
		const message = "hunk %d does not match %s: they have different line endings (CRLF and LF)"
		return finding.Errorf("line-endings", message, n, f.Name).
			Remedyf("the lines of a hunk must end as the file's do, and the ---, +++ and @@ lines in LF; " +
				"gpudeb pick converts a patch")
	}
	failed := finding.Errorf(finding.TagHunkFailed, "hunk %d does not match %s", n, f.Name)
	if h.Closest.Count > 0 {
		failed.Message += fmt.Sprintf("\nclosest text is at line %d", h.Closest.Line)
	}
	for i, whose := range []string{"the patch expects", "the file has     "} {
		if line := h.difference[i]; line != nil {
			failed.Message += fmt.Sprintf("\n%s %.120q", whose, bytes.TrimSuffix(line, newline))
		}
	}
	return failed
}
