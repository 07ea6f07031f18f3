package rebase

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"pault.ag/go/debian/version"
)

// upstreamPart returns a Debian version without its epoch and revision.
func upstreamPart(number string) string {
	if _, rest, hasEpoch := strings.Cut(number, ":"); hasEpoch {
		number = rest
	}
	if dash := strings.LastIndex(number, "-"); dash >= 0 {
		return number[:dash]
	}
	return number
}

// versionInName reads the version from the name of a tarball or directory, or returns "".
// A pre-release gets the tilde that sorts it before the release.
func versionInName(path, source string) string {
	name := filepath.Base(filepath.Clean(path))
	if stem, _, isOrig := strings.Cut(name, ".orig.tar"); isOrig && strings.Contains(stem, "_") {
		return stem[strings.LastIndex(stem, "_")+1:]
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
func (st *state) checkVersion() (warnings finding.List, err error) {
	if st.NewRelease == "" {
		return nil, fmt.Errorf("the name %s does not say which version it is\n  give it with --upstream-version", filepath.Base(st.Upstream))
	}
	if _, err := version.Parse(st.NewRelease + "-1"); err != nil || strings.Contains(st.NewRelease, ":") {
		return nil, fmt.Errorf("%q cannot be an upstream version in Debian\n  give one with --upstream-version", st.NewRelease)
	}
	if version.Compare(version.Version{Version: st.NewRelease}, version.Version{Version: st.OldRelease}) <= 0 {
		warnings = append(warnings, finding.Warnf("not-newer", "%s is not newer than the changelog's %s", st.NewRelease, st.OldRelease))
	}
	if withoutRepacking(st.OldRelease) != st.OldRelease && withoutRepacking(st.NewRelease) == st.NewRelease {
		warnings = append(warnings, finding.Warnf("not-repacked", "%s was repacked, and %s seems not to be", st.OldRelease, st.NewRelease).
			Remedyf("mk-origtargz removes the files that debian/copyright excludes"))
	}
	return warnings, nil
}

// withoutRepacking removes the suffix that marks a tarball from which Debian has removed files.
func withoutRepacking(number string) string {
	return regexp.MustCompile(`[+~.](dfsg|ds|repack).*`).ReplaceAllString(number, "")
}
