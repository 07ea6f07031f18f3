package archive

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/internal/testrepo"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func relations(text string) relation.List { return must(relation.Parse(text)) }

// paragraphs turns "a 1; Depends: b" and so on, one package an argument, into paragraphs.
func paragraphs(packages ...string) string {
	var text string
	for _, p := range packages {
		heading, fields, _ := strings.Cut(p, "; ")
		name, version, _ := strings.Cut(heading, " ")
		if !strings.Contains(fields, "Architecture:") {
			fields = "Architecture: amd64; " + fields
		}
		text += "Package: " + name + "\nVersion: " + version + "\n" + strings.ReplaceAll(fields, "; ", "\n") + "\n\n"
	}
	return text
}

// fixture is a mirror on disk, in a path with a space, and options that lead to it.
type fixture struct {
	*testing.T
	Options
	dir string
}

func newFixture(t *testing.T, packages ...string) *fixture {
	root := filepath.Join(t.TempDir(), "a b")
	f := &fixture{T: t, dir: filepath.Join(root, "debian")}
	f.Options = Options{CacheDir: filepath.Join(root, "cache"), Arch: "amd64", Mirror: testrepo.Mirror(f.dir)}
	f.write("bookworm", testrepo.Base, paragraphs(packages...))
	return f
}

func (f *fixture) write(suite string, texts ...string) { check(testrepo.Write(f.dir, suite, texts...)) }

// target is what a new run would get.
func (f *fixture) target(suite string) *Target {
	return must(must(New(f.Context(), f.Options)).Target(must(LookupSuite(suite))))
}

func (f *fixture) solve(suite, depends, conflicts string) (Solution, error) {
	target := f.target(suite)
	return target.Solve(f.Context(), Request{Depends: relations(depends), Conflicts: relations(conflicts), Base: must(target.Base(f.Context()))})
}

func listed(packages []*Package) string {
	var names []string
	for _, p := range packages {
		names = append(names, p.String())
	}
	return strings.Join(names, ", ")
}

func wantText(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}
