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
	p.keepBareFilesWithFirst(files, v)
	p.renameFiles(files, v)
	for name := range files { // a link to a file that has moved, or has been replaced, keeps what it led to
		if original := p.files.Follow(name); files[name] == p.files[name] && files.Follow(name) == nil && original != nil {
			files[name] = original
		}
	}
	p.renameInsideFiles(files, v)
	return files
}

func isNeverReplaced(name string) bool {
	return slices.Contains([]string{controlFile, rulesFile, variantsFile, "debian/changelog", "debian/source/format"}, name)
}

// applyOverrides lets debian/NAME.VARIANT replace debian/NAME, and drops the other variants' overrides.
func (p *Packaging) applyOverrides(files Files, v *Variant) {
	inSeries := strings.Fields(p.files.text("debian/patches/series"))
	for name := range p.files {
		for _, variant := range append(p.variantNames(), Base) {
			replaced, isOverride := strings.CutSuffix(name, "."+variant)
			if !isOverride || !strings.HasPrefix(name, "debian/") || strings.HasSuffix(replaced, "/") || isNeverReplaced(replaced) ||
				slices.Contains(inSeries, strings.TrimPrefix(name, "debian/patches/")) {
				continue
			}
			delete(files, name)
			if variant == v.Name {
				files[replaced] = cmp.Or(p.files.Follow(name), p.files[name])
			}
		}
	}
}

// keepBareFilesWithFirst spells out whose debian/install and the like are. debhelper gives them to the first stanza,
// which is another one where the variant leaves that out.
func (p *Packaging) keepBareFilesWithFirst(files Files, v *Variant) {
	first := p.binaries[0].name
	if v.ships[first] != "" {
		return
	}
	for _, name := range slices.Collect(maps.Keys(files)) {
		if dir, base := path.Split(name); dir == "debian/" && isDebhelperFile(base) && p.owner(base) == "" {
			move(files, name, dir+first+"."+base)
		}
	}
}

// renameFiles makes debian/OLD.install into debian/NEW.install, and so on. A file that has the new name already wins.
func (p *Packaging) renameFiles(files Files, v *Variant) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		dir, base := path.Split(name)
		if old := p.owner(base); dir == "debian/" && v.ships[old] != "" && v.ships[old] != old && belongsToDebhelper(base[len(old)+1:]) {
			move(files, name, dir+v.ships[old]+base[len(old):])
		}
	}
}

// belongsToDebhelper tells debian/PACKAGE.KIND, which a tool finds by the package's name, from a file that other files
// refer to by its own name, as debian/PACKAGE.1 in a list of manual pages. Renaming that would break the reference.
func belongsToDebhelper(kind string) bool {
	last := kind[strings.LastIndexByte(kind, '.')+1:]
	return !slices.Contains(strings.Fields("1 2 3 4 5 6 7 8 9 md rst pod txt xml sgml html adoc desktop png svg xpm sh py pl pc conf"), last)
}

func move(files Files, from, to string) {
	if files[to] == nil {
		files[to] = files[from]
	}
	delete(files, from)
}

// owner returns the package that a file in debian/ is named after, or "". Names may hold dots, so the longest wins.
func (p *Packaging) owner(base string) string {
	for dot := strings.LastIndexByte(base, '.'); dot > 0; dot = strings.LastIndexByte(base[:dot], '.') {
		if p.byName[base[:dot]] != nil {
			return base[:dot]
		}
	}
	return ""
}

// renameInsideFiles follows the renames in the files whose lines name packages for dpkg and lintian.
// Left alone, a symbols file would make every program that links the twin's library depend on the base's.
func (p *Packaging) renameInsideFiles(files Files, v *Variant) {
	if len(v.renames) == 0 && v.Source == p.Source {
		return
	}
	word := regexp.MustCompile(`[^\s,:|()\[\]]+`)
	renamed := func(text string) string {
		return word.ReplaceAllStringFunc(text, func(name string) string { return p.nameIn(v, name) })
	}
	symbolsHead := regexp.MustCompile(`(?m)^([^\s#*|(]\S*[ \t]+|[|*])(.*)$`)
	shlibsLine := regexp.MustCompile(`(?m)^((?:\S+:[ \t]+)?[^\s#]\S*[ \t]+\S+[ \t]+)(.*)$`)
	overrideOwner := regexp.MustCompile(`(?m)^()([a-z0-9][^:\n]*:)`)
	for name := range files {
		switch kinds := strings.Split(path.Base(name), "."); {
		case name == "debian/source/lintian-overrides" || name == "debian/source.lintian-overrides":
			editSecondGroup(files, name, overrideOwner, func(owner string) string {
				if rest, ours := strings.CutPrefix(owner, p.Source); ours && strings.ContainsAny(rest[:1], " :") {
					return v.Source + rest
				}
				return owner
			})
		case path.Dir(name) != "debian":
		case slices.Contains(kinds, "symbols"):
			editSecondGroup(files, name, symbolsHead, renamed)
		case slices.Contains(kinds, "shlibs"):
			editSecondGroup(files, name, shlibsLine, renamed)
		case slices.Contains(kinds, "lintian-overrides"):
			editSecondGroup(files, name, overrideOwner, renamed)
		}
	}
}

func editSecondGroup(files Files, name string, lines *regexp.Regexp, edit func(string) string) {
	text := files.text(name)
	edited := lines.ReplaceAllStringFunc(text, func(line string) string {
		groups := lines.FindStringSubmatch(line)
		return groups[1] + edit(groups[2])
	})
	if edited != text {
		files.Put(name, []byte(edited))
	}
}

// isDebhelperFile reports whether debhelper reads debian/NAME for the first package when debian/PACKAGE.NAME is absent.
func isDebhelperFile(name string) bool {
	kind, _, _ := strings.Cut(name, ".")
	return slices.Contains(strings.Fields(`install dirs docs examples manpages links info menu mime sharedmimeinfo symbols shlibs
		preinst postinst prerm postrm config templates triggers maintscript conffiles alternatives lintian-overrides
		bash-completion doc-base service socket timer target path mount tmpfile tmpfiles sysusers init default cron
		logrotate logcheck udev modprobe pam bug-script bug-control bug-presubj gsettings-override dkms pyinstall pyremove`), kind)
}
