package source

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// PipelineDir is where a pipeline's jobs write, at the root of the tree.
const PipelineDir = "gpudeb-build"

// localCI is where gitlab-ci-local keeps its state.
const localCI = ".gitlab-ci-local"

// treeRules says which files of a tree are no part of its source. It follows dpkg-source's defaults, and the options
// in debian/source/ that change them.
type treeRules struct {
	format   string   // empty if every file counts
	excluded []string // where results and given origs are, from the tree's root
	binaries []string // the packages, whose build directories lie in debian/

	switches     map[string]bool // the options that have no value
	diffPatterns []*regexp2.Regexp
	tarPatterns  []*regexp2.Regexp
	tooSlow      error // why the patterns are no longer tried
}

func readRules(root, format string, exclude []string) (treeRules, error) {
	r := treeRules{format: format, switches: map[string]bool{}}
	for _, name := range exclude {
		if relative, err := filepath.Rel(root, files.Real(name)); err == nil && name != "" {
			r.excluded = append(r.excluded, relative)
		}
	}
	text, _, _ := readSetting(root, controlFile)
	if stanzas, err := deb822.Parse("", []byte(text)); err == nil { // a mistake is reported when the packaging is read
		for _, stanza := range stanzas.Paragraphs {
			r.binaries = append(r.binaries, stanza.Get("Package"))
		}
	}
	for _, file := range []string{settingsDir + "/options", settingsDir + "/local-options"} {
		text, _, err := readSetting(root, file)
		if err != nil {
			return r, err
		}
		for i, line := range strings.Split(text, "\n") {
			if err := r.readOption(line); err != nil {
				return r, finding.Errorf("source-options", "%v", err).At(file, i+1)
			}
		}
	}
	return r, nil
}

// readOption takes in one line of an options file: a long option of dpkg-source, with or without its dashes.
func (r *treeRules) readOption(line string) error {
	name, value := strings.TrimPrefix(strings.TrimSpace(line), "--"), ""
	if at := strings.IndexAny(name, "= \t"); at >= 0 {
		name, value = name[:at], strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name[at:]), "="))
	}
	if n := len(value); n > 1 && value[0] == value[n-1] && strings.ContainsAny(value[:1], `"'`) {
		value = value[1 : n-1]
	}
	switch {
	case value == "":
		r.switches[name] = true
	case name == "tar-ignore":
		// As for tar, a pattern matches any trailing part of a path, and its wildcards match slashes too.
		wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[!`, "[^", `\[`, "[", `\]`, "]")
		pattern, err := compile("(?:^|/)" + wildcards.Replace(regexp.QuoteMeta(value)) + "$")
		r.tarPatterns = append(r.tarPatterns, pattern)
		return err
	case name == "diff-ignore" || name == "extend-diff-ignore":
		pattern, err := compile(value)
		r.diffPatterns = append(r.diffPatterns, pattern)
		return err
	}
	return nil
}

// compile takes Perl's syntax, as dpkg-source does.
func compile(expression string) (*regexp2.Regexp, error) {
	pattern, err := regexp2.Compile(expression, regexp2.RE2)
	if err == nil {
		pattern.MatchTimeout = 2 * time.Second
	}
	return pattern, err
}

// receivesResults reports whether name is, or lies below, a directory that results go to.
func (r *treeRules) receivesResults(name string) bool {
	return slices.Contains(r.excluded, name) || name != "." && r.receivesResults(path.Dir(name))
}

// ignoresEdits reports whether a difference from the orig tarball does not count.
// As in dpkg-source, a pattern that matches a directory says nothing of the files in it.
func (r *treeRules) ignoresEdits(name string, isDir bool) bool {
	// The CI engines want their files at the root, and no build reads them.
	return slices.Contains([]string{".pc", ".github", ".gitlab-ci.yml", localCI, PipelineDir}, name) ||
		isToolDebris(path.Base(name)) || !isDir && r.matches(r.diffPatterns, name)
}

// leavesOut reports whether a file is left out of the tarball that holds debian/.
func (r *treeRules) leavesOut(name string, isDir bool) bool {
	base := path.Base(name)
	switch {
	case r.format == "":
		return false
	case base == ".git", name == localCI, name == PipelineDir, r.isBuildDebris(name, isDir),
		r.matches(r.tarPatterns, name):
		return true
	case r.format == FormatOld:
		return isToolDebris(base)
	}
	byDefault := isToolDebris(base) || slices.Contains([]string{".a", ".la", ".o", ".so"}, path.Ext(base))
	return byDefault && (len(r.tarPatterns) == 0 || r.switches["tar-ignore"])
}

// isBuildDebris names what a build has left in debian/. debian/rules clean would remove it, but is never run here.
func (r *treeRules) isBuildDebris(name string, isDir bool) bool {
	dir, base := path.Split(name)
	switch {
	case dir == settingsDir+"/":
		return base == "local-options" || base == "local-patch-header"
	case dir != "debian/" || base == "patches" || base == "source" || base == "tests":
		return false
	case isDir:
		return base == ".debhelper" || base == "tmp" || slices.Contains(r.binaries, base)
	}
	stamps := []string{"files", "files.new", "debhelper-build-stamp", "autoreconf.before", "autoreconf.after"}
	return slices.Contains(stamps, base) || path.Ext(base) == ".substvars" ||
		path.Ext(strings.TrimSuffix(base, ".log")) == ".debhelper"
}

// isToolDebris names the files of editors and version control systems.
func isToolDebris(base string) bool {
	switch base {
	case ".git", ".gitattributes", ".gitignore", ".gitmodules", ".gitreview", ".mailmap", ".hg", ".hgignore", ".hgsigs",
		".hgtags", ".svn", ".bzr", ".bzr.backup", ".bzr.tags", ".bzrtags", ".bzrignore", "CVS", ".cvsignore", "RCS",
		"_darcs", "_MTN", ".mtn-ignore", "{arch}", ".arch-ids", ".arch-inventory", ".be", ".deps", ".shelf", "DEADJOE":
		return true
	}
	isSwapFile, _ := path.Match(".*.sw?", base)
	return isSwapFile || strings.HasSuffix(base, "~") || plaintext.HasAnyPrefix(base, ".#", ",,")
}

func (r *treeRules) matches(patterns []*regexp2.Regexp, name string) bool {
	return r.tooSlow == nil && slices.ContainsFunc(patterns, func(pattern *regexp2.Regexp) bool {
		matched, err := pattern.MatchString(name)
		if err != nil {
			r.tooSlow = finding.Errorf("source-options", "the pattern %.80s takes too long on %s", pattern, name).
				At(settingsDir+"/options", 0).Remedyf("write it without nested repetitions")
		}
		return matched
	})
}
