package source

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/treetest"
)

func TestOrigsAreFoundWithTheirComponentsAndSignatures(t *testing.T) {
	const main, doc = "foo_1.orig.tar.gz", "foo_1.orig-doc.tar.xz"
	for _, c := range []struct{ beside, given, want string }{
		{main + " " + main + ".asc " + doc + " foo_2.orig.tar.gz", "", "[" + main + " " + main + ".asc " + doc + "]"},
		{main + " foo_1.orig.tar.zst foo_1.orig.tar.xz.asc", "", "[" + main + "]"},
		{main + " foo_1.orig.tar.xz", "", "both " + main + " and foo_1.orig.tar.xz are there"},
		{main + " foo_1.orig.tar.xz " + doc, main, "[" + main + " " + doc + "]"},
		{"v1.tgz v1.tgz.asc " + doc, "v1.tgz", "[" + main + " " + main + ".asc]"},
		{"v1.tar.gz.asc", "v1.tar.gz.asc", "is not the main"},
		{"v1.zip", "v1.zip", "is not the main"},
		{doc, doc, "is not the main"},
	} {
		tree := tinyPackaging()
		for name := range strings.FieldsSeq(c.beside) {
			tree[name] = name
		}
		dir := treetest.New(t, tree)
		options := Options{CacheDir: filepath.Join(dir, "cache")}
		if c.given != "" {
			options.Orig = filepath.Join(dir, c.given)
		}
		p, err := Load(t.Context(), filepath.Join(dir, "foo"), options)
		treetest.Must(t, err)
		origs, err := p.OrigFiles(t.Context(), "foo")
		var names []string
		for _, o := range origs {
			names = append(names, o.Name)
		}
		if got := fmt.Sprint(names, err); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
