package control

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// variantFiles returns debian/ as a variant sees it: overrides in place, and files named after its own packages.
func (p *Packaging) variantFiles(v *Variant) Files {
	files := maps.Clone(p.files)
	if files[variantsFile] == nil {
		return files
	}
	delete(files, variantsFile)
	p.applyOverrides(files, v)
	names := p.renamingIn(v)
	if first := p.binaries[0].name; v.ships[first] == "" {
		names.keepBareFilesWith(first, files)
	}
	names.moveFiles(files, v.ships)
	files.keepLinkedContent(p.files)
	if len(v.renames) > 0 || v.Source != p.Source {
		names.editFiles(files)
	}
	renameSourceInOverrides(files, p.Source, v.Source)
	return files
}

func isNeverReplaced(name string) bool {
	fixed := []string{controlFile, rulesFile, variantsFile, "debian/changelog", "debian/source/format"}
	return slices.Contains(fixed, name)
}

// applyOverrides lets debian/NAME.VARIANT replace debian/NAME, and drops the other variants' overrides.
func (p *Packaging) applyOverrides(files Files, v *Variant) {
	inSeries := strings.Fields(p.files.text("debian/patches/series"))
	for name := range p.files {
		for _, variant := range append(p.variantNames(), Base) {
			replaced, isOverride := strings.CutSuffix(name, "."+variant)
			if !isOverride || !strings.HasPrefix(name, "debian/") || strings.HasSuffix(replaced, "/") ||
				isNeverReplaced(replaced) || slices.Contains(inSeries, strings.TrimPrefix(name, "debian/patches/")) {
				continue
			}
			delete(files, name)
			if variant == v.Name {
				files[replaced] = cmp.Or(p.files.Follow(name), p.files[name])
			}
		}
	}
}

// keepBareFilesWith spells out whose debian/install and the like are. debhelper gives them to the first stanza,
// which is another one where the variant leaves that out.
func (r renaming) keepBareFilesWith(first string, files Files) {
	for _, name := range slices.Collect(maps.Keys(files)) {
		if dir, base := path.Split(name); dir == "debian/" && isDebhelperFile(base) && r.owner(base) == "" {
			move(files, name, dir+first+"."+base)
		}
	}
}

// renamingIn gives each stanza its name from a variant's point of view.
func (p *Packaging) renamingIn(v *Variant) renaming {
	names := renaming{}
	for _, b := range p.binaries {
		names[b.name] = p.nameIn(v, b.name)
	}
	return names
}

func renameSourceInOverrides(files Files, old, name string) {
	for _, file := range []string{"debian/source/lintian-overrides", "debian/source.lintian-overrides"} {
		editSecondGroup(files, file, `^()(`+regexp.QuoteMeta(old)+`[ :])`, func(owner string) string {
			return name + owner[len(old):]
		})
	}
}

// isDebhelperFile reports whether debhelper reads debian/NAME for a first package that has no debian/PACKAGE.NAME.
func isDebhelperFile(name string) bool {
	kind, _, _ := strings.Cut(name, ".")
	return slices.Contains(strings.Fields(`install dirs docs examples manpages links info menu mime sharedmimeinfo
		symbols shlibs preinst postinst prerm postrm config templates triggers maintscript conffiles alternatives
		lintian-overrides bash-completion doc-base service socket timer target path mount tmpfile tmpfiles sysusers init
		default cron logrotate logcheck udev modprobe pam bug-script bug-control bug-presubj gsettings-override dkms
		pyinstall pyremove`), kind)
}
