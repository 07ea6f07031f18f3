package patches

import (
	"bytes"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
)

func TestHeaderEndsWhereTheFirstDiffBegins(t *testing.T) {
	const header = "Description: log excerpt\n+++ killed +++\nIndex: of things\nmore\n---\n f | 2\n\n"
	for _, head := range []string{unifiedHead, "Index: b/f\n=====\n" + unifiedHead, "diff -Nru a/f b/f\n" + unifiedHead} {
		p, err := Parse("p", []byte(header+head+changeHunk+"between\n"+head+changeHunk+"-- \nend\n"))
		if err != nil || len(p.Files) != 2 || len(p.Warnings) > 0 {
			t.Fatalf("%v, %d files, %v", err, len(p.Files), p.Warnings)
		}
		got := []string{string(p.Header), string(p.Files[0].Head), string(p.Files[0].Text), string(p.Files[1].Before), string(p.Trailer)}
		if want := []string{header, head, changeHunk, "between\n", "-- \nend\n"}; strings.Join(got, "|") != strings.Join(want, "|") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

var faultyPatches = []struct{ text, want string }{
	{unifiedHead + "@@ -1,5 +1,5 @@\n red\n-green\n+lime\n blue\nIndex: g\n", "p:8: malformed patch: Index: g\n  the hunk at line 3 needs 2 more"},
	{unifiedHead + "@@ -1,9 +1,9 @@\n-red\n+pink\n", "p:3: unexpected end of file"},
	{unifiedHead + "@@ -1,x +1 @@\n", "p:3: malformed patch"},
	{unifiedHead + "@@ -99999999999 +1 @@\n-a\n+b\n", "p:3: malformed patch"},
	{unifiedHead + "@@ -1 +1 @@\n red\n", "p:3: this hunk changes nothing"},
	{unifiedHead + changeHunk + "\n" + changeHunk, "p:9: this hunk belongs to no file, because line 8"},
	{contextHead + "***************\n*** 1,3 ****\n  red\n! green\n--- 1,3 ----\n", "p:3: the two halves"},
	{"\xff\xfe-\x00-\x00", "p: the file holds NUL bytes, as UTF-16 text does"},
	{strings.ReplaceAll(unifiedHead+changeHunk, "\n", "\r"), "p: the lines end in CR alone"},
	{"only words\n", "p: the patch holds no unified, context or git diff"},
	{"diff --git a/x b/x\nindex 1..2\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n\n", "p:1: x: git binary diffs are not supported\n  ship the file itself, and list it in debian/source/include-binaries"},
}

func TestFaultsAreNamedWithTheirLine(t *testing.T) {
	for _, c := range faultyPatches {
		p, err := Parse("p", []byte(c.text))
		if err == nil {
			_, err = Apply(p, sampleTree(), Options{Strip: 1})
		}
		if finding.From(err) == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestWhatIsPassedOverIsWarnedOf(t *testing.T) {
	for tag, text := range map[string]string{
		"line-after-hunk":       unifiedHead + changeHunk + "+black\n",
		"indented-hunk":         "  @@ -1 +1 @@\n" + unifiedHead + changeHunk,
		"binary-change-missing": "Binary files a/x and b/x differ\n" + unifiedHead + changeHunk,
		"patch-ends-mid-line":   unifiedHead + strings.TrimSuffix(changeHunk, "\n"),
	} {
		if p, err := Parse("p", []byte(text)); err != nil || len(p.Warnings) != 1 || p.Warnings[0].Tag != tag {
			t.Errorf("%s: got %v, %v", tag, p.Warnings, err)
		}
	}
}

func TestHowAPatchWasSavedDoesNotMatter(t *testing.T) {
	const clean = unifiedHead + changeHunk
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for _, text := range []string{"\xef\xbb\xbf" + clean, crlf, strings.TrimSpace(clean), strings.TrimSpace(crlf), "\n\n" + clean + "\n\n", "Jos\xe9\n" + clean} {
		r := mustApply(t, text, sampleTree(), Options{Strip: 1})
		if !r.Exact() || string(r.Changes[0].New.Data) != "red\nlime\nblue\n" {
			t.Errorf("%q: %v", text, r.Findings())
		}
	}
}

func TestGitNamesMayHoldSpaces(t *testing.T) {
	r := mustApply(t, "diff --git a/two words b/three more words\nrename from two words\nrename to three more words\n", sampleTree(), Options{Strip: 1})
	if !r.OK() || r.Changes[0].Name != "three more words" || r.Changes[1].New != nil {
		t.Errorf("got %v, %v", r.Changes, r.Findings())
	}
}

func TestPatchesPastALimitAreRefused(t *testing.T) {
	for _, data := range [][]byte{
		make([]byte, limits.File+1),
		bytes.Repeat(newline, limits.Lines+1),
		bytes.Repeat([]byte(unifiedHead+createHunk), limits.Items+2),
	} {
		if _, err := Parse("p", data); err == nil || !strings.Contains(err.Error(), "than the limit") {
			t.Errorf("%d bytes: got %v", len(data), err)
		}
	}
}
