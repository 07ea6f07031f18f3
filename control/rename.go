package control

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Rename returns the packaging's files with some binary packages under new names, given by their old ones. It changes
// their stanzas, every relation on them, debian/variants, the files named after them, and the symbols, shlibs and
// lintian files. In debian/rules, tests, scripts and debhelper's lists it replaces each old name that stands as a
// whole word, so the old names must be ones that only a package has, such as libfoo1t64.
func (p *Packaging) Rename(newNames map[string]string) Files {
	files, names := maps.Clone(p.files), renaming{}
	for _, b := range p.binaries {
		names[b.name] = cmp.Or(newNames[b.name], b.name)
	}
	names.moveFiles(files, names)
	files.keepLinkedContent(p.files)
	names.editFiles(files)
	// A name may follow one of debhelper's options, and precede the ending of a file that has moved.
	word := regexp.MustCompile(`(\B-[pNLV])?([\w+][\w+.-]*)`)
	rename := func(text string) string {
		groups := word.FindStringSubmatch(text)
		if old := names.owner(groups[2]); names[groups[2]] == "" && old != "" && belongsToDebhelper(path.Ext(text)) {
			return groups[1] + names[old] + groups[2][len(old):]
		}
		return groups[1] + names.of(groups[2])
	}
	oldNames := slices.Collect(maps.Keys(newNames))
	for name, blob := range files {
		if !blob.Mode.IsRegular() || !steersBuild(name) {
			continue
		}
		var text []byte
		for line := range strings.Lines(string(blob.Data)) {
			if slices.ContainsFunc(oldNames, func(old string) bool { return strings.Contains(line, old) }) {
				line = word.ReplaceAllStringFunc(line, rename)
			}
			text = append(text, line...)
		}
		if !bytes.Equal(text, blob.Data) {
			files.Put(name, text)
		}
	}
	return files
}

// steersBuild tells the files in which a package's name is an instruction from those that are history or prose.
func steersBuild(name string) bool {
	kind := strings.TrimPrefix(path.Ext("."+path.Base(name)), ".")
	return path.Dir(name) == "debian/tests" || path.Dir(name) == "debian" && kind != "symbols" &&
		(isDebhelperFile(kind) || slices.Contains([]string{"control", "variants", "rules", "mk", "in", "clean"}, kind))
}

// renaming maps the name of every binary package in debian/control to the one that it gets, which may be the same.
type renaming map[string]string

func (r renaming) of(name string) string { return cmp.Or(r[name], name) }

// owner returns the package that a file in debian/ is named after, or "". Names may hold dots, so the longest wins.
func (r renaming) owner(base string) string {
	for dot := strings.LastIndexByte(base, '.'); dot > 0; dot = strings.LastIndexByte(base[:dot], '.') {
		if r[base[:dot]] != "" {
			return base[:dot]
		}
	}
	return ""
}

// moveFiles makes debian/OLD.install into debian/NEW.install, and so on, for the packages that are shipped.
// A file that has the new name already wins.
func (r renaming) moveFiles(files Files, shipped map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		dir, base := path.Split(name)
		old := r.owner(base)
		if dir == "debian/" && shipped[old] != "" && r[old] != old && belongsToDebhelper(path.Ext(base)) {
			move(files, name, dir+r[old]+base[len(old):])
		}
	}
}

// belongsToDebhelper tells debian/PACKAGE.KIND, which a tool finds by the package's name, from a file that other files
// refer to by its own name, as debian/PACKAGE.1 in a list of manual pages. Renaming that would break the reference.
func belongsToDebhelper(extension string) bool {
	const data = "1 2 3 4 5 6 7 8 9 md rst pod txt xml sgml html adoc desktop png svg xpm sh py pl pc conf"
	return !slices.Contains(strings.Fields(data), extension[1:])
}

func move(files Files, from, to string) {
	if files[to] == nil {
		files[to] = files[from]
	}
	delete(files, from)
}

// keepLinkedContent gives a link whose file has moved, or has been replaced, what it led to in the original files.
func (f Files) keepLinkedContent(original Files) {
	for name := range f {
		if content := original.Follow(name); f[name] == original[name] && f.Follow(name) == nil && content != nil {
			f[name] = content
		}
	}
}

// editFiles follows the renames in the files whose lines name packages for dpkg and lintian.
// Left alone, a symbols file would make every program that links the library depend on its old name.
func (r renaming) editFiles(files Files) {
	word := regexp.MustCompile(`[^\s,:|()\[\]]+`)
	renamed := func(text string) string { return word.ReplaceAllStringFunc(text, r.of) }
	for name := range files {
		switch kinds := strings.Split(path.Base(name), "."); {
		case path.Dir(name) != "debian" || name == "debian/source.lintian-overrides":
		case slices.Contains(kinds, "symbols"):
			editSecondGroup(files, name, `^([^\s#*|(]\S*[ \t]+|[|*])(.*)$`, renamed)
		case slices.Contains(kinds, "shlibs"):
			editSecondGroup(files, name, `^((?:\S+:[ \t]+)?[^\s#]\S*[ \t]+\S+[ \t]+)(.*)$`, renamed)
		case slices.Contains(kinds, "lintian-overrides"):
			editSecondGroup(files, name, `^()([a-z0-9][^:\n]*:)`, renamed)
		}
	}
}

func editSecondGroup(files Files, name, linePattern string, edit func(string) string) {
	text, lines := files.text(name), regexp.MustCompile("(?m)"+linePattern)
	edited := lines.ReplaceAllStringFunc(text, func(line string) string {
		groups := lines.FindStringSubmatch(line)
		return groups[1] + edit(groups[2])
	})
	if edited != text {
		files.Put(name, []byte(edited))
	}
}
