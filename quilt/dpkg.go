package quilt

import (
	"bytes"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
)

// vendorSeries takes the place of "series" on Debian.
const vendorSeries = "debian.series"

// DpkgOptions are those with which dpkg-source runs GNU patch, whatever the series says.
func DpkgOptions() patches.Options { return patches.Options{Strip: 1, RemoveEmpty: true} }

// DpkgObjections returns what makes dpkg-source refuse a patch, unread, that quilt accepts.
func DpkgObjections(p *patches.Patch) finding.List {
	var objections finding.List
	object := func(line int, tag, what, remedy string) {
		objections = append(objections, finding.Errorf(tag, "dpkg-source refuses %s", what).At(p.Name, line).Remedyf("%s", remedy))
	}
	checkProse := func(text []byte, first int) {
		for line := range bytes.Lines(text) {
			if start := string(line[:min(4, len(line))]); slices.Contains([]string{"--- ", "+++ ", "@@ -"}, start) {
				object(first, finding.TagDpkgRefusesText, "a line of text that starts with \""+start+"\"", "indent the line")
			}
			first++
		}
	}
	lineCount := func(text []byte) int { return bytes.Count(text, []byte("\n")) }
	checkProse(p.Header, 1)
	end := 1 + lineCount(p.Header)
	for _, f := range p.Files {
		checkProse(f.Before, f.Line-lineCount(f.Before))
		switch {
		case f.Context:
			object(f.Line, "dpkg-refuses-context-diff", "a context diff", "refresh the patch")
		case bytes.Contains(f.Head, []byte("--- \"")) || bytes.Contains(f.Head, []byte("+++ \"")):
			object(f.Line, "dpkg-refuses-quoted-name", "a quoted file name", "refresh the patch with gpudeb")
		}
		end = f.Line
	}
	if last := len(p.Files) - 1; last >= 0 {
		end += lineCount(p.Files[last].Head) + lineCount(p.Files[last].Text)
	}
	checkProse(p.Trailer, end)
	return objections
}

// ApplyAsDpkg applies a patch to tree as dpkg-source would, or returns findings and leaves tree as it was.
func ApplyAsDpkg(tree *patches.Overlay, p *patches.Patch) error {
	if objections := DpkgObjections(p); objections != nil {
		return objections
	}
	result, err := patches.Apply(p, tree, DpkgOptions())
	if err != nil {
		return err
	}
	if !result.OK() {
		return result.Findings()
	}
	tree.Write(result.Changes...)
	return nil
}

// DpkgObjections returns, as warnings, why dpkg-source will refuse a patch that has been pushed.
func (p *Pushed) DpkgObjections() finding.List {
	if p.Result == nil || !p.Result.OK() {
		return nil
	}
	objections := DpkgObjections(p.Patch)
	untilRefreshed := func(reason string) {
		objections = append(objections, finding.Warnf("dpkg-refuses-patch", "dpkg-source will refuse this patch until it is refreshed: %s", reason).At(p.Patch.Name, 0))
	}
	if p.Result.Fuzzy() {
		untilRefreshed("it needs fuzz")
	}
	if p.Entry.Strip != 1 || p.Entry.Reverse {
		untilRefreshed("it ignores the options in the series, so refresh with -p ab")
	}
	for i := range objections {
		objections[i].Severity = finding.Warning
	}
	return objections
}
