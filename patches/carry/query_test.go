package carry

import (
	"slices"
	"strings"
	"testing"
)

func TestAQueryFindsWholeNamesAtEveryOffset(t *testing.T) {
	long := strings.Repeat("n", 150)
	for offset := range 130 {
		for _, end := range []string{"", ";\n"} {
			q := newQuery(slices.Values([]string{"name", "nam", "ame", long, "last"}), 1)
			q.checkNames("f.c", []byte(strings.Repeat(" ", offset)+"name("+long+", name_2) last"+end))
			for piece, want := range map[string]bool{"name": true, long: true, "last": true, "nam": false, "ame": false} {
				if found := q.holders(piece) != nil; found != want {
					t.Errorf("at offset %d, %.10q is found: %t", offset, piece, found)
				}
			}
		}
	}
}

func TestAQueryCountsEachFileOnceAndStopsAtEnough(t *testing.T) {
	const line = "release(the_lock);"
	q := newQuery(slices.Values([]string{line}), 2)
	q.checkLines("binary", []byte("\x00\n"+line+"\n"))
	for _, file := range []string{"a.c", "b.c", "c.c"} {
		q.checkLines(file, []byte("\t"+line+"\r\n"+line))
	}
	if got := q.holders(line); !slices.Equal(got, []string{"a.c", "b.c"}) {
		t.Errorf("the holders are %v", got)
	}
}
