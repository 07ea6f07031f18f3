package patches

import (
	"bytes"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestIndexedTextGivesEachLineInAnyOrder(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	lengths := rapid.SliceOf(rapid.SampledFrom([]int{0, 1, 40, 700, blockSize - 2, blockSize - 1, blockSize, 3 * blockSize}))
	var text indexedText // reused, as for the files of one patch
	rapid.Check(t, func(t *rapid.T) {
		var parts []string
		for _, length := range lengths.Draw(t, "lengths") {
			parts = append(parts, strings.Repeat("x", length))
		}
		data := []byte(strings.Join(parts, "\n"))
		lines := SplitLines(data)
		if text.index(data); text.count() != len(lines) {
			t.Fatalf("counted %d lines of %d", text.count(), len(lines))
		}
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(lines))).Draw(t, "order") {
			if i < len(lines) && !bytes.Equal(text.line(i), lines[i]) || !bytes.Equal(text.span(i, i+3), bytes.Join(lines[i:min(i+3, len(lines))], nil)) {
				t.Fatalf("line %d is wrong", i)
			}
		}
	})
}
