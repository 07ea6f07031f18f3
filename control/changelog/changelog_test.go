package changelog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/control/relation"
)

const sample = `foo (1.2-4) UNRELEASED; urgency=low

  * One.

  * Two.

 -- Test Maintainer <test@example.org>  Mon, 2 Jun 2025 10:00:00 +0200

foo (1.2-3) unstable; urgency=medium

  * Old.

 -- Test Maintainer <test@example.org>  Sun,  1 June 2025 10:00:00 +0000

Old Changelog:
anything
`

func parse(t *testing.T, text string) *File {
	t.Helper()
	f, err := Parse("changelog", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEntriesAreReadHoweverTheFileWasSaved(t *testing.T) {
	for _, text := range []string{
		sample, "\ufeff" + sample, "\n" + sample, strings.ReplaceAll(sample, "\n", " \r\n"),
		"#foo (1.2-5) stable; urgency=low\n" + sample, strings.Replace(sample, "Mon, 2 Jun", " 2 June", 1),
	} {
		f := parse(t, text)
		top := f.Top()
		got := fmt.Sprintf("%d %s %s %q %s %s", len(slices.Collect(f.Headings())), top.Source, top.Version, top.Changes, f.Suite(), top.Date.UTC())
		if want := `2 foo 1.2-4 ["  * One." "  * Two."] unstable 2025-06-02 08:00:00 +0000 UTC`; got != want || string(f.Bytes()) != text {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRecordAddsALineOrAnEntry(t *testing.T) {
	now := time.Date(2025, 7, 1, 8, 0, 0, 0, time.UTC)
	released := strings.Replace(sample, "UNRELEASED", "unstable", 1)
	for text, want := range map[string]string{
		sample: strings.Replace(sample, "Two.\n", "Two.\n  * Add a patch.\n", 1),
		released: "foo (1.2-5) UNRELEASED; urgency=medium\n\n  * Add a patch.\n\n" +
			" -- Test Maintainer <test@example.org>  Tue, 01 Jul 2025 08:00:00 +0000\n\n" + released,
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			f, err := parse(t, strings.ReplaceAll(text, "\n", newline)).Record("Add a\npatch.", "", now)
			if err != nil || string(f.Bytes()) != strings.ReplaceAll(want, "\n", newline) {
				t.Fatalf("got %v\n%s", err, f.Bytes())
			}
		}
	}
}

func TestMistakesInTheNewestEntryNameTheirLine(t *testing.T) {
	for edit, want := range map[[2]string]string{
		{"(1.2-4)", "1.2-4"}:            "changelog:1: expected",
		{"(1.2-4)", "(v1)"}:             `changelog:1: "v1" is not a Debian version`,
		{"Mon, 2 Jun 2025", "2025-6-2"}: `changelog:7: "2025-6-2 10:00:00 +0200" is not a changelog date`,
		{" -- Test", "  - Test"}:        "changelog:8: the entry for 1.2-4 does not end",
		{sample, "\n"}:                  "changelog: the changelog has no entry",
	} {
		if _, err := Parse("changelog", []byte(strings.Replace(sample, edit[0], edit[1], 1))); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", edit, err, want)
		}
	}
}

func TestAuthor(t *testing.T) {
	for environment, want := range map[[2]string]string{
		{"Test Uploader", "up@example.org"}: "Test Uploader <up@example.org>",
		{"", "Uploader <up@example.org>"}:   "Uploader <up@example.org>",
		{"", "up@example.org"}:              "",
	} {
		variables := map[string]string{"DEBFULLNAME": environment[0], "DEBEMAIL": environment[1]}
		if got := Author(func(name string) string { return variables[name] }); got != want {
			t.Errorf("%q: got %q, want %q", environment, got, want)
		}
	}
}

func TestTheFirstRowThatFitsDecides(t *testing.T) {
	for _, c := range []struct {
		scheme Scheme
		want   string
	}{
		{Scheme{Official: true, Held: true, SameSuite: true}, "1.2-3~bpo12+2"},
		{Scheme{Official: true, Unstable: true}, "1.2-3"},
		{Scheme{Official: true, Base: "1.2-3~bpo12+1"}, "1.2-3~bpo12+1"},
		{Scheme{Held: true, SameSuite: true}, "1.2-3+bpo12+2+cuda11.8"},
		{Scheme{SameSuite: true}, "1.2-3"},
		{Scheme{}, "1.2-3~bpo12+2+cuda11.8"},
		{Scheme{Ubuntu: true, SuiteNumber: "22.04"}, "1.2-3~bpo22.04.2+cuda11.8"},
	} {
		s := c.scheme
		s.Label = "cuda11.8"
		if s.Base == "" {
			s.Base = "1.2-3"
		}
		if s.SuiteNumber == "" {
			s.SuiteNumber = "12"
		}
		got, err := s.Version(2)
		if counter, ok := s.Counter(got); err != nil || got != c.want || s.Counted() && (!ok || counter != 2) {
			t.Errorf("%+v: got %s (counter %d), %v; want %s", c.scheme, got, counter, err, c.want)
		}
	}
	if _, err := (Scheme{Base: "1.2-3", Ubuntu: true, Held: true}).Version(1); err == nil || !strings.Contains(err.Error(), "dch") {
		t.Errorf("a version that Ubuntu holds gave %v", err)
	}
}

func TestABackportOfABackportUpgradesInTheRightOrder(t *testing.T) {
	for _, c := range []struct {
		scheme Scheme
		want   string
	}{
		{Scheme{Base: "1.2-3~bpo12+1", SuiteNumber: "13"}, "1.2-3"},
		{Scheme{Base: "1.2-3~bpo9+1", SuiteNumber: "13", Official: true}, "1.2-3"},
		{Scheme{Base: "1:1.2+bpo12+10+cuda11.8", SuiteNumber: "13"}, "1:1.2"},
		{Scheme{Base: "1.2-3~bpo22.04.1+rocm5.2", SuiteNumber: "24.04", Ubuntu: true}, "1.2-3"},
		{Scheme{Base: "1.2-3~bpo13+1", SuiteNumber: "12"}, "1.2-3~bpo13+1"},
		{Scheme{Base: "1.2-3~bpo12+1", SuiteNumber: "12"}, "1.2-3~bpo12+1"},
		{Scheme{Base: "1.2-3~bpo12+1", SuiteNumber: "13", SameSuite: true}, "1.2-3~bpo12+1"},
		{Scheme{Base: "1.2~bpo12+1-3", SuiteNumber: "13"}, "1.2~bpo12+1-3"},
	} {
		if got := c.scheme.Stem(); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.scheme, got, c.want)
		}
	}
}

func TestVersionsUpgradeInTheRightOrder(t *testing.T) {
	version := func(suite, label string, held bool, counter int) string {
		number, _ := Scheme{Base: "1.2-3", SuiteNumber: suite, Label: label, Held: held}.Version(counter)
		return number
	}
	ascending := []string{
		"1.2-2+deb12u1", version("12", "cuda12.4", false, 1), version("12", "cuda11.8", false, 2), version("12", "", false, 10),
		version("13", "cuda11.8", false, 1), "1.2-3", "1.2-3+b1", version("12", "rocm5.2", true, 1), "1.2-3+deb12u1", "1.2-3.1",
	}
	for i := 1; i < len(ascending); i++ {
		if relation.CompareVersions(ascending[i-1], ascending[i]) >= 0 {
			t.Errorf("%s does not sort below %s", ascending[i-1], ascending[i])
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample, "a change")
	f.Fuzz(func(t *testing.T, text, change string) {
		file, err := Parse("changelog", []byte(text))
		if err != nil || strings.Contains(change, "\x00") {
			return
		}
		edited, err := file.AddLine(change)
		if err != nil || len(slices.Collect(edited.Headings())) != len(slices.Collect(file.Headings())) || edited.Top().Version != file.Top().Version {
			t.Fatalf("adding %q gave %v", change, err)
		}
	})
}

func ExampleScheme() {
	fmt.Println(Scheme{Base: "1.2-3", SuiteNumber: "12", Label: "cuda11.8"}.Version(1))
	// Output: 1.2-3~bpo12+1+cuda11.8 <nil>
}
