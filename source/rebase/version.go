package rebase

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/source/dsc"
	"pault.ag/go/debian/version"
)

// versionInName reads the version from the name of a tarball or directory, or returns "".
// A pre-release gets the tilde that sorts it before the release.
func versionInName(path, source string) string {
	name := filepath.Base(filepath.Clean(path))
	if orig, _ := dsc.ParseOrig(name); strings.Contains(orig.Stem, "_") {
		return orig.Stem[strings.LastIndex(orig.Stem, "_")+1:]
	}
	name = regexp.MustCompile(`([.-](orig|src|source))?(\.tar(\.\w+)?|\.t[gbx]z2?|\.tzst)?$`).ReplaceAllString(name, "")
	if rest, ok := strings.CutPrefix(name, source); ok && strings.IndexAny(rest, "-_") == 0 {
		name = rest
	}
	match := regexp.MustCompile(`(?:^|[-_])[vV]?(\d[\w.+~-]*)$`).FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	number := strings.ReplaceAll(match[1], "_", ".")
	return regexp.MustCompile(`(\d)[-.]?(alpha|beta|pre|rc)`).ReplaceAllString(number, "$1~$2")
}

// checkVersion fails without a usable new version, and warns of one that is probably a slip.
// A dry run can do without a version.
func (st *state) checkVersion(dry bool) (warnings finding.List, err error) {
	const remedy = "give it with --upstream-version"
	was, now := st.OldRelease, st.NewRelease
	if now == "" {
		unknown := finding.Warnf("no-version", "the name %s does not say which version it is", filepath.Base(st.Upstream))
		if dry {
			return finding.List{unknown.Remedyf(remedy)}, nil
		}
		return nil, fmt.Errorf("%s\n  %s", unknown.Message, remedy)
	}
	if _, err := version.Parse(now + "-1"); err != nil || strings.Contains(now, ":") {
		return nil, fmt.Errorf("%q cannot be an upstream version in Debian\n  %s", now, remedy)
	}
	if !isNewer(now, was) {
		warnings = append(warnings, finding.Warnf("not-newer", "%s is not newer than the changelog's %s", now, was))
	}
	if withoutRepacking(was) != was && withoutRepacking(now) == now {
		warnings = append(warnings, finding.Warnf("not-repacked", "%s was repacked, and %s seems not to be", was, now).
			Remedyf("mk-origtargz removes the files that debian/copyright excludes"))
	}
	return warnings, nil
}

func isNewer(a, b string) bool {
	return version.Compare(version.Version{Version: a}, version.Version{Version: b}) > 0
}

// oldEntry returns the changelog's newest entry for the old release. Unreleased ones may name the new release already.
func (n *session) oldEntry() changelog.Entry {
	for entry := range n.log.Headings() {
		if dsc.UpstreamVersion(entry.Version) != n.state.NewRelease || entry.Distribution != changelog.Unreleased {
			return entry
		}
	}
	return n.log.Top()
}

func (n *session) oldRelease() string { return dsc.UpstreamVersion(n.oldEntry().Version) }

func (n *session) oldStem() string { return n.oldEntry().Source + "_" + n.oldRelease() }

// withoutRepacking removes the suffix that marks a tarball from which Debian has removed files.
func withoutRepacking(number string) string {
	return regexp.MustCompile(`[+~.](dfsg|ds|repack).*`).ReplaceAllString(number, "")
}
