package dsc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"pault.ag/go/debian/version"
)

// Orig is the name of an upstream tarball, of a component of it, or of a signature of either.
type Orig struct {
	Stem        string // SOURCE_UPSTREAMVERSION
	Component   string // the directory that it is unpacked as, or "" for the main tarball
	Compression string // such as "xz"
	Signature   bool
}

// ParseOrig reads a file name such as foo_1.0.orig-doc.tar.xz.asc, and reports whether it is an orig's.
func ParseOrig(name string) (Orig, bool) {
	at := strings.LastIndex(name, ".orig")
	if at < 0 {
		return Orig{}, false
	}
	suffix, signature := strings.CutSuffix(name[at+len(".orig"):], ".asc")
	middle, compression, _ := strings.Cut(suffix, ".tar.")
	component, hasDash := strings.CutPrefix(middle, "-")
	if hasDash != (component != "") || strings.ContainsAny(component, "./") ||
		!slices.Contains([]string{"gz", "bz2", "xz", "lzma", "zst"}, compression) {
		return Orig{}, false
	}
	return Orig{Stem: name[:at], Component: component, Compression: compression, Signature: signature}, true
}

// Suffix is what follows the stem in the name.
func (o Orig) Suffix() string {
	suffix := strings.TrimSuffix(".orig-"+o.Component, "-") + ".tar." + o.Compression
	if o.Signature {
		suffix += ".asc"
	}
	return suffix
}

// IsOrig reports whether ParseOrig accepts the name.
func IsOrig(name string) bool {
	_, ok := ParseOrig(name)
	return ok
}

// FindOrigs returns the paths of the orig tarballs in dir that accept takes, by component. That of the main one is "".
// Two tarballs of one component are a finding, which comes with the last of them.
func FindOrigs(dir string, accept func(Orig) bool) (map[string]string, error) {
	paths := map[string]string{}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		o, ok := ParseOrig(entry.Name())
		if !ok || o.Signature || !accept(o) {
			continue
		}
		if other := paths[o.Component]; other != "" {
			err = finding.Errorf("orig-ambiguous", "both %s and %s are there", filepath.Base(other), entry.Name()).
				At(dir, 0).Remedyf("remove one, or name one with --orig")
		}
		paths[o.Component] = filepath.Join(dir, entry.Name())
	}
	return paths, err
}

// UpstreamVersion returns a version without its epoch and its Debian revision, or all of one that is not valid.
func UpstreamVersion(full string) string {
	parsed, err := version.Parse(full)
	if err != nil {
		return full
	}
	return parsed.Version
}

// Epoch returns a version's epoch with its colon, or "" if it has none.
func Epoch(full string) string { return full[:strings.IndexByte(full, ':')+1] }

// Stem begins the name of each file that belongs to one version of a package, such as its .dsc.
func Stem(source, full string) string {
	if parsed, err := version.Parse(full); err == nil {
		full = parsed.StringWithoutEpoch()
	}
	return source + "_" + full
}

// TreeName is the name that dpkg-source and sbuild give the unpacked source. It can end up in the binaries.
func TreeName(source, full string) string { return source + "-" + UpstreamVersion(full) }
