package dsc_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/source/dsc"
)

const sample = "Format: 3.0 (quilt)\nSource: foo\nVersion: 1:2.0-1\n" +
	"Checksums-Sha256:\n AB 12 foo_2.0.orig.tar.xz\nFiles:\n cd 12 foo_2.0.orig.tar.xz\n ef 3 misc optional other\n"

func read(t testing.TB, dir, text string) (*dsc.Manifest, error) {
	path := filepath.Join(dir, "foo.dsc")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return dsc.Read(path)
}

func TestEverySpellingGivesTheSameFiles(t *testing.T) {
	for name, text := range map[string]string{
		"plain":        sample,
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"lower case":   "\n" + strings.TrimSpace(strings.ToLower(sample)),
		"signed": "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n" + sample +
			"\n-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n",
	} {
		m, err := read(t, t.TempDir(), text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := []dsc.File{{Name: "foo_2.0.orig.tar.xz", Size: 12, SHA256: "ab"}, {Name: "other"}}
		if !slices.Equal(m.Files, want) || m.Signed != (name == "signed") || dsc.Stem(m.Source, m.Version) != "foo_2.0-1" {
			t.Errorf("%s: got %+v", name, m)
		}
	}
}

func TestBadListsAreFindings(t *testing.T) {
	for _, text := range []string{
		"", "prose", sample + "\nSource: two\n", sample + " ef 3 ../up\n", strings.Repeat(" x\n", 30_000),
		strings.Replace(sample, "AB 12", "AB", 1), strings.Replace(sample, "Source: foo", "Source: a/b", 1),
	} {
		if _, err := read(t, t.TempDir(), text); finding.From(err) == nil {
			t.Errorf("%.100q: got %v", text, err)
		}
	}
}

func TestOrigNames(t *testing.T) {
	for name, want := range map[string]bool{
		"a_1.orig.tar.gz": true, "a_1.orig-doc-x.tar.xz.asc": true, "a.orig_1.orig.tar.zst": true,
		"a_1.orig-.tar.gz": false, "a_1.origin.tar.gz": false, "a_1.orig-1.debian.tar.xz": false, "a_1.tar.gz": false,
	} {
		if orig, ok := dsc.ParseOrig(name); ok != want || ok && orig.Stem+orig.Suffix() != name {
			t.Errorf("%s: got %+v, %v", name, orig, ok)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		m, err := read(t, dir, text)
		if err != nil {
			return
		}
		for _, name := range m.Names() {
			if filepath.Dir(m.Beside(name)) != dir {
				t.Fatalf("%q was accepted", name)
			}
		}
	})
}
