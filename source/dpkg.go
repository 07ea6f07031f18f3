package source

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
)

// This file has what dpkg-source demands of a patch beyond what quilt does. lint's TestErrorsAreWhatDpkgSourceRefuses
// and TestDpkgSourceUnpacksWhatPushGives hold it against the real one.

// DpkgOptions are those with which dpkg-source runs GNU patch, whatever the series says.
func DpkgOptions() patches.Options { return patches.Options{Strip: 1, RemoveEmpty: true} }

// Objections returns what dpkg-source has against a patch's text. With an error among them, it cannot unpack the
// package, or unpacks other files than push gives. With a warning it unpacks it, but may refuse to build it.
func Objections(p *patches.Patch) finding.List {
	o := objector{patch: p, changed: map[string]bool{}}
	if ending := path.Ext(p.Name); ending == ".zst" || ending == ".lz" {
		o.refuse(0, "dpkg-refuses-compression", "a patch compressed as "+ending, "decompress it")
	}
	if string(p.Header) == plaintext.BOM && len(p.Files) > 0 {
		o.refuse(1, finding.TagDpkgRefusesText, "a diff that starts with a byte order mark", "save the patch without one")
	}
	o.checkProse(p.Header, 1)
	next := 1 + countLines(p.Header)
	for _, f := range p.Files {
		o.checkProse(f.Before, next)
		o.checkFile(f)
		next = f.Line + countLines(f.Head) + countLines(f.Text)
	}
	o.checkProse(p.Trailer, next)
	for _, warning := range p.Warnings {
		if warning.Tag == finding.TagPatchEndsMidLine {
			o.refuse(warning.Line, warning.Tag, "a patch whose last line has no newline", warning.Remedy)
		}
	}
	return o.found
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

type objector struct {
	patch   *patches.Patch
	changed map[string]bool
	found   finding.List
}

func (o *objector) add(f finding.Finding, line int) {
	o.found = append(o.found, f.At(o.patch.Name, line))
}

func (o *objector) refuse(line int, tag, what, remedy string) {
	o.add(finding.Errorf(tag, "dpkg-source refuses %s", what).Remedyf("%s", remedy), line)
}

// checkProse finds the text that dpkg-source, or the GNU patch that it runs, takes for a diff.
func (o *objector) checkProse(text []byte, number int) {
	named := false
	for line := range bytes.Lines(text) {
		unindented := bytes.TrimLeft(line, " \tX") // GNU patch takes an X for white space, as in shell archives
		switch {
		case plaintext.HasAnyPrefix(line, "--- ", "+++ ", "@@ -"):
			what := fmt.Sprintf("a line of text that starts with %q", line[:4])
			o.refuse(number, finding.TagDpkgRefusesText, what, `begin the line with "> "`)
		case plaintext.HasAnyPrefix(unindented, "--- ", "+++ ", "*** ", "Index:", "diff --git "):
			named = true
		case named && plaintext.HasAnyPrefix(unindented, "@@ -"):
			o.add(finding.Errorf(finding.TagDpkgRefusesText, "dpkg-source applies this quoted diff in spite of its indent").
				Remedyf(`begin its lines with "> "`), number)
			named = false
		}
		number++
	}
}

func (o *objector) checkFile(f *patches.File) {
	if len(f.Hunks) == 0 { // dpkg-source leaves git's renames and changes of mode to GNU patch
		return
	}
	const refresh = "refresh the patch with gpudeb"
	switch {
	case f.Context:
		o.refuse(f.Line, "dpkg-refuses-context-diff", "a context diff", refresh)
	case f.Quoted && (bytes.Contains(f.Head, []byte(`--- "`)) || bytes.Contains(f.Head, []byte(`+++ "`))):
		o.refuse(f.Line, "dpkg-refuses-quoted-name", "a quoted file name", refresh)
	case strings.HasSuffix(f.OldName, ".dpkg-orig"):
		o.refuse(f.Line, "dpkg-refuses-name", "a file name that ends in .dpkg-orig", refresh)
	case strings.Contains(f.OldName, "/../") || strings.Contains(f.NewName, "/../"):
		o.refuse(f.Line, "dpkg-refuses-name", "a file name with /../ in it", refresh)
	case !endsInNames(f.Head):
		o.refuse(f.Line, "dpkg-refuses-hunk", `a diff whose hunks do not follow a "---" line and a "+++" line`, refresh)
	default:
		if what := hunkFault(f); what != "" {
			o.refuse(f.Line, "dpkg-refuses-hunk", what, refresh)
		}
	}
	name := path.Clean(f.Target(1))
	if o.changed[name] {
		o.add(finding.Warnf("patch-repeats-file", "dpkg-source refuses a patch that changes %s twice", name).
			Remedyf(refresh), f.Line)
	}
	o.changed[name] = true
}

func endsInNames(head []byte) bool {
	lines := slices.Collect(bytes.Lines(head))
	last := len(lines) - 1
	return last > 0 && plaintext.HasAnyPrefix(lines[last-1], "--- ") && plaintext.HasAnyPrefix(lines[last], "+++ ")
}

// hunkFault names the damage to a diff's hunks that GNU patch puts up with and dpkg-source does not, or returns "".
func hunkFault(f *patches.File) string {
	missing := 0
	for _, hunk := range f.Hunks {
		missing += int(hunk.OrigLines)
	}
	for line := range bytes.Lines(f.Text) {
		switch line[0] {
		case '+', '\\':
		case '@':
			_, rest, closed := bytes.Cut(line, []byte(" @@"))
			if !closed || len(rest) > 0 && !plaintext.HasAnyPrefix(rest, " ", "\n", "\r\n") {
				return "a range line without a space on each side of its closing @@"
			}
		case '\t':
			return "a line of context that has lost its leading space"
		default:
			missing--
		}
	}
	if missing > 2 {
		return "a hunk that lacks its last three lines"
	}
	return ""
}

// Apply returns the changes that dpkg-source makes to tree with a patch that it has no Objections to.
// If it would fail, the error is findings.
func Apply(p *patches.Patch, tree patches.Tree) ([]patches.Change, error) {
	for _, f := range p.Files {
		oldName, newName := f.Names(1)
		if link := cmp.Or(linkAt(tree, oldName), linkAt(tree, newName)); link != "" && len(f.Hunks) > 0 {
			return nil, finding.Errorf("dpkg-refuses-link", "dpkg-source refuses a change through the symbolic link %s", link).
				At(p.Name, f.Line).Remedyf("patch the file under its real path")
		}
	}
	result, err := patches.Apply(p, tree, DpkgOptions())
	if err != nil {
		return nil, err
	}
	if !result.OK() {
		return nil, result.Findings()
	}
	return result.Changes, nil
}

// linkAt returns the part of a path that is a symbolic link in tree, or "".
func linkAt(tree patches.Tree, name string) string {
	for name = path.Clean(name); name != "." && filepath.IsLocal(name); name = path.Dir(name) {
		if blob, _ := tree.Read(name); blob.IsLink() {
			return name
		}
	}
	return ""
}

// Unpatched returns upstream's files, given a tree that has no .pc to say how much of the series it holds:
// the tree itself, or else without the first patches, if more of the series applies to that.
func Unpatched(tree patches.Tree, series []*patches.Patch) (patches.Tree, error) {
	applying := func(base patches.Tree) int {
		patched := &patches.Overlay{Base: base}
		for i, p := range series {
			changes, err := Apply(p, patched)
			if err != nil {
				return i
			}
			patched.Write(changes...)
		}
		return len(series)
	}
	asItIs := applying(tree)
	if asItIs == len(series) {
		return tree, nil
	}
	_, undone, err := quilt.CountApplied(tree, series)
	if err != nil || applying(undone) < asItIs {
		return tree, err
	}
	return undone, nil
}

// PushObjections returns, as warnings, why dpkg-source will refuse a patch that has been pushed.
func PushObjections(p *quilt.Pushed) finding.List {
	if p.Result == nil || !p.Result.OK() {
		return nil
	}
	objections := slices.DeleteFunc(Objections(p.Patch).Of(finding.Error), func(f finding.Finding) bool {
		return f.Tag == finding.TagPatchEndsMidLine // the patch's own warning says that
	})
	const until = "dpkg-source will refuse this patch until it is refreshed: "
	if p.Result.Fuzzy() {
		objections = append(objections, finding.Warnf("dpkg-refuses-patch", until+"it needs fuzz").At(p.Patch.Name, 0))
	}
	if p.Entry.Strip != 1 || p.Entry.Reverse {
		const reason = "it ignores the options in the series, so refresh with -p ab"
		objections = append(objections, finding.Warnf("dpkg-refuses-patch", until+reason).At(p.Patch.Name, 0))
	}
	return objections.AsWarnings()
}
