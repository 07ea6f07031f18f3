package lint

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

const fixRemedy = "gpudeb lint --fix mends this"

// contents returns a file of the tree, or nil if it cannot be read.
func (l *linter) contents(name string) []byte {
	data, _ := l.stack.Load(name)
	return data
}

func (l *linter) has(name string) bool { return files.Exists(filepath.Join(l.stack.Root(), name)) }

// checkSeries returns the patches that the series lists, each once, and the other files beside them.
func (l *linter) checkSeries() (listed, unlisted []*patch, err error) {
	if !l.checkPatchSystem() {
		return nil, nil, nil
	}
	s, series := l.stack, l.stack.Series()
	text := l.contents(series.File)
	if bytes.HasPrefix(text, []byte(plaintext.BOM)) {
		l.report(finding.Errorf("series-byte-order-mark", "dpkg-source takes the byte order mark for part of a name").
			At(series.File, 1).Remedyf(fixRemedy))
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		l.report(finding.Errorf("quilt-series-without-trailing-newline", "the last line has no newline").
			At(series.File, bytes.Count(text, []byte("\n"))+1).Remedyf(fixRemedy))
	}
	first := map[string]int{}
	for _, entry := range series.Entries {
		report := func(f finding.Finding) { l.report(f.At(series.File, entry.Line)) }
		if options := strings.Join(entry.Options, " "); options != "" && options != "-p1" {
			report(finding.Warnf("quilt-patch-with-non-standard-options", "dpkg-source ignores the options %s", options).
				Remedyf("push %s, and then: gpudeb refresh -p ab", entry.Name))
		}
		if line := first[path.Clean(entry.Name)]; line > 0 {
			report(finding.Errorf("duplicate-entry", "%s is listed already, at line %d", entry.Name, line))
			continue
		}
		first[path.Clean(entry.Name)] = entry.Line
		if !s.HasPatch(entry.Name) {
			report(finding.Errorf("quilt-series-references-non-existent-patch", "there is no %s", s.PatchFile(entry.Name)))
		}
		listed = append(listed, &patch{entry: entry})
	}
	l.checkAutomaticPatch()
	unlisted, err = l.checkDirectory(first)
	return listed, unlisted, err
}

// checkPatchSystem reports whether anything applies the series.
func (l *linter) checkPatchSystem() bool {
	if l.format == source.FormatQuilt {
		return true
	}
	hasSeries, usesQuilt := l.stack.HasSeries(), l.buildDependsOnQuilt()
	switch {
	case hasSeries && !usesQuilt:
		l.report(finding.Warnf("quilt-series-but-no-build-dep",
			"format %.40s does not apply the series, and quilt is no build dependency", l.format).
			At(l.stack.Series().File, 0).Remedyf("write %s in debian/source/format", source.FormatQuilt))
	case usesQuilt && !hasSeries:
		l.report(finding.Warnf("quilt-build-dep-but-no-series-file", "quilt is a build dependency, but there is no series").
			At("debian/control", 0))
	}
	if usesQuilt && !l.has("debian/README.source") {
		l.report(finding.Warnf("patch-system-but-no-source-readme", "no debian/README.source says how to apply the patches").
			At("debian/control", 0))
	}
	return usesQuilt || hasSeries
}

func (l *linter) buildDependsOnQuilt() bool {
	control, err := deb822.Parse("debian/control", l.contents("debian/control"))
	if err != nil || len(control.Paragraphs) == 0 {
		return false
	}
	return slices.ContainsFunc([]string{"", "-Arch", "-Indep"}, func(ending string) bool {
		depends, _ := relation.Parse(control.Paragraphs[0].Get("Build-Depends" + ending))
		return slices.ContainsFunc(depends.Relations(), func(r relation.Relation) bool { return r.Name == "quilt" })
	})
}

// checkAutomaticPatch finds the patch in which dpkg-source has collected this version's stray edits.
func (l *linter) checkAutomaticPatch() {
	const prefix = "debian-changes-"
	if !slices.ContainsFunc(l.stack.Series().Names(), func(name string) bool { return strings.HasPrefix(name, prefix) }) {
		return
	}
	log, err := changelog.Parse("debian/changelog", l.contents("debian/changelog"))
	if err == nil && l.stack.HasPatch(prefix+log.Top().Version) && !l.has("debian/source/patch-header") {
		l.report(finding.Warnf("format-3.0-but-debian-changes-patch", "dpkg-source made this patch from stray edits").
			At(l.stack.PatchFile(prefix+log.Top().Version), 0).Remedyf("give it a name and a description, or drop it"))
	}
}

// checkDirectory finds vendors' series, and the files that no series names, not even in a comment.
// listed has the line of each patch in the series.
func (l *linter) checkDirectory(listed map[string]int) (unlisted []*patch, err error) {
	dir := l.stack.PatchesDir()
	names, err := stage.Of(l.stack).List(dir)
	mentioned := map[string]bool{}
	for _, name := range names {
		file := dir + "/" + name
		if name != "series" && (path.Ext(name) != ".series" || strings.Contains(name, "/")) {
			continue
		}
		if name != "series" {
			l.report(finding.Errorf("package-uses-vendor-specific-patch-series", "Policy forbids a vendor's own series").
				At(file, 0).Remedyf("list its patches in series, with an Only-For field"))
		}
		for line := range strings.Lines(plaintext.Clean(string(l.contents(file)))) {
			if words := strings.Fields(strings.TrimLeft(line, "# \t")); len(words) > 0 {
				mentioned[path.Clean(words[0])] = true
			}
		}
	}
	for _, name := range names {
		isNoPatch := slices.Contains([]string{"series", "README", "README.patches"}, path.Base(name))
		if listed[name] > 0 || isNoPatch || path.Ext(name) == ".series" {
			continue
		}
		p := &patch{entry: quilt.Entry{Name: name}}
		unlisted = append(unlisted, p)
		if !mentioned[name] && path.Ext(name) != ".in" {
			p.report(finding.Warnf("patch-file-present-but-not-mentioned-in-series",
				"the series does not name this file, so it is not applied").At(dir+"/"+name, 0).
				Remedyf("add it to the series, there as a comment if it is kept on purpose, or remove it"))
		}
	}
	return unlisted, err
}

func (l *linter) fixSeries() error {
	file := l.stack.Series().File
	text := string(l.contents(file))
	mended := plaintext.Terminated(strings.TrimPrefix(text, plaintext.BOM), plaintext.Newline(text))
	if mended != text {
		return l.stack.Save(file, []byte(mended))
	}
	return nil
}
