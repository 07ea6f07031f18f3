package relation

import (
	"strings"

	"pault.ag/go/debian/version"
)

// Allows reports whether a package of the given version meets r's version condition.
func (r Relation) Allows(version string) bool {
	if r.Op == "" {
		return true
	}
	switch order := CompareVersions(version, r.Version); {
	case order < 0:
		return r.Op == "<<" || r.Op == "<="
	case order > 0:
		return r.Op == ">>" || r.Op == ">="
	}
	return strings.HasSuffix(r.Op, "=")
}

// CompareVersions orders two versions as dpkg does: the result is negative, zero or positive.
// Like apt, it also orders versions that Policy forbids, which other people's repositories hold.
func CompareVersions(a, b string) int {
	var first, second version.Version
	_ = first.UnmarshalControl(a) // it splits a version before it looks for forbidden characters
	_ = second.UnmarshalControl(b)
	return version.Compare(first, second)
}
