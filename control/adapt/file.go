package adapt

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
)

// The fields of a stanza in a [File].
const (
	FieldPackage  = "Package"
	FieldRelax    = "Relax"
	FieldDrop     = "Drop"
	FieldReplace  = "Replace"
	FieldRequire  = "Require"
	FieldProfiles = "Profiles"
	FieldTargets  = "Targets"
	FieldPatches  = "Patches"
)

// File lists packages to backport, each in a stanza with the user's guesses for it. It is never changed.
// The zero File and the nil one are empty.
type File struct {
	path    string
	text    []byte
	stanzas []*Guesses
}

// ReadFile reads a file and the patches that it names. The error holds a finding for each mistake in them.
func ReadFile(name string) (*File, error) {
	text, err := files.Read(files.Disk, name, limits.Text)
	if err != nil {
		return nil, err
	}
	return ParseFile(name, text)
}

// ParseFile is ReadFile for a file's text. Paths in it are relative to name.
func ParseFile(name string, text []byte) (*File, error) {
	if err := plaintext.Check(name, text, limits.Text); err != nil {
		return nil, err
	}
	parsed, err := deb822.Parse(name, []byte(plaintext.Clean(string(text))))
	if err != nil {
		return nil, err
	}
	r := reader{File: &File{path: name, text: text}, lines: map[string]int{}}
	for _, stanza := range parsed.Paragraphs {
		r.stanzas = append(r.stanzas, r.read(stanza))
	}
	if r.problems != nil {
		return nil, r.problems
	}
	return r.File, nil
}

// Packages lists the stanzas' packages, as commands take them.
func (f *File) Packages() []string {
	return lists.Map(f.orEmpty().stanzas, func(g *Guesses) string { return g.Package })
}

func (f *File) orEmpty() *File { return cmp.Or(f, &File{}) }

// For returns the guesses for a source package, or nil. tree is where it was loaded from, if that was a tree.
func (f *File) For(source, tree string) *Guesses {
	var byName *Guesses
	for _, g := range f.orEmpty().stanzas {
		if resolved, _ := filepath.EvalSymlinks(g.Package); tree != "" && filepath.IsAbs(g.Package) && resolved == tree {
			return g
		}
		if identity(g.Package) == source {
			byName = g
		}
	}
	return byName
}

// identity is the source's name where a stanza's package shows it, and otherwise the path of the tree.
func identity(pkg string) string {
	if !filepath.IsAbs(pkg) {
		name, _, _ := strings.Cut(pkg, "/")
		name, _, _ = strings.Cut(name, "=")
		return name
	}
	if name, _, found := strings.Cut(filepath.Base(pkg), "_"); found && filepath.Ext(pkg) == ".dsc" {
		return name
	}
	return pkg
}

// resolve makes a package that is a path, relative to dir, an absolute one.
func resolve(dir, pkg string) string {
	name := pkg
	if !filepath.IsAbs(pkg) {
		name = filepath.Join(dir, pkg)
	}
	isPath := plaintext.HasAnyPrefix(pkg, ".", "/") || filepath.Ext(pkg) == ".dsc" ||
		files.Exists(filepath.Join(name, "debian/changelog"))
	if !isPath {
		return pkg
	}
	name, _ = filepath.Abs(name)
	return name
}

// With returns the file with one more guess for a package, which gets a stanza if it has none. Targets replace the
// earlier ones. A path in pkg is relative to the current directory. The error says what is wrong with the guess.
func (f *File) With(pkg, field, value string) (*File, error) {
	f, pkg = f.orEmpty(), resolve(".", pkg)
	text := string(f.text)
	at := f.indexOf(identity(pkg))
	if at < 0 && filepath.IsAbs(pkg) { // a stanza of the tree's own would hide one that goes by the source's name
		at = f.indexOf(sourceOf(pkg))
	}
	if at < 0 {
		newline := plaintext.Newline(text)
		at = len(f.stanzas)
		if text != "" {
			text = plaintext.Terminated(text, newline) + newline
		}
		text += FieldPackage + ": " + plaintext.OneLine(f.spell(pkg)) + newline
	}
	parsed, err := deb822.Parse(f.path, []byte(text))
	if err != nil {
		return nil, err
	}
	stanza, value := parsed.Paragraphs[at], plaintext.OneLine(value)
	if field == FieldTargets || field == FieldPatches {
		stanza.Set(field, value)
	} else {
		stanza.AddItems(field, value)
	}
	return ParseFile(f.path, parsed.Bytes())
}

func (f *File) indexOf(id string) int {
	return slices.IndexFunc(f.stanzas, func(g *Guesses) bool { return identity(g.Package) == id })
}

// sourceOf returns the name in a tree's changelog, or "" if that cannot be read.
func sourceOf(tree string) string {
	name := filepath.Join(tree, "debian/changelog")
	text, _ := files.Read(files.Disk, name, limits.Text)
	log, err := changelog.Parse(name, text)
	if err != nil {
		return ""
	}
	return log.Top().Source
}

// spell writes a path relative to the file, so that both can be moved together.
func (f *File) spell(pkg string) string {
	dir, _ := filepath.Abs(filepath.Dir(f.path))
	if relative, err := filepath.Rel(dir, pkg); err == nil && filepath.IsAbs(pkg) && f.path != "" {
		return "./" + relative
	}
	return pkg
}

// Bytes returns the file's text, with its comments and layout.
func (f *File) Bytes() []byte { return f.orEmpty().text }

// reader collects every mistake in a file, so that one run shows them all.
type reader struct {
	*File
	lines    map[string]int // of each package so far, by its identity
	problems finding.List
}

func (r *reader) report(line int, findings ...finding.Finding) {
	const enough = 50
	for _, f := range findings {
		if f.File == "" {
			f = f.At(r.path, line)
		}
		if len(r.problems) < enough {
			r.problems = append(r.problems, f)
		}
	}
}

func (r *reader) read(stanza *deb822.Paragraph) *Guesses {
	known := []string{
		FieldPackage, FieldRelax, FieldDrop, FieldReplace, FieldRequire, FieldProfiles, FieldTargets, FieldPatches,
	}
	unknown := control.UnknownFields(r.path, stanza, known)
	r.report(0, unknown...)
	g := &Guesses{file: r.path, stanza: stanza}
	if written := stanza.Get(FieldPackage); written != "" {
		g.Package = resolve(filepath.Dir(r.path), written)
		r.checkPackage(g.Package, stanza.Field(FieldPackage).Line)
	} else if unknown == nil {
		r.report(stanza.Line(), finding.Errorf("invalid-name", "the stanza has no Package field to say what it is for").
			Remedyf("add one, or remove the blank line above"))
	}
	g.relax, g.drop = r.names(stanza.Field(FieldRelax)), r.names(stanza.Field(FieldDrop))
	for _, item := range stanza.Field(FieldReplace).Items() {
		from, to, _ := strings.Cut(item.Text, " ")
		if !plaintext.IsPackageName(from) || !plaintext.IsPackageName(to) {
			r.report(item.Line, finding.Errorf("replace-syntax", "expected two package names, found %.80q", item.Text).
				Remedyf("write: Replace: OLD NEW, OLD NEW"))
		}
		g.replace = append(g.replace, item)
	}
	for _, item := range stanza.Field(FieldRequire).Items() {
		list, err := relation.Parse(item.Text)
		if err != nil || strings.Contains(item.Text, "$") {
			r.report(item.Line, finding.Errorf("require-syntax", "%.80q is not a build dependency", item.Text).
				Remedyf("write: Require: NAME (>= VERSION), NAME"))
		}
		g.require = append(g.require, list...)
	}
	for _, word := range stanza.Field(FieldProfiles).Words() {
		if !plaintext.IsName(word.Text) {
			r.report(word.Line, finding.Errorf("invalid-name", "%.80q is not the name of a build profile", word.Text).
				Remedyf("write names such as: Profiles: nocheck nodoc"))
		}
		g.Profiles = append(g.Profiles, word.Text)
	}
	for _, word := range stanza.Field(FieldTargets).Words() {
		r.report(word.Line, gpu.CheckTargetName(word.Text)...)
		g.Targets = append(g.Targets, word.Text)
	}
	if field := stanza.Field(FieldPatches); field.Value() != "" {
		g.patches = r.readSeries(field)
	}
	return g
}

func (r *reader) checkPackage(pkg string, line int) {
	name := identity(pkg)
	switch first := r.lines[name]; {
	case !filepath.IsAbs(pkg) && (!plaintext.IsPackageName(name) || strings.ContainsAny(pkg, " ,\n")):
		r.report(line, finding.Errorf("invalid-name", "%.80q is not one package", pkg).
			Remedyf("write NAME, NAME/SUITE, or the path of a source tree or a .dsc, and give each package a stanza"))
	case first > 0:
		r.report(line, finding.Errorf("duplicate-package", "%s already has a stanza, on line %d", name, first))
	default:
		r.lines[name] = line
	}
}

func (r *reader) names(field *deb822.Field) []deb822.Item {
	words := field.Words()
	for _, word := range words {
		if !plaintext.IsPackageName(word.Text) {
			r.report(word.Line, finding.Errorf("invalid-name", "%.80q is not a package name", word.Text).
				Remedyf("write only names, in lower case and without versions"))
			break
		}
	}
	return words
}

// readSeries reads the patches that a series lists, which lie beside it.
func (r *reader) readSeries(field *deb822.Field) (list []*patches.Patch) {
	name := field.Value()
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(r.path), name)
	}
	text, err := files.Read(files.Disk, name, limits.Text)
	var series *quilt.Series
	if err == nil {
		series, err = quilt.ParseSeries(name, text)
	}
	if err != nil {
		r.reportUnreadable(err, r.path, field.Line)
		return nil
	}
	for _, entry := range series.Entries {
		patch, err := readPatch(filepath.Dir(name), entry)
		if err != nil {
			r.reportUnreadable(err, name, entry.Line)
			continue
		}
		list = append(list, patch)
	}
	return list
}

func readPatch(dir string, entry quilt.Entry) (*patches.Patch, error) {
	if !filepath.IsLocal(entry.Name) || entry.Strip != 1 || entry.Reverse {
		return nil, errors.New("expected a patch for -p1, in or below the series' directory")
	}
	name := filepath.Join(dir, entry.Name)
	text, err := files.Read(files.Disk, name, limits.File)
	if err != nil {
		return nil, err
	}
	patch, err := patches.Parse(name, text)
	if err == nil && len(patch.Files) == 0 {
		err = errors.New(entry.Name + " holds no diff")
	}
	return patch, err
}

func (r *reader) reportUnreadable(err error, file string, line int) {
	problems, failure := finding.Split(err)
	if failure != nil {
		problems = finding.List{finding.Errorf("unreadable-patches", "%v", failure).At(file, line)}
	}
	r.report(line, problems...)
}
