package patches

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// Each release keeps most of the numbered lines in their order, among repeated lines that lead a search astray.
func TestEditsOfAHeavilyChangedFileAreRightAndNearlyTheFewest(t *testing.T) {
	for round := range uint64(8) {
		random := rand.New(rand.NewPCG(*seed, round))
		release := func() (lines [][]byte) {
			for n := range 2000 {
				if random.IntN(4) > 0 {
					lines = append(lines, fmt.Appendf(nil, "call(%d);\n", n))
				}
				if random.IntN(8) == 0 {
					lines = append(lines, []byte("}\n"))
				}
			}
			return lines
		}
		before, after := release(), release()
		var rebuilt [][]byte
		copied, kept := 0, len(before)
		for _, e := range Edits(before, after) {
			rebuilt = append(append(rebuilt, before[copied:e.Old]...), after[e.New:e.NewEnd]...)
			copied, kept = e.OldEnd, kept-(e.OldEnd-e.Old)
		}
		if !slices.EqualFunc(append(rebuilt, before[copied:]...), after, bytes.Equal) {
			t.Fatalf("round %d: the edits do not give the second release", round)
		}
		if most := longestCommon(before, after); kept < most*98/100 {
			t.Errorf("round %d: %d lines are kept, and %d could be", round, kept, most)
		}
	}
}

func longestCommon(a, b [][]byte) int {
	above, row := make([]int, len(b)+1), make([]int, len(b)+1)
	for _, line := range a {
		for y := range b {
			row[y+1] = max(row[y], above[y+1])
			if bytes.Equal(line, b[y]) {
				row[y+1] = above[y] + 1
			}
		}
		above, row = row, above
	}
	return above[len(b)]
}

func TestMerge3WithoutTheBaseLeavesCommonEndsOutsideAConflict(t *testing.T) {
	merged, conflicts := Merge3([]byte("a\nb\nz\n"), []byte("a\nsame\nours\nend\nz\n"), []byte("a\nsame\ntheirs\nend\nz\n"),
		MergeOptions{Ours: "o", Theirs: "t"})
	const want = "a\nsame\n<<<<<<< o\nours\n=======\ntheirs\n>>>>>>> t\nend\nz\n"
	if string(merged) != want || conflicts != 1 {
		t.Errorf("got %d conflicts:\n%s", conflicts, merged)
	}
}
