package deb822

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/limits"
)

const sample = `# about the source
Source: foo
Build-Depends: a,
# b is not needed
               c (>= 1) [amd64],
               d
homepage : https://example.org

Package: foo
Description: short
 long
 .
 more
`

func parse(t *testing.T, text string) *File {
	t.Helper()
	file, err := Parse("control", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	for name, text := range map[string]string{
		"clean": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\ufeff" + sample,
		"no final newline": strings.TrimSuffix(sample, "\n"), "blank lines": "\n\n" + strings.ReplaceAll(sample, "\n\n", "\n \t\n\n"),
	} {
		file := parse(t, text)
		if got := string(file.Bytes()); got != text {
			t.Errorf("%s: printed as %q", name, got)
		}
		if len(file.Paragraphs) != 2 {
			t.Fatalf("%s: %d paragraphs", name, len(file.Paragraphs))
		}
		got := fmt.Sprintf("%q %q %q", file.Paragraphs[0].Get("HOMEPAGE"), file.Paragraphs[0].Field("Build-Depends").Items()[1].Text, file.Paragraphs[1].Get("Description"))
		if want := `"https://example.org" "c (>= 1) [amd64]" "short\n long\n .\n more"`; got != want {
			t.Errorf("%s: read %s", name, got)
		}
	}
}

func TestItemsKnowTheirLines(t *testing.T) {
	var got []string
	for _, item := range parse(t, sample).Paragraphs[0].Field("Build-Depends").Words() {
		got = append(got, fmt.Sprint(item.Text, "@", item.Line))
	}
	if want := "a@3 c@5 (>=@5 1)@5 [amd64]@5 d@6"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEditChangesOneThing(t *testing.T) {
	without := func(text string) func(Item) string {
		return func(item Item) string { return strings.TrimPrefix(item.Text, text) }
	}
	for name, c := range map[string]struct {
		edit     func(source, binary *Paragraph)
		old, new string
	}{
		"set":          {func(s, _ *Paragraph) { s.Set("Homepage", "x") }, "homepage : https://example.org", "homepage : x"},
		"add field":    {func(_, b *Paragraph) { b.Set("Note", "x\n\ny") }, "Description", "Note: x\n .\n y\nDescription"},
		"delete":       {func(s, _ *Paragraph) { s.Delete("homepage") }, "homepage : https://example.org\n", ""},
		"add items":    {func(s, _ *Paragraph) { s.AddItems("Build-Depends", "a", "e") }, " d\n", " d,\n               e\n"},
		"remove last":  {func(s, _ *Paragraph) { s.EditItems("Build-Depends", without("d")) }, ",\n               d", ""},
		"change item":  {func(s, _ *Paragraph) { s.EditItems("Build-Depends", without("c ")) }, "c (>=", "(>="},
		"remove every": {func(_, b *Paragraph) { b.EditItems("Package", without("foo")) }, "Package: foo\n", ""},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			file := parse(t, strings.ReplaceAll(sample, "\n", newline))
			c.edit(file.Paragraphs[0], file.Paragraphs[1])
			if got, want := string(file.Bytes()), strings.ReplaceAll(strings.Replace(sample, c.old, c.new, 1), "\n", newline); got != want {
				t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
			}
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"A: 1\nno colon\n":                 `control:2: expected "Field: value", found "no colon"`,
		"A: 1\n\n continued\n":             "control:3: an indented line continues a field",
		"A: 1\nB: 2\na: 3\n":               "control:3: a is given twice in one stanza, first on line 1",
		"A\x00:\x00":                       "control: the file holds NUL bytes",
		"A: 1\rB: 2\r":                     "control: the lines end in CR alone",
		strings.Repeat("#", limits.Text+1): "control: the file is larger than the limit",
	} {
		if _, err := Parse("control", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("A:\nB:")
	f.Add("A:\f")
	f.Add("A: b,\r\n#c\r\n\td,,\r\n\r\nE:")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("control", []byte(text))
		if err != nil {
			return
		}
		if string(file.Bytes()) != text {
			t.Fatalf("printed as %q", file.Bytes())
		}
		for _, p := range file.Paragraphs {
			p.EditItems(p.Fields[0].Name, func(item Item) string { return item.Text })
			p.AddItems(p.Fields[0].Name, "added")
			p.Set("Added-Field", "value")
		}
		again := parse(t, string(file.Bytes()))
		if len(again.Paragraphs) != len(file.Paragraphs) {
			t.Fatalf("edits gave %q", file.Bytes())
		}
		for _, p := range again.Paragraphs {
			if p.Get("Added-Field") != "value" {
				t.Fatalf("edits gave %q", file.Bytes())
			}
		}
	})
}

func Example() {
	file, _ := Parse("debian/control", []byte("Source: foo\n# keep this short\nBuild-Depends: cmake\n"))
	file.Paragraphs[0].AddItems("build-depends", "hipcc")
	fmt.Print(string(file.Bytes()))
	// Output:
	// Source: foo
	// # keep this short
	// Build-Depends: cmake, hipcc
}
