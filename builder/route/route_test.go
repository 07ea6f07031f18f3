package route

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/internal/testrepo"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// world is a mirror in which bookworm has some binary packages, and trixie some sources, all of version 2.
type world struct {
	bookworm, backports, repo string // "NAME VERSION; Field: value; ...", one package a line
	// trixie has one source a line: "NAME; Field: value; ... / BINARY; Field: value; ... / BINARY...".
	// A source that lists no binary has one of its own name.
	trixie string
}

func stanzas(lines string) (text string) {
	for line := range strings.Lines(lines) {
		heading, fields, _ := strings.Cut(strings.TrimSpace(line), "; ")
		name, version, _ := strings.Cut(heading, " ")
		text += fmt.Sprintf("Package: %s\nVersion: %s\n%s\n\n", name, version, strings.ReplaceAll(fields, "; ", "\n"))
	}
	return text
}

func (w world) find(t *testing.T, packages string, rebuilt ...string) *Route {
	t.Helper()
	dir := t.TempDir()
	controls, built := map[string]string{}, ""
	for line := range strings.Lines(w.trixie) {
		parts := strings.Split(strings.ReplaceAll(strings.TrimSpace(line), "; ", "\n"), " / ")
		name, _, _ := strings.Cut(parts[0], "\n")
		if len(parts) == 1 {
			parts = append(parts, name)
		}
		controls[name] = "Source: " + parts[0] + "\n"
		for _, binary := range parts[1:] {
			controls[name] += "\nArchitecture: any\nPackage: " + binary + "\n"
			// As built in trixie, each needs a compiler's library that bookworm lacks.
			binary = strings.NewReplacer("\nDepends:", "\nX-Depends:", "${abi:Provides}", "abi-2").Replace(binary)
			built += "Package: " + binary + "\nVersion: 2\nSource: " + name + "\nDepends: libstdc++6 (>= 14)\n\n"
		}
	}
	treetest.Must(t, errors.Join(
		testrepo.Write(dir, "bookworm", testrepo.Base, stanzas(w.bookworm)),
		testrepo.Write(dir, "bookworm-backports", stanzas(w.backports)),
		testrepo.Write(dir, "trixie", testrepo.Base, built),
		testrepo.Write(filepath.Join(dir, "repo"), "bookworm", stanzas(w.repo)),
	))
	client, err := archive.New(t.Context(), archive.Options{
		CacheDir: filepath.Join(dir, "cache"), Arch: "amd64", Mirror: testrepo.Mirror(dir), Repo: filepath.Join(dir, "repo"),
	})
	treetest.Must(t, err)
	suite, err := archive.LookupSuite("bookworm-backports")
	treetest.Must(t, err)
	sketch := func(_ context.Context, pkg string, _ *archive.Target) ([]Cell, error) {
		name := filepath.Dir(pkg)
		if strings.Contains(controls[name], "Gone: yes") {
			return nil, os.ErrNotExist
		}
		control, err := deb822.Parse(name, []byte(controls[name]))
		return []Cell{{Source: name, Package: pkg, Base: "2", Version: "2~bpo", Control: control}}, err
	}
	options := Options{Archive: client, Suite: suite, Rebuilt: rebuilt, Sketch: sketch}
	for name := range strings.FieldsSeq(packages) {
		options.Packages = append(options.Packages, name+"/trixie")
	}
	r, err := Find(t.Context(), options)
	treetest.Must(t, err)
	return r
}

// summary gives the steps, each with its needs, profiles and state, and then the findings' tags.
func summary(r *Route) string {
	var words []string
	for _, step := range r.Steps {
		word := step.Source
		if len(step.Needs) > 0 {
			word += fmt.Sprint(slices.Sorted(slices.Values(step.Needs)))
		}
		for _, profile := range step.Breakers {
			word += "+" + profile
		}
		words = append(words, word+map[bool]string{true: "?"}[len(step.Awaits) > 0]+map[bool]string{true: "!"}[step.Blocked])
	}
	for _, f := range r.Findings {
		words = append(words, "#"+f.Tag)
	}
	return strings.Join(words, " ")
}

func TestRoutes(t *testing.T) {
	for claim, c := range map[string]struct {
		world
		ask, want string
	}{
		"what the suite has is not backported": {
			world{bookworm: "lib 1", trixie: "app; Build-Depends: lib\nlib"}, "app", "app"},
		"backports come before a backport": {
			world{backports: "lib 2~bpo", trixie: "app; Build-Depends: lib\nlib"}, "app", "app #built-with-backports"},
		"users are told of the backports that they need": {
			world{backports: "lib 2~bpo", trixie: "app / app; Depends: lib\nlib"}, "app", "app #users-need-backports"},
		"what the later suite's build added to Depends is not followed": {
			world{trixie: "app; Build-Depends: lib\nlib / lib; Depends: ${shlibs:Depends}, data (= ${binary:Version}) / data"},
			"app", "lib app[lib]"},
		"what is needed to install comes first too": {
			world{trixie: "app / app; Depends: data\ndata; Build-Depends: tool\ntool"}, "app", "tool data[tool] app[data]"},
		"the shortest alternative wins": {
			world{trixie: "app; Build-Depends: long | short\nlong; Build-Depends: tool\ntool\nshort"}, "app", "short app[short]"},
		"a generated Provides is taken from the later suite": {
			world{trixie: "app; Build-Depends: abi-2\nlib / lib; Provides: ${abi:Provides}"}, "app", "lib app[lib]"},
		"a requested library is built before its requested user": {
			world{bookworm: "lib 1", trixie: "app; Build-Depends: lib\nlib"}, "app lib", "lib app[lib]"},
		"requested packages that use each other need no profile": {
			world{bookworm: "aa 1\nbb 1", trixie: "aa; Build-Depends: bb\nbb; Build-Depends: aa"}, "aa bb", "bb aa[bb]"},
		"a conflict brings a newer version": {
			world{bookworm: "tool 1", trixie: "app; Build-Depends: lib, tool\nlib / lib; Breaks: tool (<< 2~)\ntool"},
			"app", "lib tool app[lib tool]"},
		"a cycle is broken by the mildest profile of any member": {
			world{trixie: "app; Build-Depends: lib <!nocheck>\nlib; Build-Depends: app <!stage1>"},
			"app", "app+nocheck #cycle-broken"},
		"a cycle is broken by any profile if need be": {
			world{trixie: "app; Build-Depends: lib\nlib; Build-Depends: app <!stage1>"},
			"app", "lib+stage1 app[lib] #cycle-broken"},
		"a cycle with no profile is a dead end": {
			world{trixie: "app; Build-Depends: lib\nlib; Build-Depends: app"}, "app", "lib! app[lib]! #build-cycle"},
		"a package may await one that is built with it": {
			world{trixie: "app / lib / app; Depends: plugin\nplugin; Build-Depends: lib"}, "app", "app? plugin[app]"},
		"a package of the suite that would be stranded is backported too": {
			world{bookworm: "lib 1\nuser 1; Depends: lib (<< 2~)", trixie: "lib\nuser; Build-Depends: lib (>= 2~)"},
			"lib", "lib? user[lib]"},
		"but a package that keeps what it needs is better": {
			world{bookworm: "lib 1; Provides: abi-1\nuser 1; Depends: abi-1", trixie: "lib\nuser\nlib1 / lib1; Provides: abi-1"},
			"lib", "lib1 lib[lib1]"},
		"nothing is rescued for a step that cannot be built": {
			world{bookworm: "lib 1\nuser 1; Depends: lib (= 1)", trixie: "lib; Build-Depends: nowhere\nuser"},
			"lib", "lib! #missing-build-dependency"},
		"a stranded package with no newer version is a dead end": {
			world{bookworm: "lib 1; Provides: abi-1\nuser 1; Depends: abi-1", trixie: "lib"}, "lib", "lib! #makes-uninstallable"},
		"unless the packaging declares it": {
			world{bookworm: "lib 1\nuser 1; Depends: lib (= 1)", trixie: "lib / lib; Breaks: user"}, "lib", "lib"},
		"a dropped package may go, but not its users": {
			world{bookworm: "lib 1\nold 1; Source: lib; Depends: lib (= 1)\nuser 1; Depends: old", trixie: "lib"},
			"lib", "lib! #makes-uninstallable"},
		"the base system, gcc and default versions are never proposed": {
			world{bookworm: "python3 1", trixie: "app; Build-Depends: base-files (>= 2~), g++-14, python3 (>= 2~)\n" +
				"base-files\ngcc-14 / g++-14\npython3-defaults / python3"},
			"app", "app! #needs-decision #needs-decision #needs-decision"},
		"but they can be asked for": {
			world{trixie: "app; Build-Depends: g++-14\ngcc-14 / g++-14"}, "app gcc-14", "gcc-14 app[gcc-14]"},
		"a dead end stops only what depends on it": {
			world{trixie: "app; Build-Depends: lib, tool\nlib; Build-Depends: nowhere\ntool\nfine"},
			"app fine", "lib! tool! app[lib tool]! fine #missing-build-dependency"},
		"a source that cannot be fetched is a dead end": {
			world{trixie: "app; Build-Depends: lib\nlib; Gone: yes"}, "app", "lib! app[lib]! #unusable-source"},
		"the user's own package in the repository is left alone": {
			world{repo: "lib 1", trixie: "app; Build-Depends: lib\nlib"}, "app", "app"},
	} {
		t.Run(claim, func(t *testing.T) {
			t.Parallel()
			r := c.find(t, c.ask)
			if got := summary(r); got != c.want || r.OK == r.Findings.HasErrors() {
				t.Errorf("got %q, OK %v; want %q\n%v", got, r.OK, c.want, r.Findings)
			}
		})
	}
}

func TestASecondRunHasTheSameStepsAndEachSeesOnlyWhatItNeeds(t *testing.T) {
	w := world{repo: "lib 2~bpo\ntool 2~bpo\napp 2~bpo", trixie: "app; Build-Depends: lib, tool\nlib\ntool"}
	r := w.find(t, "app", "lib", "tool", "app")
	var got []string
	for _, step := range r.Steps {
		got = append(got, fmt.Sprint(step.Why, slices.Compact(slices.Sorted(slices.Values(step.Hidden)))))
	}
	want := []string{
		"app needs lib to be built[app lib tool]", "app needs tool to be built[app lib tool]", "you asked for it[app]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGuessesThatOnlySaveAStepTogetherAreOfferedTogether(t *testing.T) {
	r := world{
		bookworm: "runtime 1\nlibs 1\nother 1",
		trixie: "app; Build-Depends: runtime (>= 2~), libs-17\n" +
			"toolkit; Build-Depends: other / runtime / libs-17",
	}.find(t, "app")
	want := `put "Relax: runtime" and "Replace: libs-17 libs" under "Package: app/trixie" in the --file`
	if len(r.Guesses) != 1 || r.Guesses[0].Advice() != want || fmt.Sprint(r.Guesses[0].Saves) != "[toolkit]" {
		t.Errorf("got %+v, want one that saves toolkit: %s", r.Guesses, want)
	}
}

func TestGuessesComeUnblockingFirstAndThenCheapestFirst(t *testing.T) {
	r := world{
		bookworm: "lib 1\ng++-11 1\ng++-12 1\ng++-12-multilib 1",
		trixie:   "app; Build-Depends: lib (>= 2~), tester <!nocheck>, g++-14\nlib; Build-Depends: tool\ntool\ntester\ngcc-14 / g++-14",
	}.find(t, "app")
	var got []string
	for _, g := range r.Guesses {
		got = append(got, fmt.Sprint(g.Source, " ", g.Field, ": ", g.Value, " ", g.Saves, g.Unblocks))
	}
	want := []string{
		"app Replace: g++-14 g++-12 [] true", "app Drop: g++-14 [] true", "app Profiles: nocheck [tester] false",
		"app Relax: lib [tool lib] false", "lib Drop: tool [tool] false", "app Drop: tester [tester] false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, part := range []string{`"Replace: g++-14 g++-12"`, "with an older lib, the route does without tool, lib"} {
		if !strings.Contains(r.Findings.Error(), part) {
			t.Errorf("%q is not in:\n%v", part, r.Findings)
		}
	}
}
