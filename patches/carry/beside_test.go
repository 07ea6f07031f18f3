package carry

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/patches"
)

func TestBothSidesMayAddEntriesAtOnePlace(t *testing.T) {
	const c, py = "int a(void)|{|\treturn 1;|}|", "class T:|    def test_a(self):|        one()|"
	for _, c := range []struct{ name, file, above, ours, theirs, below, want string }{
		{"includes", "f.c", "#include <a.h>", `#include "ours.h"`, "#include <theirs.h>", "|int x;", "theirs ours"},
		{"an include that came first", "f.c", "/* top */", `#include "config.h"`, "#include <b.h>", "#include <a.h>", "ours theirs"},
		{"one header by two paths", "f.c", "#include <a.h>", "#include <sys/poll.h>", "#include <poll.h>", "|int x;", ""},
		{"imports", "f.py", "import a", "from x import ours", "import theirs", "|x = 1", "theirs ours"},
		{"files in make", "Makefile.am", "T = \\|\ta.c \\", "\tours.c \\", "\tt/theirs.c \\", "\tz.c", "theirs ours"},
		{"one file in two languages", "CMakeLists.txt", "set(S|  a.c", "  fix.c", "  fix.cpp", ")", ""},
		{"functions", "f.c", c, "void ours(void)|{|\tx();|}|", "/* Theirs. */|static int|theirs(int n)|{|\treturn n;|}|", "int z;", "theirs ours"},
		{"one function twice", "f.c", c, "void fix(void)|{|\tx();|}|", "static int fix(int n)|{|\treturn n;|}|", "int z;", ""},
		{"tests", "f.py", py, "    def test_ours(self):|        x()|", "    @slow|    def test_theirs(self):|        y()|", "def last():", "theirs ours"},
		{"a method and a function", "f.py", py, "    def test_ours(self):|        x()|", "def theirs():|    y()|", "def last():", ""},
		{"statements", "f.c", "int a(void)|{|\tone();", "\tours();", "\ttheirs();", "\ttwo();|}", ""},
		{"members of an enum", "f.h", "enum e {|\tA,", "\tOURS,", "\tTHEIRS,", "\tZ|};", ""},
	} {
		with := func(added ...string) *patches.Blob {
			return blob(strings.Join(slices.Concat([]string{c.above}, added, []string{c.below}), "|"))
		}
		change := patches.Change{Name: c.file, Old: with(), New: with(c.ours)}
		r, err := Onto([]patches.Change{change}, patches.MapTree{c.file: with(c.theirs)}, Options{})
		want := map[string]*patches.Blob{"theirs ours": with(c.theirs, c.ours), "ours theirs": with(c.ours, c.theirs)}[c.want]
		if err != nil || (r.State == Clean) != (want != nil) || want != nil && !r.Changes[0].New.Equal(want) {
			t.Errorf("%s: got %v, %q, %v", c.name, r.Reason, show(r.Changes[0].New), err)
		}
	}
}

func TestCodeThatWasOnlyLaidOutAnewStillTakesAnEdit(t *testing.T) {
	const above, below = "int check(void *first, int count)|{|", "|\treturn finish(first, count, 0);|}"
	for _, c := range []struct {
		name, file, base, theirs, ours string
		state                          State
		want                           string
	}{
		{"a wrapped call", "f.c", "\tcall(a, b);", "\tcall(a, c);", "\tcall(a,|\t     b);", Clean, "\tcall(a, c);"},
		{"a joined call", "f.c", "\tcall (a,|\t      b);", "\tcall (a,|\t      c);", "\tcall(a, b);", Clean, "\tcall (a,|\t      c);"},
		{"a fix in a new layout", "f.c", "\tcall (a, b);", "\tcall (a, c);", "\tcall(a,|\t     c);", Present, ""},
		{"more than layout", "f.c", "\tcall(a, b);", "\tcall(a, c);", "\tcall(a,|\t     b, d);", Conflict, ""},
		{"space in a string", "f.c", `	say("a b", 1);`, `	say("a b", 2);`, `	say("a  b",|	1);`, Conflict, ""},
		{"the end of a comment", "f.c", "\t// call(a,|\tb);", "\t// call(a,|\tc);", "\t// call(a, b);", Conflict, ""},
		{"another language", "f.py", "\tcall(a, b);", "\tcall(a, c);", "\tcall(a,|\t     b);", Conflict, ""},
	} {
		with := func(lines string) *patches.Blob { return blob(above + lines + below) }
		change := patches.Change{Name: c.file, Old: with(c.base), New: with(c.theirs)}
		r, err := Onto([]patches.Change{change}, patches.MapTree{c.file: with(c.ours)}, Options{})
		if err != nil || r.State != c.state || c.state == Clean && !r.Changes[0].New.Equal(with(c.want)) {
			t.Errorf("%s: got %+v, %v", c.name, r, err)
		}
	}
}
