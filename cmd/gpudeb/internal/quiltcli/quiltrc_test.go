package quiltcli

import (
	"testing"

	"github.com/gpudeb/gpudeb/internal/treetest"
)

func TestAQuiltrcFunctionFiltersText(t *testing.T) {
	c := &call{ctx: t.Context()}
	dir := treetest.New(t, treetest.Files{"rc": "# caf\xe9\nPREFIX=to\nfilter() { echo \"$PREFIX $1\"; tr a-z A-Z; }\n"})
	treetest.Must(t, c.source(t.Context(), dir+"/rc"))
	got, err := c.function("filter")([]byte("text\n"), "it's $(here)")
	if string(got) != "to it's $(here)\nTEXT\n" || err != nil || c.function("other") != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
