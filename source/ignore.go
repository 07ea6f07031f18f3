package source

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// localCI is where gitlab-ci-local keeps its state.
const localCI = ".gitlab-ci-local"

// ignore says which files of a tree are no part of its source. It follows dpkg-source's defaults, and the options in
// debian/source/ that change them. The nil ignore keeps everything.
type ignore struct {
	format   string
	excluded []string // directories, from the tree's root
	binaries []string // the packages, whose build directories lie in debian/

	anyBinaries  bool // debian/ may hold binary files that are not listed
	tarDefault   bool
	diffPatterns []*regexp.Regexp
	tarPatterns  []*regexp.Regexp
}

func readIgnore(root *os.Root, format string, exclude []string) (*ignore, error) {
	ig := &ignore{format: format}
	for _, dir := range exclude {
		absolute, _ := filepath.Abs(dir)
		if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
			absolute = resolved
		}
		if relative, err := filepath.Rel(root.Name(), absolute); err == nil && dir != "" {
			ig.excluded = append(ig.excluded, relative)
		}
	}
	text, _ := plaintext.Read(root, controlFile, limits.Text)
	if stanzas, err := deb822.Parse("", text); err == nil { // a mistake is reported when the packaging is read
		for _, stanza := range stanzas.Paragraphs {
			ig.binaries = append(ig.binaries, stanza.Get("Package"))
		}
	}
	for _, file := range []string{"debian/source/options", "debian/source/local-options"} {
		text, _, err := readSetting(root.Name(), file)
		if err != nil {
			return nil, err
		}
		for i, line := range strings.Split(plaintext.Clean(string(text)), "\n") {
			if err := ig.option(line); err != nil {
				return nil, finding.Errorf("source-options", "%v", err).At(file, i+1).Remedyf("write the expression without Perl's extensions")
			}
		}
	}
	ig.tarDefault = ig.tarDefault || len(ig.tarPatterns) == 0 && format != FormatOld
	return ig, nil
}

// option takes in one line of an options file: a long option of dpkg-source, with or without its dashes.
func (ig *ignore) option(line string) error {
	name, value := strings.TrimPrefix(strings.TrimSpace(line), "--"), ""
	if at := strings.IndexAny(name, "= \t"); at >= 0 {
		name, value = name[:at], strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name[at:]), "="))
	}
	if n := len(value); n > 1 && value[0] == value[n-1] && strings.ContainsAny(value[:1], `"'`) {
		value = value[1 : n-1]
	}
	switch {
	case name == "include-binaries":
		ig.anyBinaries = true
	case name == "tar-ignore" && value == "":
		ig.tarDefault = true
	case name == "tar-ignore":
		// As for tar, a pattern matches any trailing part of a path, and its wildcards match slashes too.
		glob := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[!`, "[^", `\[`, "[", `\]`, "]").Replace(regexp.QuoteMeta(value))
		pattern, err := regexp.Compile("(?:^|/)" + glob + "$")
		ig.tarPatterns = append(ig.tarPatterns, pattern)
		return err
	case (name == "diff-ignore" || name == "extend-diff-ignore") && value != "":
		pattern, err := regexp.Compile(value)
		ig.diffPatterns = append(ig.diffPatterns, pattern)
		return err
	}
	return nil
}

// inUpstream reports whether a difference from the orig tarball does not count.
func (ig *ignore) inUpstream(name string) bool {
	isCI := name == ".github" || name == ".gitlab-ci.yml" || name == localCI // the engines want these at the root, and no build reads them
	return InDebian(name) || name == ".pc" || isCI || slices.Contains(ig.excluded, name) || isToolDebris(path.Base(name)) || matches(ig.diffPatterns, name)
}

// inPackaging reports whether a file is left out of the tarball that holds debian/.
func (ig *ignore) inPackaging(name string, isDir bool) bool {
	if ig == nil {
		return false
	}
	base := path.Base(name)
	byDefault := isToolDebris(base) || ig.format != FormatOld && slices.Contains([]string{".a", ".la", ".o", ".so"}, path.Ext(base))
	return slices.Contains(ig.excluded, name) || base == ".git" || name == localCI || ig.isBuildDebris(name, isDir) || matches(ig.tarPatterns, name) ||
		byDefault && (ig.tarDefault || ig.format == FormatOld)
}

// isBuildDebris names what an earlier build has left in debian/. debian/rules clean would remove it, but is never run here.
func (ig *ignore) isBuildDebris(name string, isDir bool) bool {
	dir, base := path.Split(name)
	switch {
	case dir == "debian/source/":
		return base == "local-options" || base == "local-patch-header"
	case dir != "debian/":
		return false
	case isDir:
		return base == ".debhelper" || base == "tmp" || slices.Contains(ig.binaries, base) && !slices.Contains([]string{"patches", "source", "tests"}, base)
	}
	return slices.Contains([]string{"files", "files.new", "debhelper-build-stamp", "autoreconf.before", "autoreconf.after"}, base) ||
		strings.HasSuffix(base, ".substvars") || strings.HasSuffix(base, ".debhelper") || strings.HasSuffix(base, ".debhelper.log")
}

// isToolDebris names the files of editors and version control systems.
func isToolDebris(base string) bool {
	isSwapFile := base[0] == '.' && len(path.Ext(base)) == 4 && strings.HasPrefix(path.Ext(base), ".sw")
	switch base {
	case ".git", ".gitattributes", ".gitignore", ".gitmodules", ".gitreview", ".mailmap", ".hg", ".hgignore", ".hgsigs", ".hgtags",
		".svn", ".bzr", ".bzr.backup", ".bzr.tags", ".bzrtags", ".bzrignore", "CVS", ".cvsignore", "RCS", "_darcs", "_MTN", ".mtn-ignore",
		"{arch}", ".arch-ids", ".arch-inventory", ".be", ".deps", ".shelf", "DEADJOE":
		return true
	}
	return isSwapFile || strings.HasSuffix(base, "~") || strings.HasPrefix(base, ".#") || strings.HasPrefix(base, ",,")
}

func matches(patterns []*regexp.Regexp, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}
