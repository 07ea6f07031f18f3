package source

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
)

// quirks are the ways in which real patches and their lines in the series depart from the plain form.
var quirks = map[string]func(text, entry string) (string, string){
	"none":                inText(`^`, ""),
	"no final newline":    inText(`\n\z`, ""),
	"CRLF":                inText(`\n`, "\r\n"),
	"a byte order mark":   inText(`\ADescription.*\n`, "\ufeff"),
	"a mail signature":    inText(`\z`, "-- \n2.39.5\n"),
	"names in the header": inText(`\A`, "+++ note\n"),
	"a quoted diff":       inText(`\A`, "Try:\n --- a/fixed\n +++ b/fixed\n @@ -1 +1 @@\n -fixed\n +moved\n"),
	"a quoted hunk":       inText(`\A`, "Try:\n @@ -1 +1 @@\n -fixed\n +moved\n"),
	"lost spaces":         inText(`(?m)^ (\t|$)`, "$1"),
	"text against the @@": inText(`(?m) @@$`, " @@main"),
	"a line before hunks": inText(`(?m)^(\+\+\+ .*\n)`, "${1}note\n"),
	"quoted names":        inText(`(?m)^(---|\+\+\+) ([ab]/.*)`, `$1 "$2"`),
	"a path through link": inText(`(?m)^(---|\+\+\+) ([ab])/`, "$1 $2/here/"),
	"a path with ..":      inText(`(?m)^(---|\+\+\+) ([ab])/`, "$1 $2/src/../"),
	"an .orig name":       inText(`(?m)^(--- a/.*)`, "$1.orig"),
	"an offset":           inText(`(?m)^@@ -\d,(\d+) \+\d,`, "@@ -9,$1 +9,"),
	"fuzz":                inText(`(?m)( @@\n) .*\n`, "$1 other\n"),
	"a rename":            inText(`\z`, "diff --git a/fixed b/moved\nrename from fixed\nrename to moved\n"),
	"a mode":              inText(`\z`, "diff --git a/fixed b/fixed\nold mode 100644\nnew mode 100755\n"),
	"a new link":          inText(`\z`, "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+fixed\n\\ No newline\n"),
	"a file twice":        inText(`\z`, "--- a/fixed\n+++ b/fixed\n@@ -1 +1 @@\n-fixed\n+once\n--- a/fixed\n+++ b/fixed\n@@ -1 +1 @@\n-once\n+twice\n"),
	"a comment and CRLF":  func(text, entry string) (string, string) { return text, entry + " -p1 # why\r" },
	"listed twice":        func(text, entry string) (string, string) { return text, entry + "\n" + entry },
	"-p0 that fits anyway": func(string, string) (string, string) {
		return "--- src/fixed\n+++ src/fixed\n@@ -1 +1 @@\n-fixed\n+moved\n", "last -p0"
	},
}

func inText(pattern, replacement string) func(text, entry string) (string, string) {
	return func(text, entry string) (string, string) {
		return regexp.MustCompile(pattern).ReplaceAllString(text, replacement), entry
	}
}

// TestDpkgSourceUnpacksWhatPushGives draws packages, each with one quirk in its last patch. Write may refuse one with a
// quirk, but what it writes must unpack to the tree that pushing the series gives. GPUDEB_SEED draws other packages.
func TestDpkgSourceUnpacksWhatPushGives(t *testing.T) {
	var seed uint64
	_, _ = fmt.Sscan(os.Getenv("GPUDEB_SEED"), &seed)
	for i, quirk := range slices.Concat(slices.Sorted(maps.Keys(quirks)), []string{"none", "none", "none"}) {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			dir := drawPackage(t, random, quirk)
			tree := filepath.Join(dir, "foo")
			_ = push(t, tree, random.IntN(3))
			p, spec := load(t, tree)
			written, err := p.Write(t.Context(), spec, filepath.Join(dir, "out"))
			if finding.From(err) != nil && quirk != "none" {
				t.Logf("refused: %v", err)
				return
			}
			treetest.Must(t, err)
			run(t, dir, "dpkg-source", "-x", written.Dsc, "unpacked")
			treetest.Must(t, push(t, tree, 3))
			treetest.Equal(t, treetest.Read(t, dir+"/unpacked", "debian", ".pc"), treetest.Read(t, tree, "debian", ".pc"))
		})
	}
}

// drawPackage returns a directory with an orig and the tree foo, whose three patches add, change and delete files.
func drawPackage(t *testing.T, random *rand.Rand, quirk string) string {
	draw := func(old string) string {
		lines := slices.Collect(strings.Lines(old))
		for range max(1, 12-len(lines)) {
			line := []string{"\n", fmt.Sprintf("\tline %d\n", random.Uint32()), "-- a comment\n"}[random.IntN(3)]
			lines = slices.Insert(lines, random.IntN(max(1, len(lines))), line, fmt.Sprintln(random.Uint32()))
		}
		return strings.Join(lines, "")
	}
	state := map[string]string{"a.c": draw(""), "src/b.c": draw("") + "no newline", "src/with space": draw("")}
	upstream := treetest.Files{"foo/fixed": "fixed\n", "foo/src/fixed": "fixed\n", "foo/here": treetest.Link + "."}
	for name, text := range state {
		upstream["foo/"+name] = text
	}
	dir := treetest.New(t, upstream)
	run(t, dir, "tar", "czf", "foo_1.orig.tar.gz", "foo")

	packaging, series := tinyPackaging(), ""
	for _, entry := range []string{"first", "sub/second", "last"} {
		var changes []patches.Change
		for _, name := range []string{"a.c", "new/dir/c.h", "src/b.c", "src/with space"} {
			change := patches.Change{Name: name}
			if state[name] != "" {
				change.Old = &patches.Blob{Data: []byte(state[name]), Mode: 0o644}
			}
			switch choice := random.IntN(4); {
			case choice < 2 || name == "a.c":
				change.New = &patches.Blob{Data: []byte(draw(state[name])), Mode: 0o644}
			case choice == 2 || change.Old == nil:
				continue
			}
			state[name], changes = string(change.New.Content()), append(changes, change)
		}
		rendered, err := quilt.Render(&patches.Patch{Header: []byte("Description: drawn\n")}, changes, quilt.DebianFormat())
		treetest.Must(t, err)
		text, line := string(rendered.Text), entry
		if entry == "last" {
			text, line = quirks[quirk](text, entry)
		}
		packaging["foo/debian/patches/"+entry], series = text, series+line+"\n"
	}
	packaging["foo/debian/patches/series"] = series
	treetest.Write(t, dir, packaging)
	return dir
}

// push applies patches until count of them are.
func push(t *testing.T, tree string, count int) error {
	s, err := OpenStack(t.Context(), tree, quilt.Options{})
	treetest.Must(t, err)
	defer s.Close()
	for len(s.Applied()) < count {
		if _, err := s.Push(quilt.PushOptions{Fuzz: quilt.DefaultFuzz}); err != nil {
			return err
		}
	}
	return s.Commit()
}

func run(t *testing.T, dir string, command ...string) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
}
