package main

import (
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// nextRelease is the release that untagged commits lead to.
const nextRelease = "v0.1.0"

// programVersion returns this binary's version, which is also that of its Debian package, and the date of its source.
// Go records both when it builds from a git checkout or through go install.
func programVersion() (string, time.Time) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	date, _ := module.PseudoVersionTime(info.Main.Version)
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			date, _ = time.Parse(time.RFC3339, setting.Value)
		}
	}
	if date.IsZero() {
		date = time.Now()
	}
	return debianVersion(info.Main.Version), date.UTC()
}

// debianVersion rewrites a Go module's version so that dpkg orders it rightly: commits sort before their release.
func debianVersion(goVersion string) string {
	version, dirty := strings.CutSuffix(goVersion, "+dirty")
	switch {
	case module.IsPseudoVersion(version):
		release, _, _ := strings.Cut(version, "-")
		if semver.Compare(release, nextRelease) < 0 {
			release = nextRelease
		}
		date, _ := module.PseudoVersionTime(version)
		commit, _ := module.PseudoVersionRev(version)
		version = release + "~git" + date.Format("20060102.150405.") + commit
	case !semver.IsValid(version): // built from files that git does not know
		version = nextRelease + "~devel"
	}
	if dirty {
		version += "+modified"
	}
	return strings.ReplaceAll(version[1:], "-", "~")
}
