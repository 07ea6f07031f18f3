package relation

import (
	"strconv"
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
func CompareVersions(a, b string) int { return version.Compare(splitVersion(a), splitVersion(b)) }

func splitVersion(text string) version.Version {
	var v version.Version
	if before, after, found := strings.Cut(text, ":"); found {
		if epoch, err := strconv.ParseUint(before, 10, 31); err == nil {
			v.Epoch, text = uint(epoch), after
		}
	}
	v.Version = text
	if hyphen := strings.LastIndexByte(text, '-'); hyphen >= 0 {
		v.Version, v.Revision = text[:hyphen], text[hyphen+1:]
	}
	return v
}
