package source

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// overrideOwnTags tells lintian that gpudeb's own fields are meant, and so is any changelog entry that it added.
func overrideOwnTags(files control.Files, stanzas *deb822.File, added *changelog.Entry) {
	source, tags := stanzas.Paragraphs[0], []string{"unknown-field " + dsc.InputField}
	if added != nil {
		tags = append(tags, uploadTags(source, *added)...)
	}
	addOverrides(files, tags, "debian/source/lintian-overrides", "debian/source.lintian-overrides")

	tags = nil
	for _, field := range []string{"X-Gpu-Toolkit", "X-Gpu-Targets"} {
		if source.Get("XB-"+field) != "" {
			tags = append(tags, "unknown-field "+field)
		}
	}
	for name, file := range files { // dh_lintian would replace the overrides that a package installs by itself
		if (name == "debian/rules" || strings.HasSuffix(name, "install")) && file != nil &&
			bytes.Contains(file.Data, []byte("lintian")) {
			return
		}
	}
	for i, binary := range stanzas.Paragraphs[1:] {
		names := []string{"debian/" + binary.Get("Package") + ".lintian-overrides"}
		if i == 0 {
			names = append(names, "debian/lintian-overrides")
		}
		addOverrides(files, tags, names...)
	}
}

// uploadTags are those with which lintian's Nmu check would take a rebuild for a faulty upload. It reads a dot in the
// revision, such as that of +cuda12.4, as the mark of an NMU.
func uploadTags(source *deb822.Paragraph, entry changelog.Entry) []string {
	dots := 0
	if at := strings.LastIndexByte(entry.Version, '-'); at >= 0 {
		dots = strings.Count(entry.Version[at:], ".")
	}
	if strings.Contains(source.Get("Maintainer")+source.Get("Uploaders"), entry.Maintainer) {
		if dots == 1 || dots == 2 {
			return []string{"maintainer-upload-has-incorrect-version-number *"}
		}
		return nil
	}
	if isBackport, _ := regexp.MatchString(`~bpo\d+\+\d+$`, entry.Version); isBackport || dots == 1 {
		return []string{"no-nmu-in-changelog *"}
	}
	return []string{"no-nmu-in-changelog *", "source-nmu-has-incorrect-version-number *"}
}

// addOverrides adds to the first of the files that exists, or else makes the first. It leaves a script or link alone.
func addOverrides(files control.Files, tags []string, names ...string) {
	name, text := names[0], ""
	if at := slices.IndexFunc(names, func(name string) bool { return files[name] != nil }); at >= 0 {
		name, text = names[at], string(files[names[at]].Data)
		if mode := files[name].Mode; !mode.IsRegular() || mode&0o111 != 0 {
			return
		}
	}
	tags = lists.Without(tags, func(tag string) bool { return strings.Contains(text, strings.TrimSuffix(tag, " *")) })
	if len(tags) > 0 {
		text = strings.TrimLeft(text+"\n", "\n") + "# gpudeb generated this package.\n" + strings.Join(tags, "\n") + "\n"
		files.Put(name, []byte(text))
	}
}
