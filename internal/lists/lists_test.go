package lists_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/lists"
)

func TestEachOperationLeavesItsArgumentAlone(t *testing.T) {
	words := []string{"c d", "a", "b", "a"}
	before := slices.Clone(words)
	isShort := func(word string) bool { return len(word) == 1 }
	for want, got := range map[string][]string{
		"C D,A,B,A": lists.Map(words, strings.ToUpper),
		"c,d,a,b,a": lists.Gather(words, strings.Fields),
		"a,b,a":     lists.Filter(words, isShort),
		"c d":       lists.Without(words, isShort),
		"a,b,c d":   lists.Distinct(words),
		"b,c d,a":   lists.AppendNew([]string{"b"}, words...),
		"a,":        {lists.Find(words, isShort), lists.Find(words[:1], isShort)},
	} {
		if strings.Join(got, ",") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	if lists.All(words, isShort) || !lists.All(words[1:], isShort) || !lists.All(nil, isShort) {
		t.Error("All is wrong")
	}
	if !slices.Equal(words, before) {
		t.Errorf("the argument became %q", words)
	}
}

// JSON shows a nil list as null, which scripts do not expect.
func TestMapNeverReturnsNil(t *testing.T) {
	if lists.Map(nil, strings.ToUpper) == nil {
		t.Error("got nil")
	}
}
