package lineindex

import (
	"bytes"
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestIndexAgreesWithASearch(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	line := rapid.SliceOfN(rapid.ByteRange('a', 'c'), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		lines, wanted := rapid.SliceOf(line).Draw(t, "lines"), line.Draw(t, "wanted")
		x := New(lines)
		var places []int
		for i, line := range lines {
			if bytes.Equal(line, wanted) {
				places = append(places, i)
			}
			if first := slices.IndexFunc(lines, func(l []byte) bool { return bytes.Equal(l, line) }); int(x.Firsts[i]) != first {
				t.Fatalf("line %d is first at %d, not %d", i, first, x.Firsts[i])
			}
		}
		got := slices.Sorted(x.Places(wanted))
		if !slices.Equal(got, places) || x.Count(wanted) != len(places) || x.First(wanted) != append(places, -1)[0] {
			t.Fatalf("places %v, count %d, first %d; want %v", got, x.Count(wanted), x.First(wanted), places)
		}
	})
}
