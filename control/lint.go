package control

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/patches"
)

// Lint checks debian/variants in the tree at dir against the rest of the packaging. A tree without that file is in
// order. OnlyFor checks a patch's condition.
func Lint(dir string) (finding.List, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if _, err := root.Lstat(variantsFile); err != nil {
		return nil, nil //nolint:nilerr // there is nothing to check
	}
	found, err := readForLint(root)
	if err != nil {
		return finding.Split(err)
	}
	p, err := Read(found)
	if err != nil {
		return finding.Split(err)
	}
	return p.Warnings, nil
}

// readForLint reads the files whose content Read checks, and those named after them.
func readForLint(root *os.Root) (Files, error) {
	entries, err := fs.ReadDir(root.FS(), "debian")
	found := Files{}
	for _, entry := range entries {
		name := path.Join("debian", entry.Name())
		stem, _, _ := strings.Cut(name, ".")
		switch {
		case slices.Contains([]string{controlFile, variantsFile, rulesFile, settingsFile}, name):
			data, err := files.Read(root, name, limits.Text)
			if err != nil {
				return nil, err
			}
			found.Put(name, data)
		case isNeverReplaced(stem):
			found[name] = &patches.Blob{}
		}
	}
	return found, err
}

// misspelledProfiles warns of profiles that look like a variant's but are not, and so are never on.
func (p *Packaging) misspelledProfiles() finding.List {
	var warnings finding.List
	check := func(formula relation.Formula, line int) {
		for _, term := range slices.Concat(formula...) {
			profile := strings.TrimPrefix(term, "!")
			if meant := p.profileMeant(profile); meant != "" && meant != profile {
				warnings = append(warnings, finding.Warnf("unknown-profile", "no variant turns on the profile %s", profile).
					At(controlFile, line).Remedyf("did you mean %s?", meant))
			}
		}
	}
	for _, b := range p.binaries {
		check(b.profiles, b.profilesLine)
	}
	p.eachRelation(func(_ string, item deb822.Item, list relation.List, _ error) {
		for _, r := range list.Relations() {
			check(r.Profiles, item.Line)
		}
	})
	return warnings
}

// profileMeant returns the variant's profile that a profile is or resembles, or "".
func (p *Packaging) profileMeant(profile string) string {
	if name, ours := strings.CutPrefix(profile, p.profile("")); ours {
		if nearest := suggest.Nearest(name, append(p.variantNames(), Base)); nearest != "" && "no"+nearest != name {
			return p.profile(nearest)
		}
		return ""
	}
	for _, v := range p.Variants {
		if profile == v.Name || strings.HasPrefix(profile, "pkg.") && strings.HasSuffix(profile, "."+v.Name) {
			return v.Profile
		}
	}
	return ""
}

// unusedOverrides warns of files that look as if they replaced what no variant can replace.
func (p *Packaging) unusedOverrides() finding.List {
	var warnings finding.List
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		stem, variant, _ := strings.Cut(name, ".")
		if isNeverReplaced(stem) && slices.Contains(p.variantNames(), variant) {
			warning := finding.Warnf("override-ignored", "%s is never replaced, so this file has no effect", stem).
				Remedyf("use build profiles in debian/control, and GPU_VARIANT in debian/rules")
			warnings = append(warnings, warning.At(name, 0))
		}
	}
	return warnings
}
