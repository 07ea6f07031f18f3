package quilt

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/limits"
)

func TestSeriesEntriesHaveTheirOptions(t *testing.T) {
	series, err := ParseSeries("series", []byte("a#1\nb -p0 -R # c\n#d\n e -p 2\nf --strip=3 --reverse\ng -pab\n"))
	must(t, err)
	want := []Entry{{Name: "a#1", Strip: 1, Line: 1}, {Name: "b", Reverse: true, Line: 2}, {Name: "e", Strip: 2, Line: 4},
		{Name: "f", Strip: 3, Reverse: true, Line: 5}, {Name: "g", Strip: 1, Line: 6}}
	same := func(a, b Entry) bool {
		return a.Name == b.Name && a.Strip == b.Strip && a.Reverse == b.Reverse && a.Line == b.Line
	}
	if !slices.EqualFunc(series.Entries, want, same) {
		t.Errorf("got %+v", series.Entries)
	}
}

func TestAnOversizedSeriesIsRefused(t *testing.T) {
	for _, text := range []string{strings.Repeat("p\n", limits.Items+1), strings.Repeat("\n", limits.Text), strings.Repeat("#", limits.Text+1)} {
		if _, err := ParseSeries("series", []byte(text)); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("got %v", err)
		}
	}
}

func TestForkNamesCountUp(t *testing.T) {
	for name, want := range map[string]string{"p": "p-2", "p.diff": "p-2.diff", "cuda-9.patch.gz": "cuda-10.patch.gz", "v1.2": "v1.2-2", "a-b/c": "a-b/c-2"} {
		if got := ForkName(name); got != want {
			t.Errorf("ForkName(%s) = %s, want %s", name, got, want)
		}
	}
}

func FuzzSeries(f *testing.F) {
	f.Add([]byte("\ufeffa -p0 # c\r\n\r\n  # d\r\n\tb -p 1 -R"))
	f.Fuzz(func(t *testing.T, data []byte) {
		series, err := ParseSeries("series", data)
		if err != nil {
			return
		}
		if string(series.Bytes()) != string(data) {
			t.Fatalf("came back as %q", series.Bytes())
		}
		names := series.Names()
		series.Insert("last.new", nil, "")
		if len(names) > 0 && !slices.Contains(names, "first.new") {
			series.Insert("first.new", []string{"-p0"}, names[0])
			series.Replace("first.new", "renamed.new", nil)
			series.Remove(names[0])
		}
		again, err := ParseSeries("series", series.Bytes())
		must(t, err)
		same := func(a, b Entry) bool { return a.Name == b.Name && a.Line == b.Line && a.Strip == b.Strip }
		if !slices.EqualFunc(again.Entries, series.Entries, same) {
			t.Errorf("the edited series has %+v, but its text %+v", series.Entries, again.Entries)
		}
	})
}
