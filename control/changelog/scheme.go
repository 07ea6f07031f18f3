package changelog

import (
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/memo"
)

// Scheme is what decides a cell's version, apart from the counter. docs/versions.md gives the reasons.
type Scheme struct {
	Base        string // the changelog's version
	SuiteNumber string // the target's: "12", "22.04"
	Label       string // the toolkit's: "cuda11.8", "rocm5.7" or ""
	Ubuntu      bool   // the target is one of Ubuntu's suites
	Unstable    bool   // the target is sid, which has no backports
	Official    bool   // the package is meant for the vendor's own archive
	Held        bool   // the target already holds this source at Base
	SameSuite   bool   // the target is the changelog's suite
}

// Counted reports whether the version has a suffix, and so a counter.
func (s Scheme) Counted() bool {
	if s.Official {
		return !s.Unstable && !s.isOfficialBackport()
	}
	return s.Held || !s.SameSuite
}

// isOfficialBackport reports whether the maintainer has already written the backport's version into the changelog.
func (s Scheme) isOfficialBackport() bool {
	stem := strings.TrimRight(s.Base, "0123456789")
	return stem != s.Base && strings.HasSuffix(stem, "~"+s.suitePart())
}

// backportVersion captures the version that was backported, and the suite's number.
var backportVersion = memo.Regexp(`^(.+)[~+]bpo([\d.]+)[+.]\d+(\+[a-z]+[\d.]+)?$`)

// Stem returns Base without the suffix of a backport to an earlier suite. A second suffix on top of that one
// would sort below it, so an upgrade to the target would leave the old package installed.
func (s Scheme) Stem() string {
	parts := backportVersion().FindStringSubmatch(s.Base)
	if parts == nil || !s.Counted() || relation.CompareVersions(parts[2], s.SuiteNumber) >= 0 {
		return s.Base
	}
	return parts[1]
}

// Version returns the version with the given counter, which begins at 1.
// The error is a finding: on Ubuntu no suffix fits between a version that the archive holds and its security updates.
func (s Scheme) Version(counter int) (string, error) {
	if !s.Counted() {
		return s.Base, nil
	}
	number := s.prefix() + strconv.Itoa(counter)
	switch {
	case s.Official:
		return number, nil
	case s.Held && s.Ubuntu:
		return "", finding.Errorf("version-held",
			"the target already holds version %s, and any suffix would hide Ubuntu's security updates", s.Base).
			At("debian/changelog", 1).Remedyf("add a changelog entry with a new version: dch --increment")
	case s.Label != "":
		return number + "+" + s.Label, nil
	}
	return number, nil
}

// Draft returns the version of a draft. It is below every other, so that any real build replaces an installed draft.
func (s Scheme) Draft() string { return strings.TrimSuffix(s.Base+"~~draft+"+s.Label, "+") }

// Counter returns the counter in a version that has this scheme's base, form and suite number, whatever its label.
func (s Scheme) Counter(version string) (counter int, ok bool) {
	rest, ok := strings.CutPrefix(version, s.prefix())
	counter, err := strconv.Atoi(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))])
	if !ok || err != nil {
		return 0, false
	}
	return counter, true
}

func (s Scheme) prefix() string {
	if s.Held && !s.Official {
		return s.Base + "+" + s.suitePart()
	}
	return s.Base + "~" + s.suitePart()
}

func (s Scheme) suitePart() string {
	if s.Ubuntu {
		return "bpo" + s.SuiteNumber + "."
	}
	return "bpo" + s.SuiteNumber + "+"
}
