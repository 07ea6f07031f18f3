package adapt

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// older and newer are made after the entries of bookworm and trixie.
var (
	older = []string{
		"dpkg-dev 1.21.22", "debhelper 13.11.4\nProvides: debhelper-compat (= 13), dh-sequence-single-binary",
		"libbar2v5 2.0-1", "libssl3 3.0-1", "daemon 252-1", "rules 252-1", "tool 1.0-1", "helper 0.6~bpo12+1",
		"libgirepository-dev 1.74-1", "libgtk-dev 3.0-1", "python3-old 1.0-1", "homes 252-1", "zones 2025b-0+deb12u1",
	}
	newer = []string{
		"dpkg-dev 1.22.21", "debhelper 13.24\nProvides: debhelper-compat (= 13), dh-sequence-novel",
		"libssl3t64 3.5-1\nBreaks: libssl3 (<< 3.5-1)", "tool 2.0-3", "daemon 257-1\nSource: daemon", "rules 257-1\nSource: daemon",
		"daemon-dev 257-1\nSource: daemon\nReplaces: daemon (<< 253-2~), rules (<< 253-2~), homes (<< 254), tool (<< 2)",
		"homes 257-1\nSource: daemon", "zones 2025b-4", "zones-legacy 2025b-4\nSource: zones\nReplaces: zones (<< 2023c-8)",
		"libgirepository-dev 1.84-1", "libgtk-dev 3.1-1\nProvides: gir1.2-gtk-3.0-dev",
		"gir1.2-glib-2.0-dev 2.84-1\nProvides: gir1.2-gio-2.0-dev\nReplaces: libgirepository-dev (<< 1.78)",
		"python3-new 2.0-1\nReplaces: python3-old (<< 2)",
	}
)

func index(t testing.TB, packages []string) *archive.Index {
	var text strings.Builder
	for _, entry := range packages {
		name, rest, _ := strings.Cut(entry, " ")
		fmt.Fprintf(&text, "Package: %s\nArchitecture: amd64\nVersion: %s\n\n", name, rest)
	}
	x, err := archive.NewIndex("amd64", text.String())
	treetest.Must(t, err)
	return x
}

// start adapts version 1.2-3 of a packaging. Its files are named from debian/.
func start(t testing.TB, target []string, texts treetest.Files) *Packaging {
	files := control.Files{}
	for name, text := range texts {
		files.Put("debian/"+name, []byte(text))
	}
	origin := index(t, newer)
	return Start(files, "1.2-3", Suites{Name: "old", Target: index(t, target), Origin: func() *archive.Index { return origin }})
}

func (p *Packaging) texts() treetest.Files {
	texts := treetest.Files{}
	for name, blob := range p.Files {
		texts[strings.TrimPrefix(name, "debian/")] = string(blob.Data)
	}
	return texts
}

func (p *Packaging) kinds() string {
	var kinds []string
	for _, adaptation := range p.Adaptations {
		kinds = append(kinds, string(adaptation.Kind))
	}
	return strings.Join(slices.Compact(kinds), " ")
}

const binary = "\nPackage: foo\nArchitecture: any\n"

func TestBuildDependenciesAreAdaptedOnlyWhereThatIsCertain(t *testing.T) {
	for _, c := range []struct{ written, want, kinds string }{
		{"dpkg-dev (>= 1.22.5), tool", "tool", "t64"},
		{"dpkg-dev (>= 1.22.11)", "", ""},
		{"libssl3t64 (>= 3) <!nocheck>", "libssl3 (>= 3) <!nocheck>", "t64"},
		{"libint64, blast64", "", ""},
		{"tool, dh-sequence-movetousr", "tool", "usr-move"},
		{"rules [linux-any], daemon-dev [linux-any]", "rules [linux-any], daemon [linux-any]", "split"},
		{"zones-legacy", "zones", "split"},
		{"daemon-dev (>= 256)", "", ""},
		{"daemon-dev | daemon", "", ""},
		{"gir1.2-glib-2.0-dev, gir1.2-gio-2.0-dev, gir1.2-gtk-3.0-dev", "libgirepository-dev, libgtk-dev", "split"},
		{"python3-new, dh-sequence-novel", "", ""},
		{"helper (>= 0.6), tool:native (>= 2.0-3)", "helper (>= 0.6~), tool:native (>= 2.0-3~)", "bound"},
		{"helper (>= 0.7), tool (>= 2.0), tool (>= 1.0-1)", "", ""},
	} {
		p := start(t, older, treetest.Files{"control": "Source: foo\nBuild-Depends: " + c.written + "\n" + binary})
		treetest.Must(t, p.Certain())
		if c.want == "" {
			c.want = c.written
		}
		if got := p.texts()["control"]; got != "Source: foo\nBuild-Depends: "+c.want+"\n"+binary || p.kinds() != c.kinds {
			t.Errorf("%s became, by %q:\n%s", c.written, p.kinds(), got)
		}
	}
}

var library = treetest.Files{
	"control": `Source: foo
Build-Depends: dpkg-dev (>= 1.22.5), debhelper-compat (= 13)

Package: libfoo1t64
Provides: ${t64:Provides}
Architecture: any
Breaks: libfoo1 (<< ${source:Version}), libfoo0, libfoo-dev (<< 1.2-3)
Replaces: libfoo1

Package: libbar2t64
Architecture: any
Breaks: libbar2v5 (<< ${source:Version})

Package: libnew3t64
Architecture: any

Package: libfoo-dev
Architecture: any
Depends: libfoo1t64 (= ${binary:Version}), libbar2t64 (>= 1.2-3), libnew3t64 (>= 1.2-2)
`,
	"rules":                        "#!/usr/bin/make -f\nlib = libfoo$(SO)t64\n%:\n\tdh $@ --with python3,movetousr\n\tdh_makeshlibs -plibbar2t64\n",
	"libfoo1t64.symbols":           "libfoo.so.1 libfoo1t64 #MINVER#\n",
	"libfoo1t64.lintian-overrides": "libfoo1t64: package-name-doesnt-match-sonames libfoo1\n",
	"tests/control":                "Tests: t\nDepends: libfoo1t64, libssl3t64\n",
}

func TestALibraryGetsItsOldName(t *testing.T) {
	p := start(t, older, library)
	treetest.Must(t, p.Certain())
	treetest.Equal(t, p.texts(), treetest.Files{
		"control": `Source: foo
Build-Depends: debhelper-compat (= 13)

Package: libfoo1
Architecture: any
Breaks: libfoo0, libfoo-dev (<< 1.2-3~)

Package: libbar2v5
Architecture: any

Package: libnew3t64
Architecture: any

Package: libfoo-dev
Architecture: any
Depends: libfoo1 (= ${binary:Version}), libbar2v5 (>= 1.2-3~), libnew3t64 (>= 1.2-2)
`,
		"rules":           "#!/usr/bin/make -f\nlib = libfoo$(SO)\n%:\n\tdh $@ --with python3\n\tdh_makeshlibs -plibbar2v5\n",
		"libfoo1.symbols": "libfoo.so.1 libfoo1 #MINVER#\n",
		"tests/control":   "Tests: t\nDepends: libfoo1, libssl3\n",
	})

	again := start(t, older, p.texts())
	treetest.Must(t, again.Certain())
	if again.Adaptations != nil {
		t.Errorf("adapted twice: %v", again.Adaptations)
	}
}

func TestShlibmoveLosesItsOption(t *testing.T) {
	p := start(t, older, treetest.Files{
		"control": "Source: foo\nBuild-Depends: d-shlibs (>= 0.106~)\n" + binary,
		"rules":   "a:\n\td-shlibmove --commit \\\n\t\t--t64 \\\n\t\ta.so\n\td-shlibmove --t64 b.so\n\tother --t64\n",
	})
	treetest.Must(t, p.Certain())
	treetest.Equal(t, p.texts(), treetest.Files{
		"control": "Source: foo\nBuild-Depends: d-shlibs\n" + binary,
		"rules":   "a:\n\td-shlibmove --commit  \\\n\t\ta.so\n\td-shlibmove b.so\n\tother --t64\n",
	})
}

func TestASuiteAfterTheTransitionsKeepsTheirNames(t *testing.T) {
	p := start(t, newer, library)
	treetest.Must(t, p.Certain())
	if p.kinds() != "bound" || p.texts()["rules"] != library["rules"] {
		t.Errorf("got %v", p.Adaptations)
	}
}

func TestNewerLevelsAreSpelledOut(t *testing.T) {
	for _, level := range []string{"Build-Depends: debhelper-compat (= 14), ", "X-DH-Compat: 14\nBuild-Depends: "} {
		p := start(t, older, treetest.Files{
			"control": "Source: foo\n" + level + "dpkg-build-api (= 1), dh-sequence-python3\n" + binary,
			"rules":   "include /usr/share/dpkg/default.mk\n",
		})
		treetest.Must(t, p.Certain())
		treetest.Equal(t, p.texts(), treetest.Files{
			"control": "Source: foo\nBuild-Depends: dh-sequence-python3, debhelper-compat (= 13), dh-sequence-single-binary\n" +
				"Rules-Requires-Root: no\n" + binary +
				"Depends: ${misc:Depends}, ${shlibs:Depends}, ${python3:Depends}\nPre-Depends: ${misc:Pre-Depends}\n",
			"rules": "include /usr/share/dpkg/default.mk\ninclude /usr/share/dpkg/buildtools.mk\n",
		})
	}
}

func TestGuessesAreMadeAndThoseWithoutEffectNamed(t *testing.T) {
	const text = "Package: foo/trixie\nRelax: tool daemon\nDrop: extra,\n rulez\nReplace: clang-17 clang-19\nProfiles: nodoc\nPatches: foo/series\n"
	for how, saved := range map[string]string{
		"plainly":      text,
		"on Windows":   "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"in lowercase": strings.TrimSpace(strings.NewReplacer("Package", "package", "Relax", "RELAX").Replace(text)),
	} {
		dir := treetest.New(t, treetest.Files{
			"backports": saved, "foo/series": "both\ndone\n",
			"foo/both": "--- a/debian/rules\n+++ b/debian/rules\n@@ -1 +1 @@\n-old\n+new\n--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-1\n+2\n",
			"foo/done": "--- a/debian/rules\n+++ b/debian/rules\n@@ -1 +1 @@\n-older\n+new\n",
		})
		file, err := ReadFile(filepath.Join(dir, "backports"))
		treetest.Must(t, err)
		p := start(t, older, treetest.Files{"rules": "old\n", "patches/series": "first", "control": "Source: foo\n" +
			"Build-Depends: tool (>= 2), daemon (>= 1), extra, rules, clang-17 (>= 17) [amd64]\n" + binary + "Depends: extra | tool (>= 2)\n"})
		treetest.Must(t, p.Guess(file.For("foo", ""), true))
		treetest.Equal(t, p.texts(), treetest.Files{
			"rules": "new\n", "patches/series": "first\nbackport/both\n", "patches/backport/both": "--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-1\n+2\n",
			"control": "Source: foo\nBuild-Depends: tool, daemon, rules, clang-19 [amd64]\n" + binary + "Depends: tool\n",
		})
		var warned []string
		for _, warning := range p.Warnings {
			warned = append(warned, fmt.Sprint(warning.Line, " ", warning.Remedy))
		}
		if want := []string{"7 remove it", "4 did you mean rules?", "2 remove it"}; !slices.Equal(warned, want) ||
			p.kinds() != "patch replace drop relax profiles" {
			t.Errorf("saved %s: %v\n%v", how, p.Adaptations, p.Warnings)
		}
	}
}

func TestEveryMistakeInAFileIsPlaced(t *testing.T) {
	_, err := ParseFile(filepath.Join(t.TempDir(), "file"), []byte("Package: foo\nRelaxx: a\nDrop: bar (>= 1)\nReplace: one\nTargets: sm80\n"+
		"Profiles: <nodoc>\nPatches: absent\n\nDrop: bar\n\nPackage: foo/sid\n\nPackage: one two\n"))
	got := map[int]string{}
	for _, problem := range finding.From(err) {
		got[problem.Line] = problem.Tag
	}
	want := map[int]string{
		2: "unknown-field", 3: "invalid-name", 4: "replace-syntax", 5: "unknown-target", 6: "invalid-name", 7: "unreadable-patches",
		9: "invalid-name", 11: "duplicate-package", 13: "invalid-name",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestWithKeepsWhatTheUserWrote(t *testing.T) {
	dir := t.TempDir()
	file, err := ParseFile(dir+"/file", []byte("# mine\nPackage: foo/trixie\nDrop: one\n# why\nTargets: sm_70"))
	treetest.Must(t, err)
	for _, guess := range [][3]string{
		{"foo", FieldDrop, "two"}, {"foo/sid", FieldDrop, "two"}, {"foo", FieldTargets, "sm_80 sm_90"}, {dir + "/bar", FieldReplace, "aa bb"},
	} {
		file, err = file.With(guess[0], guess[1], guess[2])
		treetest.Must(t, err)
	}
	const want = "# mine\nPackage: foo/trixie\nDrop: one, two\n# why\nTargets: sm_80 sm_90\n\nPackage: ./bar\nReplace: aa bb\n"
	if got := string(file.Bytes()); got != want || !slices.Equal(file.Packages(), []string{"foo/trixie", dir + "/bar"}) {
		t.Errorf("got %q\n%s", file.Packages(), got)
	}
}

func TestAGuessForATreeJoinsTheStanzaThatNamesItsSource(t *testing.T) {
	tree := treetest.New(t, treetest.Files{"debian/changelog": "foo (1) sid; urgency=low\n\n  * New.\n\n" +
		" -- Test Maintainer <test@example.org>  Sat, 02 Jan 2027 00:00:00 +0000\n"})
	file, err := ParseFile("file", []byte("Package: foo\nDrop: one\n"))
	treetest.Must(t, err)
	file, err = file.With(tree, FieldRequire, "two (>= 2)")
	treetest.Must(t, err)
	if got := string(file.Bytes()); got != "Package: foo\nDrop: one\nRequire: two (>= 2)\n" {
		t.Errorf("got %q", got)
	}
}

func FuzzFileAndControl(f *testing.F) {
	f.Add("Package: foo\nRelax: tool\nReplace: aa bb\n", library["control"])
	f.Fuzz(func(t *testing.T, guesses, text string) {
		file, err := ParseFile("file", []byte(strings.ReplaceAll(strings.ToLower(guesses), "patches", "")))
		p := start(t, older, treetest.Files{"control": text})
		if _, invalid := control.Read(p.Files); err != nil || invalid != nil {
			return
		}
		treetest.Must(t, p.Guess(file.For("foo", ""), true))
		if err := p.Certain(); err != nil && finding.From(err) == nil {
			t.Fatal(err)
		}
	})
}
