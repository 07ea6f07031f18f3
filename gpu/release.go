package gpu

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Release is a toolkit's or a compiler's release, by upstream's first two numbers. The zero Release means none.
type Release struct{ Major, Minor int }

// ParseRelease reads the numbers at the start of an upstream version: "12", "12.4" or "12.4.131~12.4.1".
func ParseRelease(version string) (Release, error) {
	major, rest := leadingNumber(version)
	minor := 0
	if digits, dotted := strings.CutPrefix(rest, "."); dotted {
		minor, _ = leadingNumber(digits)
	}
	if major <= 0 || minor < 0 || rest != "" && !strings.ContainsAny(rest[:1], ".~+-") {
		return Release{}, fmt.Errorf("%q is not a release number such as 12.4", version)
	}
	return Release{major, minor}, nil
}

// leadingNumber splits text after its leading digits. Without any, the number is -1.
func leadingNumber(text string) (int, string) {
	rest := strings.TrimLeft(text, "0123456789")
	number, err := strconv.ParseInt(text[:len(text)-len(rest)], 10, 16)
	if err != nil {
		return -1, text
	}
	return int(number), rest
}

// IsZero reports whether r is no release.
func (r Release) IsZero() bool { return r == Release{} }

// Compare orders releases from old to new.
func (r Release) Compare(other Release) int {
	return cmp.Or(cmp.Compare(r.Major, other.Major), cmp.Compare(r.Minor, other.Minor))
}

// Before reports whether r is older than other.
func (r Release) Before(other Release) bool { return r.Compare(other) < 0 }

// String gives "12.4", or "" for the zero Release.
func (r Release) String() string {
	if r.IsZero() {
		return ""
	}
	return fmt.Sprintf("%d.%d", r.Major, r.Minor)
}

// MarshalText writes the release as String does.
func (r Release) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (r *Release) UnmarshalText(text []byte) (err error) {
	*r = Release{}
	if len(text) > 0 {
		*r, err = ParseRelease(string(text))
	}
	return err
}
